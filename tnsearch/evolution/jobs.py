"""The units of work that a search hands out. Each is a pure function of itself and the target."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from math import inf

import numpy as np

from tnsearch.evolution import tuning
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
    """

    found: tuple[Fitted, ...]
    work: float
    anneal_gain: float | None = None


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
        fitter = Fitter(target.compressed(self.effort.loss), self.free, self.seed, check)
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


@dataclass(frozen=True, eq=False, kw_only=True)
class PreconditionedJob(Job):
    """Look for an exact fit behind local minima, by fitting a preconditioned target first.

    Attributes:
        widen_to: If above 0, widen bonds up to this rank until the fit is exact, then prune them
            while it stays so.
    """

    widen_to: int = 0

    def _run(self, fitter: Fitter) -> None:
        target, restore = fitter.target.preconditioned(fitter.rng)
        inner = Fitter(target, False, self.seed + 1, fitter.check)
        best = inner.fit(self.structure, None, self.effort)
        if best is not None and self.widen_to:
            best = self._pruned(inner, self._widened(inner, best))
        fitter.work += inner.work
        if best is not None:
            sweeps = tuning.POLISH_SWEEPS[best.error < tuning.POLISH_ERROR]
            polish = replace(self.effort, sweeps=sweeps, ridge=0.0)
            fitter.keep(fitter.fit(best.structure, restore(best.network), polish))

    @property
    def _close(self) -> float:
        return tuning.PRECONDITIONED_SLACK * self.effort.wanted

    def _widened(self, fitter: Fitter, start: Fitted) -> Fitted:
        rounds = iter(range(tuning.WIDENINGS))

        def wider(now: Fitted) -> Iterator[Step]:
            if now.error > self._close and next(rounds, None) is not None:
                ranks = [min(rank + 1, self.widen_to) for rank in now.structure.ranks]
                yield now.structure.with_ranks(ranks).usable(), now.network

        effort = replace(self.effort, ridge=tuning.WIDEN_RIDGE)
        return [start, *refits(fitter, start, wider, effort)][-1]

    def _pruned(self, fitter: Fitter, start: Fitted) -> Fitted:
        needed: set[int] = set()

        def narrower(now: Fitted) -> Iterator[Step]:
            ranks = now.structure.ranks
            spare = [k for k, rank in enumerate(ranks) if rank > 1 and k not in needed]
            for k in sorted(spare, key=lambda k: now.weights[k][-1]):
                lower = (*ranks[:k], ranks[k] - 1, *ranks[k + 1 :])
                yield now.structure.with_ranks(lower).usable(), now.network
                needed.add(k)  # the next step is asked for only if this one failed

        if start.error > self._close:
            return start
        effort = replace(self.effort, sweeps=tuning.PRUNE_SWEEPS, ridge=tuning.PRUNE_RIDGE)
        return [start, *refits(fitter, start, narrower, effort, self._close)][-1]
