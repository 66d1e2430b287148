"""One scale on which networks near the goal can be compared, whether or not they meet it.

Near the goal, the front is modelled as size ∝ error^(-slope). A network's cost is then the log of
the size at which it would just meet the goal, plus a penalty for extrapolating.
"""

from dataclasses import dataclass
from math import exp, log

from tnsearch.fitting.fitter import Fitted
from tnsearch.network import Structure
from tnsearch.objective.goal import Goal, Points

LINEAR_PENALTY, QUADRATIC_PENALTY = 0.2, 0.5
"""The penalty's terms. More keeps a population closer to the goal, and discards more graphs."""
TRUSTED_RANGE = 2.5
"""The slope is only local, so a miss this many times off the right size is not favoured."""
TOL_MARGIN = 0.85
"""An error below this share of `tol` earns nothing more, so that fits may stop there."""
SLOPE_SPAN = 1.45
"""The ratio of sizes over which the slope is read. More is steadier, and less local."""
SLOPE_RANGE = 0.1, 30.0
"""The least and greatest slope. Both keep one noisy point from deciding every comparison."""
EXACT_SLOPE = 0.4
"""Below this slope the error drops at once at the goal, as it does for a planted network."""
UNEXPLAINED_WEIGHT = 3
"""There the slope says little, so a miss also pays this times the log of the part explained."""
COMPRESSION_SHARE = 1 / 3
"""The share of the error that compressing the target may take. More is faster, and less exact."""

ANNEAL_EXPONENT = 0.6
"""How fast the gain from longer annealing runs out. Photos show 0.55 to 0.65."""
MAX_POLISH_SWEEPS = 4000
"""The longest annealing. Beyond it the error falls by less than it varies from fit to fit."""

_TINY = 1e-9
_BISECTIONS = 20


def _penalized(excess: float) -> float:
    return excess + LINEAR_PENALTY * abs(excess) + QUADRATIC_PENALTY * excess**2


def anneal_excess(structure: Structure, sweeps: float, longer: float) -> float:
    """The fall in log error from one length of annealing to another, over `anneal_gain`.

    Graphs with more loops and bonds have more local minima, and gain more.
    """
    minima = (structure.loops * len(structure.edges)) ** 0.5
    return float(minima * (sweeps**-ANNEAL_EXPONENT - longer**-ANNEAL_EXPONENT))


def front_slope(points: Points, goal: Goal, unknown: float = 1.0) -> float:
    """-d log(size) / d log(error) of a front, just below the point that `goal` picks.

    It is `unknown` if the front has no point that is small enough.
    """
    size, error = points[goal.pick(points)]
    smaller = [point for point in points if point[0] <= size / SLOPE_SPAN]
    if not smaller:
        return unknown
    other, worse = max(smaller)
    fall = log(max(worse, goal.exact) / max(error, goal.tol or 0, goal.exact))
    return min(max(log(size / other) / max(fall, _TINY), SLOPE_RANGE[0]), SLOPE_RANGE[1])


@dataclass(frozen=True)
class Objective:
    """A goal, with a model of the front around the network that it picks.

    Attributes:
        goal: What is asked for.
        size, error: Of that network.
        worst: The error of the smallest network on the front.
        slope: See `front_slope`. It is about 3 on photos, and near 0 where a fit is exact.
        anneal_gain: After n sweeps of annealing, the log of the error is this times n to the power
            `-ANNEAL_EXPONENT` above its limit.
        polish_work: The nominal seconds of the long annealing that a promising network will get.
    """

    goal: Goal
    size: int
    error: float
    worst: float
    slope: float
    anneal_gain: float = 0.0
    polish_work: float = 0.0

    @property
    def exact_recovery(self) -> bool:
        """Whether the tensor seems to be a network, up to noise, that has to be found exactly."""
        return self.slope < EXACT_SLOPE

    @property
    def fixed_tol(self) -> float | None:
        """The error to stay within, if size is all that is left to improve."""
        goal = self.goal
        if goal.tol is not None:
            return goal.tol or goal.exact
        return goal.exact if self.error <= goal.exact and goal.met(self.size, 0) else None

    @property
    def constrained(self) -> bool:
        """Whether the goal bounds the error or the size, and does not trade one for the other."""
        return self.fixed_tol is not None or self.goal.max_params is not None

    @property
    def tol(self) -> float:
        """The error that a useful candidate has, more or less."""
        return self.fixed_tol or self.error

    @property
    def enough(self) -> float:
        """The error at which a fit may stop."""
        return TOL_MARGIN * (self.fixed_tol or self.goal.exact)

    @property
    def loss(self) -> float:
        """The error that compressing the target may add."""
        return 0.0 if self.exact_recovery else self.tol * COMPRESSION_SHARE

    def cost(self, size: float, error: float) -> float:
        """Lower is better. A difference of 0.01 is worth about 1% of size."""
        goal = self.goal
        if tol := self.fixed_tol:
            cost = log(size) + _penalized(self.slope * log(max(error, self.enough) / tol))
            if self.exact_recovery and tol < min(error, 1):
                cost += UNEXPLAINED_WEIGHT * log((1 - tol) / max(1 - error, _TINY))
            elif tol < error:
                cost += max(log(self.size / size / TRUSTED_RANGE), 0.0) ** 2
            return cost
        error = max(error, self.enough)
        if goal.max_params is not None:
            if size > TRUSTED_RANGE * goal.max_params:
                error = max(error, self.error)
            return max(self.slope, 1) * log(error) + _penalized(log(size / goal.max_params))
        # At the optimum of the loss, its relative change is this share of that of the size.
        loss = goal.smooth_loss(self.size, self.error, self.worst)
        share = 1.0 if goal.validated else self.size / goal.entries / loss
        return log(goal.smooth_loss(round(size), error, self.worst)) / share

    def polish_sweeps(self, sweep_work: float) -> int:
        """The length of a long annealing, if each sweep takes this work."""
        return min(int(self.polish_work / sweep_work), MAX_POLISH_SWEEPS)

    def polish_factor(self, structure: Structure, sweeps: float, sweep_work: float) -> float:
        """The share of its error that a network would keep if it were annealed for long.

        Networks that were annealed for different lengths are compared after this correction.
        """
        if not sweeps:
            return 1.0
        longer = max(sweeps, self.polish_sweeps(sweep_work))
        return exp(-self.anneal_gain * anneal_excess(structure, sweeps, longer))

    def expected_error(self, fitted: Fitted) -> float:
        """The error that `fitted` would have if it were annealed for long."""
        return fitted.error * self.polish_factor(fitted.structure, fitted.sweeps, fitted.sweep_work)

    def cost_of(self, fitted: Fitted) -> float:
        """The `cost` of a network at its expected error."""
        return self.cost(self.goal.size(fitted), self.expected_error(fitted))

    def size_for(self, fitted: Fitted) -> float:
        """The parameters with which a network like this one would meet the goal."""
        if tol := self.fixed_tol:
            excess = self.slope * log(max(self.expected_error(fitted), self.enough) / tol)
            return fitted.params * exp(min(max(excess, -1), 1))
        return self.goal.max_params or fitted.params

    def error_for(self, size: int, cost: float) -> float:
        """The error with which a network of this size would reach `cost`."""
        low, high = log(self.enough), 0.0
        for _ in range(_BISECTIONS):
            middle = (low + high) / 2
            low, high = (middle, high) if self.cost(size, exp(middle)) < cost else (low, middle)
        return exp(low)
