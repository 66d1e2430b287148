"""Jobs that look for an exact fit from random cores."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from tnsearch.evolution.context import Context, seed_from
from tnsearch.evolution.jobs import Job, Step, refits
from tnsearch.evolution.recovery import tuning
from tnsearch.fitting.fitter import Fitted, Fitter
from tnsearch.fitting.solve import Effort
from tnsearch.network import Structure


def attempt(context: Context, structure: Structure, ridge: float, rng: np.random.Generator) -> Job:
    """A try at an exact fit. Graphs with more local minima get stronger means against them."""
    objective, seed, free = context.objective, seed_from(rng), context.space.free
    most = context.space.max_rank

    def effort(schedule: tuple[int, float, float]) -> Effort:
        sweeps, low, high = schedule
        return context.effort(objective, sweeps, ridge * rng.uniform(low, high), objective.tol)

    if not context.target.preconditionable:
        return Job(structure, effort(tuning.DIRECT_RECOVERY), seed, free)
    if structure.loops and () in structure.modes:  # these rarely succeed without ranks to spare
        spare = 1 + (rng.random(len(structure.ranks)) < tuning.DOUBLE_WIDENING_SHARE)
        wider = structure.with_ranks(np.minimum(spare + structure.ranks, most).tolist()).usable()
        return PreconditionedJob(wider, effort(tuning.WIDENED_RECOVERY), seed, free, widen_to=most)
    if structure.loops > 1 or (structure.loops and structure.key in context.state.tried):
        return PreconditionedJob(structure, effort(tuning.PRECONDITIONED_RECOVERY), seed, free)
    return Job(structure, effort(tuning.FIRST_RECOVERY), seed, free)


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
