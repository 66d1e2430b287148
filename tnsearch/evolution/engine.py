"""The loop of a search: it hands out jobs and is told their outcomes.

Outcomes are used in the order of their jobs, and the number under way depends on the population
alone. So the answer is the same wherever, and however many at a time, the jobs are run.
"""

from collections.abc import Sequence
from dataclasses import replace
from math import inf

from tnsearch.evolution import offspring, seeds
from tnsearch.evolution.context import Context
from tnsearch.evolution.incompressible import incompressible
from tnsearch.evolution.jobs import Job, Outcome
from tnsearch.evolution.snapshot import Snapshot
from tnsearch.evolution.space import Space
from tnsearch.evolution.state import Member, Settings, State, Ticket
from tnsearch.fitting.fitter import Fitted
from tnsearch.fitting.solve import Effort
from tnsearch.fitting.targets.base import Check, Target
from tnsearch.network import Array, Network
from tnsearch.objective.front import extended, points
from tnsearch.objective.goal import Goal
from tnsearch.objective.objective import exchange_rate

MAX_REMEMBERED = 50_000
MAX_MEMBERS = 96


class Engine:
    """Call `ask`, run the first ticket's job, `tell` its outcome; until there is a stop reason.

    Args:
        starts: Networks of the target to begin with, besides the seeds.
        state: The `state` of an earlier engine with the same arguments, or its snapshot.
        check: Called while `ask` does slow work. If it raises, the state stays valid, but the
            search would no longer take the same course.
    """

    def __init__(
        self,
        target: Target,
        space: Space,
        goal: Goal,
        settings: Settings,
        starts: Sequence[Network] = (),
        state: State | Snapshot | None = None,
        check: Check = lambda: None,
    ) -> None:
        self.state = state if isinstance(state, State) else State()
        if target.incomplete:
            settings = replace(settings, screening=False)
        self._context = context = Context(target, space, goal, settings, self.state, check)
        if not isinstance(state, State):
            family = seeds.first_family(context)
            if state is None:
                self._prepare(seeds.first_kind(context), family)
            else:
                self._restore(state, family)
            effort = Effort(10, 0.0, goal.exact, goal.tol or goal.exact)
            for start in starts:
                job = Job(start.structure, effort, 0, space.free, start)
                self.state.ready.append(Ticket(job, "start", family))

    def _restore(self, snapshot: Snapshot, family: int) -> None:
        """Take over the snapshot's networks and counts, and plan the seeds anew."""
        state = self.state
        state.front, state.baseline = snapshot.front, snapshot.baseline
        state.asked = state.draws = snapshot.jobs
        state.fits, state.work = state.improved = snapshot.fits, snapshot.work
        state.population = {
            f.structure.outline().key: Member(f, family) for f in snapshot.population
        }
        state.rate = exchange_rate(points(state.front), self._context.goal)
        state.seeds = seeds.programme(self._context)

    @property
    def pick(self) -> Fitted:
        """The best network so far. There is one after the first outcome."""
        return self._context.pick

    @property
    def budget(self) -> float:
        """The default budget, in the nominal seconds of `state.work`."""
        return self._context.budget

    @property
    def lower_bound(self) -> int | None:
        """A proved floor on the size of a network of this topology within `tol`."""
        context, listed = self._context, self.state.shortlists.get(0)
        provable = (
            context.goal.tol is not None and context.target.provable and not context.target.sampled
        )
        if provable and not context.space.regroups and len(context.space.families) == 1 and listed:
            ruled_out = not len(listed.params) and context.to_beat == inf  # by max_rank
            return None if ruled_out else listed.floor or None
        return None

    def mutual_information(self, groups: Sequence[tuple[int, ...]]) -> Array:
        return self._context.spectra.mutual_information(tuple(groups))

    def ask(self) -> list[Ticket]:
        """The jobs that may run now, oldest first. Asking again before a `tell` changes nothing."""
        state = self.state
        most = self._context.settings.population // (
            4 if self._context.target.size > 1 << 23 else 1
        )
        width = max(1, min(most, state.fits - 2))  # with few fits in all, each should see the last
        while not state.filled and len(state.pending) < width and (ticket := self._next()):
            key = ticket.job.structure.key
            state.tried[key] = state.tried.get(key, 0) + 1
            if len(state.tried) > MAX_REMEMBERED:
                del state.tried[next(iter(state.tried))]
            state.pending.append(replace(ticket, number=state.asked))
            state.asked += 1
        state.filled = True
        return state.pending

    def tell(self, outcome: Outcome) -> None:
        """Take the outcome of the oldest pending job."""
        context, state = self._context, self.state
        ticket, first = state.pending.pop(0), not state.front
        before = None if first else context.pick
        state.filled = False
        state.work += outcome.work
        state.seeding += outcome.work * (ticket.origin in seeds.SEEDS)
        won = False
        if outcome.found:
            state.fits += 1
            state.front = extended(state.front, outcome.found, context.goal)
            if first or ticket.origin == "ladder":
                own = extended([], [*outcome.found, context.pick], context.goal)
                state.rate = exchange_rate(points(own), context.goal)
            if first:
                state.baseline = points(state.front) if ticket.origin == "given" else []
                state.seeds = seeds.programme(context)
            won = self._admit(context.best(outcome.found), ticket)
            if before is None or context.cost(context.pick) < context.cost(before) - 1e-3:
                state.improved = state.fits, state.work
        if ticket.entry is not None:
            size = context.screen(ticket.family).structure(*ticket.entry).params
            error = min((f.error for f in outcome.found if f.params <= size), default=1.0)
            if error > context.aim.tol:
                state.shortlists[ticket.family].failed(ticket.entry, error)
        wins, runs = state.record.get(ticket.origin, (0, 0))
        state.record[ticket.origin] = wins + won, runs + 1

    def stop_reason(self, max_fits: int | None, timed: bool) -> str | None:
        """Why to stop now, if there is a reason. It never changes the course of the search.

        Args:
            max_fits: A budget in fits.
            timed: Whether the caller keeps a time limit. With neither, the default budget holds.
        """
        state, default = self.state, max_fits is None and not timed
        if state.front and self._optimal():
            return "optimal"
        if state.fits >= (max_fits or inf):
            return "max_fits"
        if default and state.work >= self.budget:
            return "budget"
        if default and state.front and incompressible(self._context):
            return "incompressible"
        fits, work = state.improved
        patience = 1 if default else 20
        idle = state.fits - fits > patience * max(600, fits)
        idle |= state.work - work > patience * max(self.budget / 3, work)
        if default and state.front and self._context.aim.steep and not self._context.space.regroups:
            idle = False  # an exact fit comes all at once, after any number of misses
        if (idle and not state.seeds) or not self.ask():
            return "optimal" if self._optimal() else "converged"
        return None

    def _optimal(self) -> bool:
        return self._context.to_beat <= (self.lower_bound or 0)

    def _admit(self, fitted: Fitted, ticket: Ticket) -> bool:
        """Give a network its place in the population. Returns whether it beat its parent.

        Each graph with its placement has one place, so a child with only new ranks competes with
        its parent. Any other takes the place of the least deserving member, if it is better.
        """
        context, population = self._context, self.state.population
        cost = context.cost(fitted)
        parent = None if ticket.line is None else population.get(ticket.line)
        won = parent is None or cost < context.cost(parent.fitted) - 1e-3
        if parent is not None and ticket.line is not None and not won:
            population[ticket.line] = replace(parent, failures=parent.failures + 1)
        line = fitted.structure.outline().key
        rival = population.get(line)
        if rival is None or cost < context.cost(rival.fitted):
            stale = rival is not None and cost > context.cost(rival.fitted) - 1e-2
            population[line] = Member(
                fitted, ticket.family, rival.failures if rival and stale else 0
            )
        if len(population) > min(3 * context.settings.population, MAX_MEMBERS):
            del population[min(population, key=lambda i: context.merit(population[i]))]
        return won and line in population

    def _prepare(self, kind: str, family: int) -> None:
        jobs = seeds.SEEDS[kind](self._context, family)
        worthy = [job for job in jobs if seeds.hopeful(self._context, job)]
        self.state.ready += [Ticket(job, kind, family) for job in worthy]

    def _settled(self) -> bool:
        """Whether nothing smaller is left to try."""
        context, state = self._context, self.state
        if not context.aim.fixed_tol or context.to_beat == inf:
            return False
        if context.space.regroups and context.pick.params <= sum(context.target.shape):
            return True  # a vector for each mode
        listed = state.shortlists.get(0)
        if listed is None or not self._listed_out():
            return False
        if listed.partial:
            return context.aim.steep and state.barren >= 8
        return listed.limit >= context.to_beat

    def _listed_out(self) -> bool:
        """Whether a fixed topology's shortlist has nothing smaller than the pick left to try."""
        context, listed = self._context, self.state.shortlists.get(0)
        if listed is None or context.space.regroups or context.to_beat == inf:
            return False
        return not len(listed.open_rows(context.to_beat, context.tries))

    def _last_chance(self) -> Ticket | None:
        """Where fits are dear and the best placements are used up, only another one can gain."""
        context, state = self._context, self.state
        if context.target.sampled and self._listed_out() and context.aim.steep:
            while state.shortlists[0].limit >= context.to_beat and state.barren < 8:
                if ticket := offspring.bred(context, context.rng()):
                    return ticket
        return None

    def _next(self) -> Ticket | None:
        context, state = self._context, self.state
        screening, inheritance = context.settings.screening, context.settings.inheritance
        # Where seeds are costly, they take turns with the children of the first ones.
        sowing = state.seeding <= max(context.budget / 6, state.work / 4) or not state.population
        while sowing and not state.ready and state.seeds and not self._settled():
            if ticket := self._last_chance():
                return ticket
            if self._settled():
                break
            kind, family = state.seeds.pop(0)
            if kind != "shortlist":
                self._prepare(kind, family)
            elif screening and not context.space.regroups:
                offspring.update_shortlist(context, family)
        if state.ready:
            return state.ready.pop(0)
        if not state.front or self._settled():
            return None
        rng, aim = context.rng(), context.aim
        if inheritance and (
            ticket := offspring.laddered(context, rng) or offspring.trimmed(context)
        ):
            return ticket
        listing = screening and aim.fixed_tol and (aim.steep or not context.space.regroups)
        vague = any(map(context.vague, state.shortlists))
        sources = {
            offspring.moved: float(inheritance),
            offspring.bred: (0.3 if screening and not vague else 1.0) if aim.steep else 0.05,
            offspring.from_shortlist: ((1.0 if vague else 3.0) if aim.steep else 0.1)
            if listing
            else 0.0,
        }
        draws = {source: rng.exponential() / odds for source, odds in sources.items() if odds}
        for source in 3 * sorted(draws, key=draws.__getitem__):
            if ticket := source(context, rng):
                return ticket
        if state.seeds:  # their turn has come after all
            state.seeding = 0.0
            return self._next()
        return None
