"""The Born machine as an estimator."""

from dataclasses import dataclass
from itertools import chain
from typing import Any, Self

import numpy as np

from tnsearch.data.limits import check_size
from tnsearch.errors import InputError, unknown
from tnsearch.io.disk import PathLike
from tnsearch.io.samples import as_samples
from tnsearch.models.born.initialization import start
from tnsearch.models.born.mps import distinct
from tnsearch.models.born.state import Fitted, load_fitted, save_fitted
from tnsearch.models.born.training import sweeps
from tnsearch.models.checks import coded, real, share
from tnsearch.models.estimator import Estimator
from tnsearch.network import Array
from tnsearch.runtime.options import whole

MAX_SIDE = 2048
"""The limit on rank times categories: the side of the matrix whose SVD splits two cores."""
PATIENCE = 2
"""Training ends after this many sweeps in a row without a better score on the validation set."""


@dataclass(eq=False)
class BornMachine(Estimator[Fitted]):
    """A density estimator for discrete tables, in the manner of scikit-learn.

    Every method takes and returns columns in the caller's order, whatever the order of the cores.
    `samples` is an array, a data frame, a dict of columns or a file, with a row for each sample.
    Logarithms are natural. Methods raise `InputError` for a bad option or table, for a category
    that was not in training (but see `score`), and before `fit`.

    Attributes:
        max_rank: The cap on each bond's rank (the bond dimension).
        order: "seriate", "given", or the column for each core.
        max_sweeps: At most this many sweeps there and back.
        tol: Stop when a sweep gains less log-likelihood per sample than this.
        cutoff: A bond drops directions with less than this share of the probability.
        smoothing: The weight of a uniform distribution mixed in, so that no row is impossible.
        bins: Cut each continuous column into this many quantiles. None refuses such a column.
        seed: Draws the starting state.

    Example:
        >>> model = BornMachine(max_rank=2).fit([[0, 0, 0], [1, 1, 1]] * 50)
        >>> np.exp(model.score_samples([[1, 1, 1], [0, 1, 0]])).round(3).tolist()
        [0.5, 0.0]
        >>> model.sample(5).shape
        (5, 3)
    """

    max_rank: int = 8
    order: Any = "seriate"
    max_sweeps: int = 20
    tol: float = 1e-3
    cutoff: float = 1e-7
    smoothing: float = 1e-6
    bins: int | None = None
    seed: int = 0

    def fit(self, samples: Any, y: None = None, *, validation: Any = None) -> Self:
        """Minimise the negative log-likelihood, and return this model.

        Args:
            samples: The training rows.
            y: Ignored.
            validation: Other rows. The sweep with the best `score` on them is kept.
        """
        rank, limit = whole("max_rank", self.max_rank), whole("max_sweeps", self.max_sweeps, 0)
        tol, cutoff, smoothing = (
            share(name, getattr(self, name)) for name in ("tol", "cutoff", "smoothing")
        )
        rng = np.random.default_rng(whole("seed", self.seed, 0))
        codes, coding = coded(as_samples(samples), self.bins)
        held = None if validation is None else coding.encode(as_samples(validation), skip=True)
        if (side := rank * int(coding.sizes.max())) > MAX_SIDE:
            raise InputError(
                f"max_rank times a column's categories is {side:,}, and the limit is {MAX_SIDE:,}"
            )
        rows, weights = distinct(codes)
        check_size((*rows.shape, rank), 8, "the memory for training")
        order = self._order(codes)
        rows = rows[:, order]
        first = start(rows, weights, coding.sizes[order], rank, cutoff, rng)
        history: list[float] = []
        scores = []
        for cores in chain([first], sweeps(first, rows, weights, rank, cutoff)):
            state = Fitted(tuple(cores), order, coding, smoothing, history)
            history.append(float(weights @ (np.log(weights) - state.log_probability(rows))))
            scores.append(-history[-1] if held is None else state.score(held).mean())
            if (age := len(scores) - 1 - np.argmax(scores)) == 0:
                best = state
            stalled = len(history) > 1 and tol and history[-2] - history[-1] < tol
            if stalled or age >= PATIENCE or len(history) > limit:
                break
        return self._holding(best)

    def score_samples(self, samples: Any) -> Array:
        """Return the log-probability of each row of `samples`."""
        return self._state.score(self._state.coding.encode(as_samples(samples)))

    def score(self, samples: Any, y: None = None) -> float:
        """Return the mean log-probability of the rows of `samples`. `y` is ignored.

        Rows with a category that was not in training are left out, with a warning. They are the
        same for all models of one training set, so cross-validation can still rank those.
        """
        codes = self._state.coding.encode(as_samples(samples), skip=True)
        return float(self._state.score(codes).mean())

    def kl_divergence(self, samples: Any, weights: Any = None) -> float:
        """Return KL(p || model).

        Args:
            samples: The rows whose frequencies are p.
            weights: A number from 0 up for each row, to count in place of 1.
        """
        codes = self._state.coding.encode(as_samples(samples))
        rows, shares = distinct(codes, None if weights is None else _weights(weights, len(codes)))
        return float(shares @ (np.log(shares) - self._state.score(rows)))

    def sample(self, count: int = 1, seed: int | None = 0) -> Array:
        """Return exact, independent samples, of shape (count, variables).

        Args:
            count: How many rows to draw.
            seed: With None, every call differs.
        """
        count = whole("count", count)
        check_size((count, self.n_features_in_), 8, "the sample")
        rng = np.random.default_rng(None if seed is None else whole("seed", seed, 0))
        return self._state.coding.decode(self._state.draw(count, rng))

    @property
    def order_(self) -> Array:
        """The column on each core."""
        return self._state.order

    @property
    def cores_(self) -> list[Array]:
        """A (left rank, categories, right rank) array for each entry of `order_`."""
        return [core.transpose(1, 0, 2) for core in self._state.cores]

    @property
    def ranks_(self) -> list[int]:
        """The rank of each bond, from the first core on."""
        return [core.shape[1] for core in self._state.cores[1:]]

    @property
    def history_(self) -> list[float]:
        """The KL divergence from the training samples, at the start and after each sweep."""
        return self._state.history

    @property
    def categories_(self) -> tuple[Array, ...]:
        """For each column, the values along its core's middle axis."""
        return self._state.coding.categories

    @property
    def names_(self) -> tuple[str, ...] | None:
        """The columns' names, or None."""
        return self._state.coding.names

    @property
    def n_features_in_(self) -> int:
        """The number of columns."""
        return len(self.order_)

    def save(self, path: PathLike) -> None:
        """Write the options and the fitted model to the .npz file `path`, without pickle."""
        order = self.order if isinstance(self.order, str) else self.order_
        save_fitted(path, self._state, self.get_params() | {"order": order})

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Return the model that `save` wrote to `path`. Raises `InputError` for any other file."""
        state, options = load_fitted(path, list(cls().get_params()))
        return cls(**options)._holding(state)

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import Tags, TargetTags  # only scikit-learn calls this

        return Tags("density_estimator", TargetTags(required=False))

    def _order(self, codes: Array) -> Array:
        from tnsearch.models.ordering import seriate  # a saved model does without SciPy

        given = np.arange(codes.shape[1])
        if isinstance(self.order, str):
            if self.order not in ("seriate", "given"):
                raise unknown("order", self.order, ("seriate", "given"))
            return seriate(codes).order if self.order == "seriate" else given
        listed = self.order if np.iterable(self.order) else ()
        order = [whole("a column in order", column, 0) for column in listed]
        if sorted(order) != given.tolist():
            raise InputError(f"order must list each of the {len(given)} columns once, from 0")
        return np.array(order)


def _weights(weights: Any, rows: int) -> Array:
    """Scaled to at most 1, so that their sum is finite."""
    values = real("weights", weights)
    if values.shape != (rows,) or values.min() < 0 or not values.any():
        raise InputError("weights needs a finite number from 0 up for each row, not all 0")
    return np.asarray(values / values.max())
