"""The units of work that a search hands out. Each is a pure function of itself and the target."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from math import inf

import numpy as np

from tnsearch.fitting.fitter import Fitted, Fitter
from tnsearch.fitting.solve import Effort
from tnsearch.fitting.targets.base import Check, Target
from tnsearch.network import Edge, Network, Structure

Step = tuple[Structure, Network]
"""A structure to fit, and the gauged network that it inherits cores from."""


@dataclass(frozen=True)
class Outcome:
    """What a job gives back.

    Attributes:
        found: Its networks; none if its fits diverged, were too costly, or lost their race.
        work: Its nominal seconds.
        anneal_gain: A reading of `Objective.anneal_gain`, if the job gave one.
        floor: A floor on the size of any network within `tol`, if the job proved one.
    """

    found: tuple[Fitted, ...]
    work: float
    anneal_gain: float | None = None
    floor: int = 0


@dataclass(frozen=True, eq=False)
class Job:
    """Fit one structure.

    Attributes:
        structure: What to fit.
        effort: How hard to try.
        seed: Of its random numbers.
        free: Whether the graph is free, so that cores may be merged and rank-1 bonds dropped.
        parent: The gauged network to inherit cores from; None for random ones.
        pair: Two cores that trade modes or bonds between the parent and this structure.
    """

    structure: Structure
    effort: Effort
    seed: int
    free: bool
    parent: Network | None = None
    pair: Edge | None = None

    @property
    def structures(self) -> list[Structure]:
        """The structures that the job starts from."""
        return [self.structure]

    def run(self, target: Target, check: Check) -> Outcome:
        """Do the job on `target`. `check` is called often, and may raise to abandon it."""
        fitter = Fitter(target, self.free, self.seed, check, self.effort.max_rank)
        with np.errstate(all="ignore"), suppress(np.linalg.LinAlgError):
            self._run(fitter)
        return Outcome(tuple(fitter.found), fitter.work, fitter.anneal_gain)

    def _run(self, fitter: Fitter) -> None:
        fitter.keep(fitter.fit(self.structure, self.parent, self.effort, self.pair))


def refits(
    fitter: Fitter,
    start: Fitted,
    steps: Callable[[Fitted], Iterable[Step]],
    effort: Effort,
    tol: float = inf,
) -> Iterator[Fitted]:
    """Change the ranks and refit, again and again, and yield each network on the way.

    The next network is the first of `steps(network)` that can be fitted to within `tol`.
    """
    now: Fitted | None = start
    while now is not None:
        fits = (fitter.fit(structure, parent, effort) for structure, parent in steps(now))
        if now := next((fit for fit in fits if fit and fit.error <= tol), None):
            yield now
