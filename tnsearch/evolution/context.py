"""The problem and the state of a search, as the sources of candidates see them."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import inf

import numpy as np

from tnsearch.bounds.screen import Screen
from tnsearch.bounds.spectra import Spectra
from tnsearch.evolution.jobs import Job, PreconditionedJob
from tnsearch.evolution.space import Space
from tnsearch.evolution.state import Member, Settings, State
from tnsearch.fitting import tuning
from tnsearch.fitting.fitter import Fitted
from tnsearch.fitting.solve import Effort
from tnsearch.fitting.targets.base import Check, Target
from tnsearch.network import Structure
from tnsearch.objective.front import points
from tnsearch.objective.goal import Goal
from tnsearch.objective.objective import Objective

WEAR = 1e-3
"""A member that has had 100 fruitless children stands level with a fresh one 10% larger."""


@dataclass
class Context:
    """Everything but `state` is fixed, or a cache on which no answer depends."""

    target: Target
    space: Space
    goal: Goal
    settings: Settings
    state: State
    check: Check
    _screens: dict[int, Screen] = field(default_factory=dict)
    _aim: tuple[list[Fitted], Fitted, Objective] | None = None

    @cached_property
    def spectra(self) -> Spectra:
        return Spectra(self.target, self.check)

    @cached_property
    def samples(self) -> Spectra:
        """Estimated spectra, which unlike exact ones are cheap on every cut of a dense tensor."""
        return self.spectra if self.target.sampled else Spectra(self.target, self.check, True)

    @cached_property
    def budget(self) -> float:
        """The default budget in nominal seconds: 50 for 256 x 256 entries, and 100 at most."""
        deep = any(graph.loops and 0 in graph.slots for graph, _ in self.space.families)
        return min(100.0, max(45.0 if deep else 9.0, 50 * (self.target.size / 65536) ** 0.5))

    @cached_property
    def tries(self) -> int:
        """Fits to spend on a structure that may be exact. Small tensors have more local minima."""
        return min(120, max(3, 10_000 // self.target.size))

    def screen(self, family: int) -> Screen:
        if family not in self._screens:
            topology, groups = self.space.families[family]
            self._screens[family] = Screen(self.spectra, topology, groups, self.space.max_rank)
        return self._screens[family]

    def rng(self) -> np.random.Generator:
        self.state.draws += 1
        return np.random.default_rng([self.settings.seed, self.state.draws])

    def _view(self) -> tuple[list[Fitted], Fitted, Objective]:
        front, rate = self.state.front, self.state.rate
        if self._aim is None or self._aim[0] is not front or self._aim[2].rate != rate:
            pick = front[self.goal.pick(points(front))]
            self._aim = (
                front,
                pick,
                Objective(self.goal, pick.params, pick.error, front[0].error, rate),
            )
        return self._aim

    @property
    def pick(self) -> Fitted:
        return self._view()[1]

    @property
    def aim(self) -> Objective:
        return self._view()[2]

    @property
    def tol(self) -> float:
        """The error that is aimed at, even before the first answer."""
        return self.aim.tol if self.state.front else self.goal.tol or self.goal.exact

    @property
    def to_beat(self) -> float:
        """The size that a candidate with the aim's error has to stay under."""
        pick = self.pick
        return pick.params if self.goal.met(pick.params, pick.error) else inf

    def vague(self, family: int) -> bool:
        """Whether an exact fit is sought, and the screen passes too many placements to list."""
        listed = self.state.shortlists.get(family)
        return self.aim.steep and listed is not None and listed.partial

    def cost(self, fitted: Fitted) -> float:
        return self.aim.cost(fitted.params, fitted.error)

    def merit(self, member: Member) -> float:
        """How much a member deserves children: less with each one that failed to improve on it."""
        return -self.cost(member.fitted) - WEAR * member.failures

    def best(self, among: Iterable[Fitted]) -> Fitted:
        return min(among, key=self.cost)

    @property
    def leader(self) -> Fitted:
        """The most promising network, which may be just short of the goal."""
        return self.best([self.pick, *[member.fitted for member in self.state.population.values()]])

    def effort(self, sweeps: int, ridge: float, wanted: float) -> Effort:
        """Sweeps may cost more on larger tensors, and as a search outlasts its default budget."""
        limit = 8e-3 * max(1.0, self.target.size / 65536) ** 0.8
        limit *= max(1.0, self.state.work / self.budget) ** 0.5 * (3 if self.aim.steep else 1)
        effort = Effort(sweeps, ridge, self.aim.enough, wanted, limit, self.aim.loss)
        if self.target.incomplete:
            return replace(effort, limit=4 * limit, shrink=self.shrink)
        return effort

    @property
    def shrink(self) -> float:
        """With missing entries: the ridge's weight, which evolves where entries are held out."""
        if not self.goal.validated:
            return 0.05
        return (self.leader.shrink if self.state.front else None) or 0.5

    def cold(self, structure: Structure, rng: np.random.Generator) -> Job:
        """The job that fits a structure from scratch."""
        aim, seed, free = self.aim, seed_from(rng), self.space.free
        deep = () in structure.modes  # a hot ridge kills components of internal cores for good
        ridge = tuning.INITIAL_RIDGE / 5 if deep else tuning.INITIAL_RIDGE
        if not aim.steep:
            wanted = aim.wanted(structure.params, self.cost(self.leader))
            return Job(structure, self.effort(24, ridge, wanted), seed, free)
        if not self.target.preconditionable:
            return Job(structure, self.effort(30, ridge * rng.uniform(1, 5), aim.tol), seed, free)
        if structure.loops and deep:  # such fits succeed with ranks to spare, and rarely without
            most = self.space.max_rank
            ranks = [min(rank + 1 + (rng.random() < 0.15), most) for rank in structure.ranks]
            wider = structure.with_ranks(ranks).usable()
            return PreconditionedJob(
                wider, self.effort(40, ridge, aim.tol), seed, free, widen_to=most
            )
        retry = structure.key in self.state.tried
        if structure.loops > 1 or (structure.loops and retry):  # a ring's first try is plain
            effort = self.effort(40, ridge * rng.uniform(2, 10), aim.tol)
            return PreconditionedJob(structure, effort, seed, free)
        return Job(structure, self.effort(20, 5 * ridge, aim.tol), seed, free)


def seed_from(rng: np.random.Generator) -> int:
    return int(rng.integers(2**53))
