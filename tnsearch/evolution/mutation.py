"""Children by moves, one after another, made wherever the job runs."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from tnsearch.evolution.jobs import Job
from tnsearch.evolution.moves import child_of
from tnsearch.evolution.space import Space
from tnsearch.fitting.fitter import Fitted, Fitter
from tnsearch.fitting.solve import Effort
from tnsearch.network import Edge, Structure
from tnsearch.objective.objective import Objective

Child = tuple[str, Structure, Edge | None]


@dataclass(frozen=True, eq=False)
class Mover:
    """How to make and fit a network's children.

    Attributes:
        odds: For each move, its chance.
        effort: The limits that every fit shares.
    """

    space: Space
    aim: Objective
    odds: dict[str, float]
    effort: Effort

    def children(self, parent: Fitted, rng: np.random.Generator) -> Iterator[Child]:
        """A few random children, each sized to meet the goal: its move, structure and pair."""
        aim = self.aim
        for move in rng.choice(list(self.odds), 12, p=list(self.odds.values())).tolist():
            size = aim.size(parent.params, parent.error)
            size *= rng.lognormal(
                0, 0.035 * rng.random() if aim.constrained else 0.08 + 0.12 * aim.goal.validated
            )
            if aim.steep and parent.error > aim.tol:
                size = parent.params * rng.uniform(0.85, 1.3)
            made = child_of(parent, move, size, self.space, rng)
            if made and not (self.space.topology == "tree" and made[0].loops):
                yield move, *made

    def effort_for(self, parent: Fitted, child: Child, rng: np.random.Generator) -> Effort:
        """The larger the change, the hotter and longer the fit."""
        move, structure, pair = child
        sweeps, ridge = (80, 0.03) if move == "refit" else (24, 0.05) if pair else (16, 0.02)
        ridge *= min(1.0, (max(self.aim.tol, parent.error) / 0.1) ** 2)
        wanted = self.aim.wanted(
            structure.params, self.aim.cost(parent.params, parent.error) + 0.01
        )
        shrink = self.effort.shrink
        if self.aim.goal.validated:
            shrink = (parent.shrink or shrink) * rng.lognormal(0, 0.5 if move == "refit" else 0.2)
        return replace(self.effort, sweeps=sweeps, ridge=ridge, wanted=wanted, shrink=shrink)


@dataclass(frozen=True, eq=False, kw_only=True)
class WalkJob(Job):
    """Fit a child, then go on with moves from the best so far until `min_work` is spent.

    Jobs of about equal length, long enough to be worth sending, keep many workers busy.
    """

    start: Fitted
    mover: Mover
    min_work: float

    def _run(self, fitter: Fitter) -> None:
        super()._run(fitter)
        mover, seen = self.mover, {self.structure.key}
        while fitter.work < self.min_work:
            best = min([self.start, *fitter.found], key=lambda f: mover.aim.cost(f.params, f.error))
            child = next(
                (c for c in mover.children(best, fitter.rng) if c[1].key not in seen), None
            )
            if child is None:
                return
            seen.add(child[1].key)
            fitter.keep(
                fitter.fit(
                    child[1], best.network, mover.effort_for(best, child, fitter.rng), child[2]
                )
            )
