"""One scale on which networks near the goal can be compared, whether or not they meet it."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import exp, log

from tnsearch.objective.goal import Goal

_KINK = 0.2  # how far the exchange rate is distrusted, on either side of the goal
_MARGIN = 0.85  # an error below this share of `tol` earns nothing more


def _charged(excess: float) -> float:
    """An extrapolated change in log size, counted for less the farther it reaches."""
    return excess + _KINK * abs(excess) + 0.5 * excess**2


def exchange_rate(points: Sequence[tuple[int, float]], goal: Goal) -> float:
    """How much the log of the size grows as the log of the error falls, just below the pick."""
    params, error = points[goal.pick(points)]
    smaller = [point for point in points if point[0] <= params / 1.45]
    if not smaller:
        return 1.0
    other, worse = max(smaller)
    fall = log(max(worse, goal.exact) / max(error, goal.tol or 0, goal.exact))
    return min(max(log(params / other) / max(fall, 1e-3), 0.1), 30.0)


@dataclass(frozen=True)
class Objective:
    """A goal, seen from the best network so far.

    Attributes:
        params, error: Of that network.
        worst: The error of the smallest network on the front.
        rate: The exchange rate. It is about 3 on photos and near 0 where a fit is exact.
    """

    goal: Goal
    params: int
    error: float
    worst: float
    rate: float

    @property
    def steep(self) -> bool:
        """Whether the error drops off a cliff at the goal, as it does for a planted network."""
        return self.rate < 0.4

    @property
    def fixed_tol(self) -> float | None:
        """The error to stay within, if size is all that is left to improve."""
        goal = self.goal
        if goal.tol is not None:
            return goal.tol or goal.exact
        return goal.exact if self.error <= goal.exact and goal.met(self.params, 0) else None

    @property
    def constrained(self) -> bool:
        """Whether the goal is a line that the pick must stay on one side of."""
        return self.fixed_tol is not None or self.goal.max_params is not None

    @property
    def tol(self) -> float:
        """The error that a useful candidate has, more or less."""
        return self.fixed_tol or self.error

    @property
    def enough(self) -> float:
        return _MARGIN * (self.fixed_tol or self.goal.exact)

    @property
    def loss(self) -> float:
        """The error that compressing the target may add."""
        return 0.0 if self.steep else self.tol / 3

    def cost(self, params: int, error: float) -> float:
        """Lower is better. Under a constraint, about the log of the size that would meet it."""
        goal, error = self.goal, max(error, self.enough)
        if tol := self.fixed_tol:
            excess = self.rate * log(error / tol)
            # Off a cliff the rate says little, and the part still unexplained says more.
            unexplained = (
                3 * log((1 - tol) / max(1 - error, 1e-9))
                if self.steep and tol < min(error, 1)
                else 0
            )
            return log(params) + _charged(excess) + unexplained
        if goal.max_params is not None:
            excess = log(params / goal.max_params)
            return max(self.rate, 1) * log(error) + _charged(excess)
        return log(goal.smooth_loss(params, error, self.worst))

    def size(self, params: int, error: float) -> float:
        """The size at which a network like this one would meet the goal."""
        if tol := self.fixed_tol:
            return params * exp(min(max(self.rate * log(max(error, self.enough) / tol), -1), 1))
        return self.goal.max_params or params

    def wanted(self, params: int, cost: float) -> float:
        """The error with which a network of this size would reach `cost`."""
        low, high = log(self.enough), 0.0
        for _ in range(20):
            middle = (low + high) / 2
            low, high = (middle, high) if self.cost(params, exp(middle)) < cost else (low, middle)
        return exp(low)
