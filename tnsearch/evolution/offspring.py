"""Candidates after the seeds: from the shortlist, from the genetic algorithm, and by moves."""

from math import fsum, inf

import numpy as np

from tnsearch.bounds import rank_matching
from tnsearch.bounds.screen import Screen, screen_of
from tnsearch.bounds.shortlist import Shortlist
from tnsearch.evolution.chromosome import Chromosome, evolve, genes, seeded, tournament
from tnsearch.evolution.context import Context, seed_from
from tnsearch.evolution.moves import moves_of, scaled
from tnsearch.evolution.mutation import Mover, WalkJob
from tnsearch.evolution.rounding import LadderJob, TrimJob
from tnsearch.evolution.seeds import elites, size_for
from tnsearch.evolution.state import Ticket
from tnsearch.network import Structure

BROOD = 24
"""Chromosomes in each generation that the screen alone judges."""
SCREEN_WORK = 2e-4
"""Nominal seconds for a call to the screen."""
WALK = 1e-4
"""The share of the default budget that one job spends on moves, for each job under way."""


def update_shortlist(context: Context, family: int) -> Shortlist:
    """The family's shortlist, lengthened if it has run dry below the size to beat."""
    listed = context.state.shortlists.setdefault(family, Shortlist())
    screen, tol = context.screen(family), context.aim.fixed_tol
    fresh = not (listed.limit or listed.full)
    while tol and not listed.full and listed.limit < context.to_beat and listed.tries.all():
        longer = 1.5 * listed.limit
        if not longer:
            placements = np.array(elites(context, family)[:1])
            ones = np.ones((1, len(screen.topology.edges)))
            ranks = screen.repair(placements, ones, screen.needs(placements, tol, likely=False))
            longer = 1.5 * screen.core_sizes(placements, ranks).sum()
        fixed = context.space.order is not None
        listed.extend(
            screen, fixed, elites(context, family)[:3], tol, int(min(context.to_beat, longer + 1))
        )
        listed.full |= listed.limit > 100 * context.goal.entries  # max_rank rules the goal out
    guess = fresh and listed.partial and context.aim.steep and context.target.provable
    if (
        tol
        and guess
        and not (context.space.regroups or context.space.order)
        and rank_matching.applies(screen)
    ):
        limit = int(min(context.to_beat, context.goal.entries))
        if len((found := rank_matching.matching(screen, context.spectra, tol, limit))[0]):
            listed.replace(screen, found, limit)
            listed.full = True
    return listed


def from_shortlist(context: Context, rng: np.random.Generator) -> Ticket | None:
    """A family's smallest candidate, which gains most, or its largest, which rules most out."""
    lists = [update_shortlist(context, family) for family in range(len(context.space.families))]
    turns = [s.params.min(initial=inf) * (10 + s.taken) * rng.lognormal(0, 0.2) for s in lists]
    for family in np.argsort(turns).tolist():
        listed = lists[family]
        rows = listed.open_rows(context.to_beat, context.tries)
        if len(rows):
            row = int(
                rows[
                    0 if rng.random() < 0.15 or (listed.taken % 8 < 2 and listed.taken < 24) else -1
                ]
            )
            structure, entry = listed.take(context.screen(family), row)
            return Ticket(context.cold(structure, rng), "shortlist", family, entry=entry)
    return None


