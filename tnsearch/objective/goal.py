"""What a search is asked for, how size is measured, and how those pick a point of the front."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from math import inf

from tnsearch.network import Approximation, Structure, Tensorization
from tnsearch.network.fusion import fuse_structure

SIZE_EXPONENT = 0.005
"""Held-out errors are weighted by size to this power, so that the smaller of two equals wins."""

Points = Sequence[tuple[int, float]]
"""Networks as (size, error)."""


@lru_cache(maxsize=1024)
def _fused_params(structure: Structure, tensorization: Tensorization) -> int:
    return fuse_structure(replace(structure, tensorization=tensorization)).params


@dataclass(frozen=True)
class Goal:
    """At most one of `tol`, `max_params` and `penalty`; with none, the knee of the front.

    Attributes:
        entries: Entries of the unpadded input.
        exact: The error below which a fit counts as exact, given the input's precision.
        tol: The smallest network within this error is wanted. 0 means `exact`.
        max_params: The least error within this size is wanted.
        penalty: The least size / entries + penalty * error² is wanted.
        validated: Errors are those of held-out entries, and the least is wanted in place of a knee.
        fused: The tensorization of a padded target whose networks are fused for the caller.
    """

    entries: int
    exact: float = 1e-10
    tol: float | None = None
    max_params: int | None = None
    penalty: float | None = None
    validated: bool = False
    fused: Tensorization | None = None

    @property
    def whole_front(self) -> bool:
        """Whether no point of the front is preferred, so that a search improves all of it."""
        return (self.tol, self.max_params, self.penalty) == (None,) * 3 and not self.validated

    def size(self, network: Approximation) -> int:
        """The size by which fitness, the front and the pick judge a network.

        It is the parameters that the caller gets: fusing drops those that only padding uses.
        """
        return _fused_params(network.structure, self.fused) if self.fused else network.params

    def points(self, networks: Iterable[Approximation]) -> Points:
        """The size and error of each network."""
        return [(self.size(network), network.error) for network in networks]

    def met(self, size: int, error: float) -> bool:
        """Whether a network of this size and error keeps to `tol` or `max_params`."""
        if self.tol is not None:
            return error <= (self.tol or self.exact)
        return self.max_params is None or size <= self.max_params

    def loss(self, size: int, error: float, worst: float) -> tuple[float, float]:
        """A key that sorts the best network first. It starts with 0 if the goal is met.

        `worst` is the error of the smallest network on the front. The knee is the point farthest
        below the line from (no parameters, `worst`) to (`entries`, no error).
        """
        if self.tol is not None:
            return (0, size) if self.met(size, error) else (error, size)
        if self.penalty is not None:
            return 0, self.smooth_loss(size, error, worst)
        if size > (self.max_params or inf):
            return size, error
        if error <= self.exact and (self.max_params or size < self.entries):
            return 0, -1 / size
        if self.max_params is not None:
            return 0, error
        return 0, self.smooth_loss(size, error, worst)

    def smooth_loss(self, size: int, error: float, worst: float) -> float:
        """The objective of `penalty`, of held-out entries, or of the knee. Lower is better."""
        if self.validated:
            return float(error * size**SIZE_EXPONENT)
        if self.penalty is not None:
            return size / self.entries + self.penalty * error**2
        return size / self.entries + error / max(worst, self.exact)

    def pick(self, points: Points) -> int:
        """The index of the best of these points."""
        worst = min(points)[1]
        return min(range(len(points)), key=lambda i: self.loss(*points[i], worst))
