"""The one fitting path: ALS under a cooling ridge, then Levenberg-Marquardt where that pays."""

from dataclasses import dataclass
from math import inf, log

import numpy as np

from tnsearch.backend.cost import CALL, COPY
from tnsearch.fitting.levenberg_marquardt import levenberg_marquardt, step_work
from tnsearch.fitting.targets.base import Check, Target
from tnsearch.fitting.targets.dense import DenseTarget
from tnsearch.network import Network, Structure

HOT = 0.1
"""The ridge that a fit from random cores starts with."""


@dataclass(frozen=True)
class Effort:
    """How hard to try.

    Attributes:
        sweeps: Sweeps over which the ridge cools. A fit that shows promise then goes on.
        ridge: The first ridge, `HOT` for random cores; less keeps more of the start.
        enough: An error at which to stop.
        wanted: The error that would make the fit useful. It also sets the precision.
        limit: Nominal seconds that one sweep may cost.
        loss: The error that compressing the target may add.
        shrink: The ridge that is left after cooling, as a multiple of the squared error.
    """

    sweeps: int
    ridge: float
    enough: float
    wanted: float
    limit: float = inf
    loss: float = 0.0
    shrink: float = 2e-3


class Solver:
    """Fits of one structure. `work` adds up their nominal seconds."""

    def __init__(self, target: Target, structure: Structure, effort: Effort) -> None:
        self._target, self._effort = target, effort
        self._als = target.sweeper(structure, coarse=effort.wanted > 0.025)
        self.work = 80 * CALL * (len(structure.modes) + len(structure.edges))

    @property
    def affordable(self) -> bool:
        """Whether a sweep keeps to the limit, and its memory to the scale of the data."""
        memory = max(self._target.size * (0.2 if self._target.large else 4), 1 << 24)
        return self._als.work <= self._effort.limit and self._als.peak <= memory

    def fit(self, start: Network, check: Check) -> tuple[Network, float]:
        """The improved network and its error.

        Raises:
            LinAlgError: The fit diverged.
        """
        target, effort = self._target, self._effort
        network = self._alternate(start, check)
        error = target.error(network)
        self.work += self._als.work / 2 + 8 * COPY * target.size
        sought = max(effort.enough, effort.wanted)
        short = start.structure.loops and error > sought
        if short and isinstance(target, DenseTarget) and target.provable and not target.bases:
            step = step_work(start.structure)
            swamp = 3 * sought < error < 0.15 and step < 2e-3  # only an exact fit will do
            if step < 3 * self._als.work or swamp or (error < 1e-5 and step < 0.1):
                most = 3 * effort.sweeps
                network, steps = levenberg_marquardt(
                    network, target.data, most, effort.enough, check
                )
                error = target.error(network)
                self.work += (steps + 3) * step
        if not np.isfinite(error):
            raise np.linalg.LinAlgError("the fit diverged")
        return network, error

    def _alternate(self, start: Network, check: Check) -> Network:
        als, effort = self._als, self._effort
        rugged = start.structure.loops or self._target.incomplete  # else there are no traps
        als.start(start)
        enough, wanted = effort.enough**2, max(effort.wanted, effort.enough, 1e-20) ** 2
        cooling = effort.sweeps if rugged else 2
        ridge = effort.ridge if rugged else 0.0
        errors, relax, exact, cold = [1.0], 1.0, False, 0.0
        for sweep in range(8 * effort.sweeps):
            check()
            rse = als.sweep(relax, ridge)
            self.work += als.work
            if rse < als.floor:
                rse, exact = self._target.error(als.network()) ** 2, True
            errors.append(rse)
            if rse <= enough or not np.isfinite(rse):
                return als.network()
            falling = rse < 0.6 * errors[-2]
            relax = (1.15 if falling else min(relax + 0.3, 1.8)) if rugged else 1.0
            cold = min(effort.shrink * rse, HOT) * (not exact)
            if ridge > cold:  # spread the way down over the sweeps that are left
                step = (cold / ridge) ** (1 / max(cooling - sweep - 1, 1))
                ridge *= min(step, 0.3 if falling else 1)
            elif rugged:
                ridge = cold
            if sweep >= cooling:
                span = min(sweep, 4)
                rate = log(max(errors[-1 - span], rse) / rse) / span
                ahead = rate * min(sweep, 8 * effort.sweeps - sweep)
                crawl = 0.004 if 4 * wanted < rse < 1e-3 else 0.02  # an exact fit may be near
                if rate < 2e-4 or (rate < crawl and not 0 < log(rse / wanted) < ahead):
                    break
        if rugged:
            als.sweep(1.0, cold * self._target.incomplete)
            self.work += als.work
        return als.network()