def _select(context: Context, rng: np.random.Generator) -> int:
    """A line of descent, by a tournament that grows as the search goes on."""
    population = context.state.population
    merits = [context.merit(member) for member in population.values()]
    size = min(2 + context.state.fits // 16, len(merits))
    with seeded(rng):
        return list(population)[tournament(merits, size)]


def _encode(screen: Screen, structure: Structure) -> Chromosome | None:
    """The structure's chromosome, if it is still of the screen's family."""
    group_of = {mode: i for i, group in enumerate(screen.groups) for mode in group}
    placement = list(dict.fromkeys(group_of[m] for modes in structure.modes for m in modes))
    if len(structure.edges) != len(screen.topology.edges):
        return None
    same = screen.structure(placement, structure.ranks).key == structure.key
    return Chromosome.encode(structure.ranks, placement) if same else None


def bred(context: Context, rng: np.random.Generator) -> Ticket | None:
    """The best new child of the genetic algorithm.

    With screening, several generations are judged by the screen alone before a fit is spent.
    """
    state, space, aim = context.state, context.space, context.aim
    if rng.random() * state.barren > 8:
        return None
    family = state.population[_select(context, rng)].family
    if aim.steep and rng.random() < 0.5:
        family = int(rng.integers(len(space.families)))
    screen, screening = context.screen(family), context.settings.screening
    bonds, entries = len(screen.topology.edges), context.goal.entries

    def judge(brood: list[Chromosome], small: bool = True) -> None:
        state.work += SCREEN_WORK * (1 + len(brood) / 6)
        placements, ranks = genes(brood)
        needs = screen.needs(placements, aim.tol, likely=True, small=small)
        ranks = screen.repair(placements, ranks, needs)
        sizes, passes = screen.core_sizes(placements, ranks).sum(1), screen.passes(ranks, needs)
        for child, row, size, passed in zip(brood, ranks.tolist(), sizes, passes, strict=True):
            child[:bonds] = row
            child.fitness.values = entries / size, aim.tol**2 if passed else 1.0
            child.merit = -size if passed else -inf

    parents = []
    for member in state.population.values():
        if (parent := _encode(screen, member.fitted.structure)) is not None:
            parent.fitness.values = entries / member.fitted.params, member.fitted.error**2
            parent.merit = -context.cost(member.fitted)
            parents.append(parent)
    placements = list(elites(context, family))
    placements += [space.order or tuple(rng.permutation(len(screen.groups))) for _ in range(4)]
    for placement in placements:
        parents.append(
            Chromosome.encode(
                rng.integers(1, min(4, space.max_rank) + 1, bonds).tolist(), placement
            )
        )
        parents[-1].merit = -context.cost(context.leader) - rng.exponential(
            0.3
        )  # a newcomer's chance
    with seeded(rng):
        keys = space.order is None
        if screening:
            judge(parents)
            brood = evolve(parents, BROOD, 6 if aim.steep else 1, space.max_rank, keys, judge)
            brood = sorted(
                {(c.ranks, c.placement): c for c in brood}.values(), key=lambda c: -c.merit
            )
        else:
            brood = evolve(parents, BROOD, 1, space.max_rank, keys, lambda _: None)
    if context.vague(family):  # only fits can tell placements apart, so try a new one

        def known(child: Chromosome) -> bool:
            line = screen.structure(child.placement, child.ranks).outline().key
            return line in state.population or -child.merit >= context.to_beat

        brood.sort(key=known)
    for child in brood[:BROOD]:
        if screening and aim.steep:
            if -child.merit >= context.to_beat:
                break
            judge([child], small=False)
        structure = screen.structure(child.placement, child.ranks).usable()
        if not (screening and aim.steep):
            size = size_for(context, structure)
            if aim.steep:
                size = min(context.to_beat, 2 * entries) * rng.uniform(0.5, 1)
            if rng.random() < 0.5:
                structure = structure.with_ranks([min(2, space.max_rank)] * bonds)
            structure = scaled(structure, size, space, rng)
        small_enough = not aim.steep or structure.params < context.to_beat
        if small_enough and state.tried.get(structure.key, 0) < (context.tries if aim.steep else 1):
            state.barren = 0
            return Ticket(context.cold(structure, rng), "bred", family)
    state.barren += 1
    return None


def _passing(context: Context, structure: Structure) -> Structure:
    """The structure, with its ranks repaired if the screen rejects them."""
    context.state.work += 2 * SCREEN_WORK
    screen, placement = screen_of(context.spectra, structure, context.space.max_rank)
    needs = screen.needs(placement, context.aim.tol, likely=False)
    ranks = np.array([structure.ranks], float)
    if screen.passes(ranks, needs)[0]:
        return structure
    return structure.with_ranks(screen.repair(placement, ranks, needs)[0].astype(int).tolist())


def moved(context: Context, rng: np.random.Generator) -> Ticket | None:
    """A child that inherits its parent's cores. Moves that have paid are tried more often."""
    state, space, aim = context.state, context.space, context.aim
    line = _select(context, rng)
    member = state.population[line]
    parent = context.pick if aim.constrained and rng.random() < 0.1 else member.fitted
    records = {move: state.record.get(move, (0, 0)) for move in moves_of(space)}
    odds = {move: (won + 1) / (run + 4) for move, (won, run) in records.items()}
    total = fsum(odds.values())
    mover = Mover(space, aim, {m: p / total for m, p in odds.items()}, context.effort(0, 0, 0))
    ceiling = context.to_beat if parent.error > aim.tol else max(context.to_beat, parent.params)
    ceiling = ceiling if aim.fixed_tol else inf  # otherwise a larger child may be better
    for move, child, pair in mover.children(parent, rng):
        state.work += SCREEN_WORK / 2
        if aim.steep and context.settings.screening and child.params < ceiling:
            child = _passing(context, child).usable()
        tries = 4 if move == "refit" and child.loops else context.tries if aim.steep else 1
        if move == "refit" and context.goal.validated and not child.loops:
            tries = 16  # each tries another ridge
        stale = state.tried.get(child.key, 0) >= tries + state.fits // 300
        if stale or (aim.steep and child.params >= ceiling):
            continue
        if aim.steep and child.key in state.tried:
            job = context.cold(child, rng)
        else:
            job = WalkJob(
                child,
                mover.effort_for(parent, (move, child, pair), rng),
                seed_from(rng),
                space.free,
                parent.network,
                pair,
                start=parent,
                mover=mover,
                min_work=0.0
                if aim.steep
                else min(0.6, WALK * context.budget * context.settings.population),
            )
        return Ticket(job, move, member.family, line if parent is member.fitted else None)
    return None


def laddered(context: Context, rng: np.random.Generator) -> Ticket | None:
    """At ever longer intervals, a ladder of sizes around the leader, to fill in the front."""
    state, space = context.state, context.space
    ladders = state.record.get("ladder", (0, 0))[1]
    ladders += sum(ticket.origin == "ladder" for ticket in state.pending)
    if context.aim.steep or state.asked < 48 * 3**ladders:
        return None
    effort, best = context.effort(12, 3e-3, context.aim.tol), context.leader.network
    job = LadderJob(best.structure, effort, seed_from(rng), space.free, best, space=space)
    return Ticket(job, "ladder", 0)


def trimmed(context: Context) -> Ticket | None:
    """Late in a search with dear fits, the pick cut down to the error that it may have."""
    state, aim, pick = context.state, context.aim, context.pick
    slack = not aim.steep and pick.error < 0.985 * (aim.fixed_tol or 0)
    due = context.goal.entries > 1 << 18 and state.work >= context.budget / 2
    if not (slack and due) or state.trimmed == pick.structure.key:
        return None
    state.trimmed = pick.structure.key
    effort = context.effort(8, 3e-3 * min(1.0, (aim.tol / 0.1) ** 2), aim.tol)
    job = TrimJob(pick.structure, effort, 0, context.space.free, start=pick, rate=aim.rate)
    return Ticket(job, "trim", 0)
