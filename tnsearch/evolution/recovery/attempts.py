"""Jobs that look for an exact fit from random cores."""

from dataclasses import dataclass, replace

import numpy as np

from tnsearch.evolution.context import Context, seed_from
from tnsearch.evolution.jobs import Job
from tnsearch.evolution.recovery import tuning
from tnsearch.fitting.fitter import Fitted, Fitter
from tnsearch.fitting.gauge import gauge
from tnsearch.fitting.solve import Effort
from tnsearch.network import Structure


def attempt(context: Context, structure: Structure, ridge: float, rng: np.random.Generator) -> Job:
    """A try at an exact fit. Graphs with more local minima get stronger means against them."""
    objective, seed, free = context.objective, seed_from(rng), context.space.free

    def effort(schedule: tuple[int, float, float]) -> Effort:
        sweeps, low, high = schedule
        return context.effort(objective, sweeps, ridge * rng.uniform(low, high), objective.tol)

    high = structure.loops == 1 and min(structure.ranks) >= tuning.HIGH_RANK
    if high and not context.target.incomplete:  # plain ALS stalls on a wide plateau
        return AnnealedJob(structure, effort(tuning.ANNEALED_RECOVERY), seed, free)
    if not context.target.preconditionable:
        return Job(structure, effort(tuning.DIRECT_RECOVERY), seed, free)
    if structure.loops and () in structure.modes:  # the unfoldings say little about its ranks
        shrinking = effort(tuning.SHRINKING_RECOVERY)
        return ShrinkingJob(structure, shrinking, seed, free, to_beat=context.to_beat)
    if structure.loops > 1 or (structure.loops and structure.key in context.state.tried):
        return PreconditionedJob(structure, effort(tuning.PRECONDITIONED_RECOVERY), seed, free)
    return Job(structure, effort(tuning.FIRST_RECOVERY), seed, free)


@dataclass(frozen=True, eq=False)
class AnnealedJob(Job):
    """Look for an exact fit by annealing for `effort.sweeps`, and then descending."""

    def _run(self, fitter: Fitter) -> None:
        if solver := fitter.solver(self.structure, None, self.effort, None):
            solver.anneal(self.effort.sweeps, self.effort.ridge, fitter.check)
            descent = replace(self.effort, sweeps=tuning.DESCENT_SWEEPS, ridge=0.0)
            fitter.keep(fitter.finish(solver, descent))
            fitter.work += solver.work


@dataclass(frozen=True, eq=False)
class PreconditionedJob(Job):
    """Look for an exact fit behind local minima, by fitting a preconditioned target first."""

    def _run(self, fitter: Fitter) -> None:
        target, restore = fitter.target.preconditioned(fitter.rng)
        inner = Fitter(target, False, self.seed + 1, fitter.check)
        best = self._search(inner)
        fitter.work += inner.work
        if best is not None:
            sweeps = tuning.POLISH_SWEEPS[best.error < tuning.POLISH_ERROR]
            polish = replace(self.effort, sweeps=sweeps, ridge=0.0)
            fitter.keep(fitter.fit(best.structure, restore(best.network), polish))

    def _search(self, fitter: Fitter) -> Fitted | None:
        return fitter.fit(self.structure, None, self.effort)


@dataclass(frozen=True, eq=False, kw_only=True)
class ShrinkingJob(PreconditionedJob):
    """Find the ranks by fitting: widen every bond, and let a ridge remove what is not needed.

    Spare components lead out of local minima. A ridge on all cores acts on each bond as the nuclear
    norm does on a matrix, so a long fit under it drives their weights to 0. This is repeated under
    ever lower ridges until the fit is exact. Then ranks are lowered one by one while it stays so.

    Attributes:
        to_beat: The parameters to stay under. A network far above them is given up.
    """

    to_beat: float

    def _search(self, fitter: Fitter) -> Fitted | None:
        best, structure, effort = None, self.structure, self.effort
        largest = tuning.SIZE_SLACK * self.to_beat
        for _ in range(tuning.WIDENINGS):
            ranks = [int(min(rank + 1, effort.max_rank)) for rank in structure.ranks]
            if (fitted := _shrunk(fitter, structure.with_ranks(ranks), best, effort)) is None:
                break
            if fitted.params > largest or fitted.error > effort.wanted + tuning.HOPELESS_ERROR:
                return fitted
            if self._exact(fitted):
                return self._pruned(fitter, fitted)
            ridge = effort.ridge * tuning.WIDENING_RIDGE_STEP
            if best is not None and fitted.error > tuning.STALL * best.error:
                ridge = min(ridge, tuning.WEAK_RIDGE * fitted.error)
            best, structure, effort = fitted, fitted.structure, replace(effort, ridge=ridge)
        return best

    def _exact(self, fitted: Fitted) -> bool:
        return fitted.error <= tuning.PRECONDITIONED_SLACK * self.effort.wanted

    def _pruned(self, fitter: Fitter, best: Fitted) -> Fitted:
        effort = replace(self.effort, sweeps=tuning.PRUNE_SWEEPS, ridge=tuning.PRUNE_RIDGE)
        untried = list(range(len(best.weights)))
        while untried := [k for k in untried if best.structure.ranks[k] > 1]:
            _, bond = min((best.weights[k][-1], k) for k in untried)
            ranks = [rank - (k == bond) for k, rank in enumerate(best.structure.ranks)]
            fitted = _shrunk(fitter, best.structure.with_ranks(ranks), best, effort)
            if fitted is not None and self._exact(fitted):
                best = fitted
            else:
                untried.remove(bond)
        return best


def _shrunk(
    fitter: Fitter, structure: Structure, parent: Fitted | None, effort: Effort
) -> Fitted | None:
    """A long fit under a falling ridge, then a short one without the components that it removed."""
    solver = fitter.solver(structure.usable(), parent.network if parent else None, effort, None)
    if solver is None:
        return None
    ridges = effort.ridge * np.geomspace(1, tuning.SHRINK_COOLING, effort.sweeps)
    relax = np.full(effort.sweeps, tuning.SHRINK_RELAXATION)
    relax[: tuning.PLAIN_SWEEPS] = relax[-tuning.PLAIN_SWEEPS :] = 1
    network = solver.follow(zip(relax.tolist(), ridges.tolist(), strict=True), fitter.check)
    fitter.work += solver.work
    if network is None:
        return None
    network, weights = gauge(network)
    ranks = [int((weight > tuning.DEAD_WEIGHT * effort.ridge).sum()) for weight in weights]
    descent = replace(effort, sweeps=tuning.DESCENT_SWEEPS, ridge=float(ridges[-1]) / 2)
    return fitter.fit(structure.with_ranks(ranks).usable(), network, descent)
