"""What a search returns."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from numpy.typing import ArrayLike, DTypeLike

from tnsearch.data.observed import Coverage, Entries
from tnsearch.data.source import Source
from tnsearch.data.tensor import Tensor, check_shape
from tnsearch.errors import InputError
from tnsearch.io import exports
from tnsearch.io.disk import PathLike
from tnsearch.io.result_file import read_fields, write_result
from tnsearch.io.tensors import as_tensor
from tnsearch.network import Array, Network, Structure
from tnsearch.objective.checks import make_goal
from tnsearch.objective.front import non_dominated
from tnsearch.objective.goal import Goal
from tnsearch.result.describe import as_html, describe
from tnsearch.result.generation import Generation
from tnsearch.result.point import Point
from tnsearch.result.precision import round_cores


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """The size/error front of a search, and the network picked from it.

    Attributes:
        front: The non-dominated networks, by rising `params`.
        pick: The index of the network that `network`, `error` and the like describe.
        fits: How many candidates were fitted.
        lower_bound: A proved floor on `params` under `tol` and the search's options, or None.
        history: (fits, seconds, params, error) at each improvement of the pick.
        baseline: (params, error) of plain TT-SVD with the modes in the given order.
        mutual_information: Between the modes of the pick, (order, order).
        seriation: The spectral order of those modes.
        coverage: How much of the input was observed; None if all of it.
        data: The observed entries, for `complete`. They are not saved.
        generations: The best and the median network of each generation of the search.
    """

    front: tuple[Point, ...]
    pick: int
    goal: Goal
    topology: str
    fits: int
    stop_reason: str
    lower_bound: int | None = None
    seed: int = 0
    seconds: float = 0.0
    source: Source | None = None
    history: Sequence[tuple[int, float, int, float]] = ()
    baseline: Sequence[tuple[int, float]] = ()
    mutual_information: Array | None = None
    seriation: tuple[int, ...] | None = None
    coverage: Coverage | None = None
    data: Tensor | None = None
    generations: tuple[Generation, ...] = ()

    @property
    def point(self) -> Point:
        return self.front[self.pick]

    @property
    def network(self) -> Network:
        return self.point.network

    @property
    def structure(self) -> Structure:
        return self.point.structure

    @property
    def shape(self) -> tuple[int, ...]:
        """The caller's shape."""
        return self.point.shape

    @property
    def error(self) -> float:
        """norm(x - x̂) / norm(x), over the observed entries."""
        return float(self.point.error)

    @property
    def held_out_error(self) -> float | None:
        """The error on entries that the search held out, before the final fit saw them."""
        return self.point.held_out_error

    @property
    def observed(self) -> int:
        """How many entries of the input were observed."""
        return self.coverage.observed if self.coverage else int(self.goal.entries)

    @property
    def empty_slices(self) -> tuple[tuple[int, int], ...]:
        """(axis, index) of the slices with nothing observed, up to 1,000 of them."""
        return self.coverage.slices if self.coverage else ()

    @property
    def rse(self) -> float:
        """The square of `error`."""
        return self.error**2

    @property
    def params(self) -> int:
        return int(self.point.params)

    @property
    def nbytes(self) -> int:
        """The size of the cores in bytes."""
        return self.point.nbytes

    @property
    def compression_ratio(self) -> float:
        """Entries of the unpadded input over `params`."""
        return self.goal.entries / self.params

    @property
    def target_met(self) -> bool:
        return bool(self.goal.met(self.params, self.error))

    @property
    def optimal(self) -> bool:
        """Whether the goal is met by a network as small as `lower_bound`."""
        bound = self.lower_bound
        return self.target_met and bound is not None and self.params <= int(bound)

    @property
    def by_goal(self) -> bool:
        """Whether the pick is the goal's, rather than one chosen by index."""
        return self.pick == pick_of(self.goal, self.front)

    def reconstruct(self) -> Array:
        """The dense array, in the caller's shape and axis order."""
        return self.point.reconstruct()

    def complete(self, x: Any = None, mask: Any = None) -> Array:
        """The dense array with the observed values as they were given, and the model elsewhere.

        A result file holds no data, so a result from one needs `x` and `mask` again.
        """
        return self._searched(x, mask).laid_over(self.reconstruct())

    def _searched(self, x: Any, mask: Any) -> Tensor:
        data = self.data if x is None else as_tensor(x, mask)
        if data is None or (x is None and mask is not None):
            raise InputError("this needs the searched data: pass it as x, with its mask if any")
        check_shape(data, self.structure, "the result")
        if self.coverage and not isinstance(data, Entries):
            raise InputError(
                "the search had missing entries, and this data has none: give the mask"
            )
        return data

    def entries(self, indices: ArrayLike) -> Array:
        """The values at `indices`, of shape (..., axes), without building the dense array."""
        return self.point.entries(indices)

    def __getitem__(self, key: Any) -> Any:
        """`reconstruct()[key]` for integers, slices and `...`, without building the whole."""
        return self.point[key]

    def astype(self, dtype: DTypeLike, x: Any = None, mask: Any = None) -> "Result":
        """The front with cores stored in `dtype`, and each error measured again against `x`.

        `x` and `mask` are what was searched. Points that rounding made useless are dropped. If
        the goal made the pick, it picks again.
        """
        data = self._searched(x, mask)
        rounded = []
        for point in self.front:
            network = round_cores(point.network, dtype)
            rounded.append(replace(point, network=network, error=data.error_of(network)))
        chosen = rounded[pick_of(self.goal, rounded) if self.by_goal else self.pick]
        front = non_dominated(rounded, keep=chosen)
        return self._repicked(front=tuple(front), pick=front.index(chosen))

    def select(
        self,
        *,
        tol: float | None = None,
        max_params: int | None = None,
        ratio: float | None = None,
        penalty: float | None = None,
        index: int | None = None,
    ) -> "Result":
        """The same front with the pick for another goal (none: the search's own), or at `index`."""
        old = self.goal
        goal = make_goal(
            old.entries, old.exact, tol=tol, max_params=max_params, ratio=ratio, penalty=penalty
        )
        if index is not None:
            count = len(self.front)
            if goal != Goal(old.entries, old.exact):
                raise InputError("give either an index or a goal, not both")
            if not -count <= operator.index(index) < count:
                raise InputError(f"the front has points 0 to {count - 1}, and no point {index}")
            return self._repicked(pick=int(index) % count)
        if goal == Goal(old.entries, old.exact):
            goal = replace(goal, validated=self.held_out_error is not None)
        # A floor proved for one tolerance holds for every tighter one, and for nothing else.
        holds = None not in (tol, old.tol) and (tol or old.exact) <= (old.tol or old.exact)
        bound = self.lower_bound if holds else None
        return self._repicked(goal=goal, pick=pick_of(goal, self.front), lower_bound=bound)

    def _repicked(self, **changes: Any) -> "Result":
        """A changed copy, without the mutual information if the new pick has other modes."""
        new = replace(self, **changes)
        same = new.structure.tensorization == self.structure.tensorization
        return new if same else replace(new, mutual_information=None, seriation=None)

    def summary(self) -> dict[str, Any]:
        """The scalar fields, ready for `json.dumps`."""
        return {
            "topology": self.topology,
            "params": self.params,
            "nbytes": self.nbytes,
            "entries": int(self.goal.entries),
            "compression_ratio": float(self.compression_ratio),
            "error": self.error,
            "rse": self.rse,
            "held_out_error": self.held_out_error,
            "observed": self.observed,
            "empty_slices": self.coverage.empty if self.coverage else 0,
            "target_met": self.target_met,
            "optimal": self.optimal,
            "lower_bound": None if self.lower_bound is None else int(self.lower_bound),
            "stop_reason": self.stop_reason,
            "fits": int(self.fits),
            "seconds": float(self.seconds),
            "seed": int(self.seed),
            "pick": int(self.pick),
        }

    def save(self, path: PathLike, *, front: bool = True) -> None:
        """Write a .npz file atomically. With `front=False` it holds only the pick."""
        write_result(path, self if front else replace(self, front=(self.point,), pick=0))

    def to_tensornetwork(self) -> list[Any]:
        """Connected `tensornetwork.Node`s, one per core. The open edges are named `mode0`, ..."""
        return exports.to_tensornetwork(self.network)

    def to_tensorly(self, kind: str | None = None) -> exports.Decomposition:
        """TensorLy's "tt", "tr" or "tucker" (by default the first that fits) and the mode order."""
        return exports.to_tensorly(self.network, kind)

    def to_quimb(self) -> Any:
        """A `quimb.tensor.TensorNetwork` whose outer indices are `mode0`, `mode1`, ..."""
        return exports.to_quimb(self.network)

    def to_torch(self) -> Any:
        """A `torch.nn.Module` whose parameters are the cores. Calling it gives the array."""
        return exports.to_torch(self.network)

    def to_mat(self, path: PathLike) -> None:
        """Write the cores, and their labels as `ncon` takes them, to a MATLAB file."""
        exports.to_mat(self.network, path)

    def __repr__(self) -> str:
        return describe(self)

    def _repr_html_(self) -> str:
        return as_html(self)


def load(path: PathLike) -> Result:
    """Read a file that `Result.save` wrote."""
    return Result(**read_fields(path))


def pick_of(goal: Goal, front: Sequence[Point]) -> int:
    """The index of the point that a goal picks."""
    errors = [point.held_out_error if goal.validated else None for point in front]
    return goal.pick(
        [(p.params, p.error if e is None else e) for p, e in zip(front, errors, strict=True)]
    )
