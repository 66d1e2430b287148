"""What a search returns."""

import operator
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
from msgspec import structs
from numpy.typing import ArrayLike, DTypeLike

from tnsearch.data.observed import Coverage, Entries
from tnsearch.data.tensor import Tensor, check_shape
from tnsearch.errors import InputError
from tnsearch.io import exports
from tnsearch.io.disk import PathLike
from tnsearch.io.result_file import StoredGoal, open_result, write_result
from tnsearch.io.tensors import as_tensor
from tnsearch.network import Array
from tnsearch.objective.checks import make_goal
from tnsearch.objective.front import non_dominated
from tnsearch.objective.goal import Goal
from tnsearch.result.describe import as_html, describe
from tnsearch.result.generation import Generation
from tnsearch.result.outcome import Outcome, pick_of
from tnsearch.result.point import Point
from tnsearch.result.precision import round_cores


@dataclass(frozen=True, eq=False, repr=False)
class Result(Outcome):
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

    def save(self, path: PathLike, *, front: bool = True) -> None:
        """Write a .npz file atomically. With `front=False` it holds only the pick."""
        kept = self if front else replace(self, front=(self.point,), pick=0)
        meta = {
            **kept.summary(),
            "errors": [point.error for point in kept.front],
            "held_out_errors": [point.held_out_error for point in kept.front],
            "coverage": self.coverage and self.coverage._asdict(),
            "goal": {name: getattr(self.goal, name) for name in StoredGoal.__struct_fields__},
            "source": self.source and asdict(self.source),
            "history": self.history,
            "baseline": self.baseline,
            "mutual_information": self.mutual_information,
            "seriation": self.seriation,
            "generations": [asdict(generation) for generation in self.generations],
        }
        write_result(path, meta, [point.network for point in kept.front])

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
    with open_result(path) as (stored, networks):
        held = stored.held_out_errors or [None] * len(networks)
        options, information = structs.asdict(stored.goal), stored.mutual_information
        validated = options.pop("validated")
        return Result(
            front=tuple(Point(*each) for each in zip(networks, stored.errors, held, strict=True)),
            pick=stored.pick,
            goal=replace(make_goal(**options), validated=validated),
            topology=stored.topology,
            fits=stored.fits,
            stop_reason=stored.stop_reason,
            lower_bound=stored.lower_bound,
            seed=stored.seed,
            seconds=stored.seconds,
            source=stored.source,
            history=stored.history,
            baseline=stored.baseline,
            mutual_information=None if information is None else np.array(information),
            seriation=stored.seriation,
            coverage=Coverage(*structs.astuple(stored.coverage)) if stored.coverage else None,
            generations=tuple(Generation(**structs.asdict(row)) for row in stored.generations),
        )
