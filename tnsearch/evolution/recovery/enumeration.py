"""Seeds from the list of all structures that pass the cut bounds, and what that list proves."""

from math import inf

import numpy as np

from tnsearch.bounds import rank_matching
from tnsearch.bounds.shortlist import MAX_PLACEMENTS, Shortlist
from tnsearch.evolution.context import Context
from tnsearch.evolution.jobs import Outcome
from tnsearch.evolution.placements import best_placements
from tnsearch.evolution.recovery import tuning
from tnsearch.evolution.restarts import from_scratch
from tnsearch.evolution.state import Ticket

ORIGIN = "seed:enumeration"


def update_shortlist(context: Context, family: int) -> Shortlist:
    """The family's shortlist, lengthened if all of it below the size to beat has been tried."""
    listed = context.state.shortlists.setdefault(family, Shortlist())
    screen, space, tol = context.screen(family), context.space, context.objective.fixed_tol
    fresh = not (listed.limit or listed.full)
    if tol and fresh and _ranks_all_placements(context, family):
        ranked = screen.ranked(tol)[: tuning.LISTED_PLACEMENTS].tolist()
        context.state.placements[family] = tuple(map(tuple, ranked))
    while tol and not listed.full and listed.limit < context.to_beat and listed.tries.all():
        best = best_placements(context, family)[: tuning.LISTED_PLACEMENTS]
        size = listed.limit
        if not size:
            first, ones = np.array(best[:1]), np.ones((1, len(screen.topology.edges)))
            ranks = screen.repair(first, ones, screen.needs(first, tol, likely=False))
            size = screen.core_sizes(first, ranks).sum()
        limit = int(min(context.to_beat, tuning.LIST_GROWTH * size + 1))
        listed.extend(screen, space.order is not None, best, tol, limit)
        listed.full |= listed.limit > tuning.MAX_LISTED_SIZE * context.goal.entries
    matches = fresh and too_many_to_list(context, family) and context.target.provable
    if tol and matches and not (space.regroups or space.order) and rank_matching.applies(screen):
        limit = int(min(context.to_beat, context.goal.entries))
        if len((found := rank_matching.matching(screen, context.spectra, tol, limit))[0]):
            listed.replace(screen, found, limit)
            listed.full = True
    return listed


def _ranks_all_placements(context: Context, family: int) -> bool:
    """Whether to read every cut of every placement, since small cuts miss the internal cores."""
    graph = context.screen(family).topology
    sought = context.objective.exact_recovery and context.space.order is None
    return sought and bool(graph.loops) and 0 in graph.slots and graph.count() <= MAX_PLACEMENTS


def can_enumerate(context: Context) -> bool:
    """Whether the shortlists can hold a better network than the pick."""
    objective = context.objective
    listable = objective.exact_recovery or not context.space.regroups
    return context.settings.screening and objective.fixed_tol is not None and listable


def too_many_to_list(context: Context, family: int) -> bool:
    """Whether an exact fit is sought, and the screen passes too many placements to list."""
    listed = context.state.shortlists.get(family)
    return context.objective.exact_recovery and listed is not None and listed.partial


def enumerated_seed(context: Context, rng: np.random.Generator) -> Ticket | None:
    """A family's smallest candidate, which gains most, or its largest, which rules most out."""
    lists = [update_shortlist(context, family) for family in range(len(context.space.families))]
    noise = rng.lognormal(0, tuning.FAMILY_NOISE, len(lists))
    turns = noise * [s.params.min(initial=inf) * (tuning.FAMILY_TURNS + s.taken) for s in lists]
    for family in np.argsort(turns).tolist():
        listed = lists[family]
        if len(rows := listed.open_rows(context.to_beat, context.tries)):
            smallest = listed.taken in tuning.SMALLEST_TURNS or rng.random() < tuning.SMALLEST_SHARE
            structure, entry = listed.take(context.screen(family), int(rows[0 if smallest else -1]))
            return Ticket(from_scratch(context, structure, rng), ORIGIN, family, entry=entry)
    return None


def record_try(context: Context, ticket: Ticket, outcome: Outcome) -> None:
    """Count the outcome against the ticket's entry in its shortlist, if it has one and missed."""
    if ticket.entry is not None:
        size = context.screen(ticket.family).structure(*ticket.entry).params
        error = min((f.error for f in outcome.found if f.params <= size), default=1.0)
        if error > context.objective.tol:
            context.state.shortlists[ticket.family].failed(ticket.entry, error)


def lower_bound(context: Context) -> int | None:
    """A proved floor on the size of a network of this topology within `tol`."""
    listed, target, space = context.state.shortlists.get(0), context.target, context.space
    provable = context.goal.tol is not None and target.provable and not target.sampled
    if not (provable and listed) or space.regroups or len(space.families) > 1:
        return None
    ruled_out = not len(listed.params) and context.to_beat == inf  # by max_rank
    return None if ruled_out else listed.floor or None


def list_used_up(context: Context) -> bool:
    """Whether a fixed topology's shortlist has nothing smaller than the pick left to try."""
    listed = context.state.shortlists.get(0)
    if listed is None or context.space.regroups or context.to_beat == inf:
        return False
    return not len(listed.open_rows(context.to_beat, context.tries))


def only_placements_left(context: Context) -> bool:
    """Whether the best placements have been tried at every size below the pick's."""
    if not (list_used_up(context) and context.objective.exact_recovery):
        return False
    state = context.state
    return (
        state.shortlists[0].limit >= context.to_beat and state.exhausted < tuning.SCREENED_PATIENCE
    )


def nothing_smaller(context: Context) -> bool:
    """Whether no smaller structure is left to try."""
    if not context.objective.fixed_tol or context.to_beat == inf:
        return False
    if context.space.regroups and context.pick.params <= sum(context.target.shape):
        return True  # a vector for each mode
    if not list_used_up(context):
        return False
    if (listed := context.state.shortlists[0]).partial:
        return too_many_to_list(context, 0) and context.state.exhausted >= tuning.SCREENED_PATIENCE
    return listed.limit >= context.to_beat
