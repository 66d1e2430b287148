"""The TT-GP estimator."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Self, overload

import numpy as np

from tnsearch.errors import InputError, unknown
from tnsearch.fitting.gauge import transformed
from tnsearch.io.disk import PathLike
from tnsearch.models.checks import share
from tnsearch.models.estimator import Estimator
from tnsearch.models.ttgp.als import Effort, check_cost, first_train, regress
from tnsearch.models.ttgp.compress import Compression, Rows, choose, rounded, searched
from tnsearch.models.ttgp.covariance import kronecker_factors
from tnsearch.models.ttgp.inputs import as_pairs, as_rows, check_names, grid_shape, names_of
from tnsearch.models.ttgp.kernel import Grid, learn, subsets_of
from tnsearch.models.ttgp.posterior import Posterior, load_posterior, save_posterior
from tnsearch.network import Array, Network
from tnsearch.network.topology import graph
from tnsearch.runtime.options import Options, whole

COVARIANCES = ("subset", "kronecker")
METHODS = ("search", "rounding")


@dataclass(eq=False)
class TTGP(Estimator[Posterior]):
    """Gaussian process regression with inducing points on a grid, in the manner of scikit-learn.

    The variational mean is a tensor train with column d on core d, until `compress` finds a
    smaller network. Neither x nor y needs scaling.

    `x` is an array or a data frame of shape (rows, columns), and `y` has a value for each row.
    Methods raise `InputError` for a bad option, for data that is not finite or has other columns,
    and before `fit`.

    Attributes:
        grid_size: Inducing points along each column: one count, or one for each.
        rank: The cap on the train's ranks.
        covariance: "subset" (exact, given at most 1,000 of the rows) or "kronecker".
        max_sweeps: At most this many sweeps over the cores.
        tol: Stop when a sweep lowers the loss by less than this share.
        seed: Draws the subsets, the first cores and the validation rows, and seeds the search.

    Example:
        >>> x = np.random.default_rng(0).random((200, 2))
        >>> model = TTGP(rank=3).fit(x, np.sin(3 * x[:, 0]) + x[:, 1])
        >>> mean, std = model.predict([[0.5, 0.5]], return_std=True)
        >>> mean.round(1).tolist(), bool(std[0] < 0.1)
        ([1.5], True)
    """

    grid_size: int | Sequence[int] = 8
    rank: int = 10
    covariance: str = "subset"
    max_sweeps: int = 30
    tol: float = 3e-4
    seed: int = 0

    def fit(self, x: Any, y: Any) -> Self:
        """Learn the kernel, then the variational mean and covariance, and return this model."""
        names, (x, y) = names_of(x), as_pairs(x, y)
        effort, rng = self._effort(), self._rng()
        if self.covariance not in COVARIANCES:
            raise unknown("covariance", str(self.covariance), COVARIANCES)
        grid = Grid.around(x, grid_shape(self.grid_size, x.shape[1]))
        ranks = [whole("rank", self.rank)] * (x.shape[1] - 1)
        structure = graph("tt", x.shape[1]).structure(grid.shape, ranks).usable()
        check_cost(structure, len(y))
        peak = float(abs(y).max()) or 1.0  # so that no square overflows or vanishes
        offset, scale = peak * float((y / peak).mean()), peak * float((y / peak).std()) or peak
        y = (y - offset) / scale
        subsets = subsets_of(grid.unit(x).clip(0, 1), rng)
        kernel = learn(grid, x, y, subsets)
        features = kernel.features(x)
        first = first_train(structure, features, kernel.ridge, rng)
        mean, _ = regress(first, features, y, kernel.ridge, effort)
        if self.covariance == "kronecker":
            factors, seen = kronecker_factors(features, kernel.ridge), x[:0].copy()
        else:
            factors, seen = [], x[subsets[0]]
        return self._holding(Posterior(kernel, offset, scale, mean, factors, seen, names))

    @overload
    def predict(self, x: Any, return_std: Literal[False] = False) -> Array: ...
    @overload
    def predict(self, x: Any, return_std: Literal[True]) -> tuple[Array, Array]: ...
    def predict(self, x: Any, return_std: bool = False) -> Array | tuple[Array, Array]:
        """Return the mean at each row of `x`; with `return_std`, the pair (mean, std).

        The standard deviation is that of the function, without the noise.
        """
        check_names(x, self._state.names)
        x, state = as_rows(x, self.n_features_in_), self._state
        return (state.predict(x), state.std(x)) if return_std else state.predict(x)

    def score(self, x: Any, y: Any) -> float:
        """Return the coefficient of determination, R², of the predictions of `y` from `x`."""
        rows = self._rows(x, y)
        error, spread = rows.squared_errors(self._state.mean).mean(), rows.y.var()
        return float(1 - error / spread if spread else error == 0)

    def compress(
        self,
        x: Any,
        y: Any,
        *,
        tol: float = 0.01,
        max_params: int | None = None,
        validation: float | tuple[Any, Any] = 0.2,
        refit: bool = True,
        method: str = "search",
        topology: Any = "auto",
        max_fits: int = 100,
    ) -> Self:
        """Return a new model whose mean is a smaller network. This one, the teacher, is kept.

        Args:
            x, y: The training data.
            tol: Pick the smallest candidate whose validation MSE exceeds the teacher's by at most
                this share, with two standard errors to spare; or else the nearest to that.
            max_params: A cap on the size, which holds even where `tol` is then missed.
            validation: The share of the rows to hold out, or a pair (x, y) of other rows.
            refit: Whether to train each candidate's cores, on its own graph.
            method: "search", or "rounding" for plain rounding on the teacher's graph.
            topology, max_fits: As for `search`, which runs twice.
        """
        state, whole_set, effort = self._state, self._rows(x, y), self._effort()
        teacher, kernel, tol = state.mean, state.kernel, share("tol", tol)
        if method not in METHODS:
            raise unknown("method", str(method), METHODS)
        options = {"topology": topology, "max_params": max_params, "max_fits": max_fits}
        Options.of(**options)
        cap = teacher.params if max_params is None else max_params
        if cap < (least := sum(kernel.grid.shape)):
            raise InputError(f"max_params is {cap}, and the smallest mean on this grid has {least}")
        part, held = self._split(whole_set, validation)

        def trained(network: Network, rows: Rows = part) -> Network:
            return regress(network, *rows, kernel.ridge, effort)[0] if refit else network

        if part is not whole_set:
            teacher = trained(teacher)  # so that it forgets the validation rows
        if method == "rounding" or teacher.params <= least:
            fronts = [rounded(teacher, kernel.roots)]
        else:
            fronts = list(searched(teacher, part.features, **options, seed=self.seed))
        mean, compression = choose(teacher, fronts, trained, held, tol, cap)
        if part is not whole_set:
            mean = trained(mean, whole_set)
        return replace(self)._holding(replace(state, mean=mean, compression=compression))

    @property
    def mean_(self) -> Network:
        """The variational mean on the grid, for standardized y. Mode d is column d."""
        return transformed(self._state.mean, dict(enumerate(self._state.kernel.roots)))

    @property
    def params_(self) -> int:
        """The entries of the mean's cores."""
        return self._state.mean.params

    @property
    def grid_(self) -> list[Array]:
        """For each column, the coordinates of its inducing points."""
        grid = self._state.kernel.grid
        return list(map(np.linspace, grid.low, grid.high, grid.shape))

    @property
    def length_scales_(self) -> Array:
        """The kernel's length scale along each column, in the units of x."""
        kernel = self._state.kernel
        return np.asarray(kernel.lengths * (kernel.grid.high - kernel.grid.low))

    @property
    def signal_variance_(self) -> float:
        """The prior variance of the function, in the units of y squared."""
        return self._state.kernel.signal * self._state.scale * self._state.scale

    @property
    def noise_variance_(self) -> float:
        """The variance of the noise, in the units of y squared."""
        return self._state.kernel.noise * self._state.scale * self._state.scale

    @property
    def compression_(self) -> Compression | None:
        """How `compress` chose this model's mean, or None if it did not come from that call."""
        return self._state.compression

    @property
    def n_features_in_(self) -> int:
        """The number of columns."""
        return self._state.mean.structure.order

    def save(self, path: PathLike) -> None:
        """Write the options and the fitted model to the .npz file `path`, without pickle."""
        options = self.get_params() | {"grid_size": np.array(self.grid_size)}
        save_posterior(path, self._state, options)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Return the model that `save` wrote to `path`. Raises `InputError` for any other file."""
        state, options = load_posterior(path, list(cls().get_params()))
        return cls(**options)._holding(state)

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import RegressorTags, Tags, TargetTags  # only scikit-learn calls this

        return Tags("regressor", TargetTags(required=True), regressor_tags=RegressorTags())

    def _effort(self) -> Effort:
        return Effort(whole("max_sweeps", self.max_sweeps), share("tol", self.tol))

    def _rng(self) -> np.random.Generator:
        return np.random.default_rng(whole("seed", self.seed, 0))

    def _rows(self, x: Any, y: Any) -> Rows:
        check_names(x, self._state.names)
        x, y = as_pairs(x, y, self.n_features_in_)
        return Rows(self._state.kernel.features(x), (y - self._state.offset) / self._state.scale)

    def _split(self, rows: Rows, validation: Any) -> tuple[Rows, Rows]:
        """The rows to train candidates on, and those to score them on."""
        if isinstance(validation, tuple | list) and len(validation) == 2:
            return rows, self._rows(*validation)
        count = round(share("validation", validation) * len(rows.y))
        if not 2 <= count < len(rows.y):
            raise InputError(
                f"validation={validation} holds out {count} of {len(rows.y)} rows, and must take "
                "at least 2 and leave some"
            )
        order = self._rng().permutation(len(rows.y))
        return rows.part(order[count:]), rows.part(order[:count])
