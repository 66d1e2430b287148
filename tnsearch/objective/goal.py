"""What a search is asked for, and how that picks a point of the front."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf


@dataclass(frozen=True)
class Goal:
    """At most one of `tol`, `max_params` and `penalty`; with none, the knee of the front.

    Attributes:
        entries: Entries of the unpadded input.
        exact: The error below which a fit counts as exact, given the input's precision.
        validated: Errors are those of held-out entries, and the least is wanted in place of a knee.
    """

    entries: int
    exact: float = 1e-10
    tol: float | None = None
    max_params: int | None = None
    penalty: float | None = None
    validated: bool = False

    def met(self, params: int, error: float) -> bool:
        if self.tol is not None:
            return error <= (self.tol or self.exact)
        return self.max_params is None or params <= self.max_params

    def loss(self, params: int, error: float, worst: float) -> tuple[float, float]:
        """Lower is better. The first number is 0 for networks that meet the goal.

        `worst` is the error of the smallest network on the front. The knee is the point farthest
        below the line from (no parameters, `worst`) to (`entries`, no error).
        """
        if self.tol is not None:
            return (0, params) if self.met(params, error) else (error, params)
        if self.penalty is not None:
            return 0, self.smooth_loss(params, error, worst)
        if params > (self.max_params or inf):
            return params, error
        if error <= self.exact and (self.max_params or params < self.entries):
            return 0, -1 / params
        if self.max_params is not None:
            return 0, error
        return 0, self.smooth_loss(params, error, worst)

    def smooth_loss(self, params: int, error: float, worst: float) -> float:
        """The objective of `penalty`, of held-out entries, or of the knee."""
        if self.validated:
            return float(error * params**0.005)  # of two that predict alike, the smaller
        if self.penalty is not None:
            return params / self.entries + self.penalty * error**2
        return params / self.entries + error / max(worst, self.exact)

    def pick(self, points: Sequence[tuple[int, float]]) -> int:
        """The index of the best of these (params, error) points."""
        worst = min(points)[1]
        return min(range(len(points)), key=lambda i: self.loss(*points[i], worst))
