"""The units of work that a search hands out. Each is a pure function of itself and the target."""

from contextlib import suppress
from dataclasses import dataclass, replace
from math import log

import numpy as np

from tnsearch.fitting import tuning
from tnsearch.fitting.fitter import Fitted, Fitter
from tnsearch.fitting.solve import Effort
from tnsearch.fitting.targets.base import Check, Target
from tnsearch.network import Edge, Network, Structure


@dataclass(frozen=True)
class Outcome:
    """A job's networks (none if its fit diverged or was too costly), and its nominal seconds."""

    found: tuple[Fitted, ...]
    work: float


@dataclass(frozen=True, eq=False)
class Job:
    """Fit one structure, from random cores or from a parent's.

    Attributes:
        free: Whether the graph is free, so that cores may be merged and rank-1 bonds dropped.
        pair: Two cores that trade modes or bonds between the parent and this structure.
    """

    structure: Structure
    effort: Effort
    seed: int
    free: bool
    parent: Network | None = None
    pair: Edge | None = None

    def run(self, target: Target, check: Check) -> Outcome:
        """Do the job. `check` is called often, and may raise to abandon it."""
        fitter = Fitter(target.compressed(self.effort.loss), self.free, self.seed, check)
        with np.errstate(all="ignore"), suppress(np.linalg.LinAlgError):
            self._run(fitter)
        return Outcome(tuple(fitter.found), fitter.work)

    def _run(self, fitter: Fitter) -> None:
        fitter.keep(fitter.fit(self.structure, self.parent, self.effort, self.pair))


@dataclass(frozen=True, eq=False, kw_only=True)
class PreconditionedJob(Job):
    """Look for an exact fit behind local minima, by fitting a warped target first.

    Attributes:
        widen_to: If above 0, widen bonds up to this rank until the fit is exact, then prune them
            while it stays so.
    """

    widen_to: int = 0

    def _run(self, fitter: Fitter) -> None:
        warped, restore = fitter.target.preconditioned(fitter.rng)
        inner = Fitter(warped, False, self.seed + 1, fitter.check)
        best = inner.fit(self.structure, None, self.effort)
        close, needed = 5 * self.effort.wanted, set()
        for _ in range(2 if self.widen_to else 0):
            if best is not None and best.error > close:
                ranks = tuple(min(rank + 1, self.widen_to) for rank in best.structure.ranks)
                wider = best.structure.with_ranks(ranks).usable()
                best = inner.fit(wider, best.network, replace(self.effort, ridge=0.01)) or best
        while self.widen_to and best is not None and best.error < close:
            ranks = best.structure.ranks
            spare = [k for k, rank in enumerate(ranks) if rank > 1 and k not in needed]
            if not spare:
                break
            k = min(spare, key=[w[-1] for w in best.weights].__getitem__)
            smaller = best.structure.with_ranks(
                (*ranks[:k], ranks[k] - 1, *ranks[k + 1 :])
            ).usable()
            trial = inner.fit(smaller, best.network, replace(self.effort, sweeps=30, ridge=0.02))
            if trial is not None and trial.error < close:
                best = trial
            else:
                needed.add(k)
        fitter.work += inner.work
        if best is not None:
            polish = replace(self.effort, sweeps=30 if best.error < 0.01 else 4, ridge=0.0)
            fitter.keep(fitter.fit(best.structure, restore(best.network), polish))


@dataclass(frozen=True, eq=False, kw_only=True)
class GrowthJob(Job):
    """Greedy growth: widen the bond, of a few tried, that lowers the error most for its size.

    Starts from the structure's ranks, and stops at `effort.enough`, `size` or `max_work`.
    """

    size: int
    max_rank: int
    max_work: float

    def _run(self, fitter: Fitter) -> None:
        now = fitter.fit(self.structure, None, replace(self.effort, ridge=tuning.INITIAL_RIDGE))
        while now is not None and now.params < self.size and now.error > self.effort.enough:
            if fitter.work > self.max_work:
                return
            ranks = now.structure.ranks
            options: list[Fitted | None] = []
            for k in fitter.rng.permutation(len(ranks)):
                rank = min(self.max_rank, ranks[k] + 1 + ranks[k] // 2)
                wider = now.structure.with_ranks((*ranks[:k], rank, *ranks[k + 1 :]))
                if len(options) < 3 and rank > ranks[k] and wider.usable() is wider:
                    options.append(fitter.fit(wider, now.network, replace(self.effort, wanted=1.0)))
            before = now
            now = max(
                (option for option in options if option and option.params > before.params),
                key=lambda f: (
                    log((before.error + 1e-16) / (f.error + 1e-16)) / log(f.params / before.params)
                ),
                default=None,
            )
            fitter.found = [now or before]
