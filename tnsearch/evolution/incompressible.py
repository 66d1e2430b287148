"""When to say that a tensor does not compress, in place of spending the whole budget on it."""

from itertools import combinations
from math import comb

from tnsearch.bounds.spectra import bitmask
from tnsearch.evolution.context import Context
from tnsearch.evolution.seeds import first_family

FAIR_TRY = 2.0
"""Nominal seconds that the search gets in any case."""
USELESS = 0.95
"""The share of the entries from which a network saves nothing worth having."""


def incompressible(context: Context) -> bool:
    """Whether a fair try has saved next to nothing, and no cut hints that more could be saved."""
    goal, target = context.goal, context.target
    dense = target.dense_data is not None and target.size >= 20_000
    if goal.tol is None or not dense or context.state.work < FAIR_TRY:
        return False
    pick = context.pick
    if goal.met(pick.params, pick.error):
        useless = pick.params >= USELESS * goal.entries
    else:  # the SVDs gave up, and further parameters would each explain less than these
        useless = target.large and 4 * pick.params >= goal.entries * (1 - pick.error**2)
    return useless and not any(_hints(context, mask, goal.tol) for mask in _cuts(context))


def _cuts(context: Context) -> list[int]:
    """Every small set of the tensor's modes, and every cut of a train in the given order."""
    masks = [bitmask(group) for group in context.space.families[first_family(context)][1]]
    widths = [k for k in range(1, len(masks) // 2 + 1) if k <= 2 or comb(len(masks), k) <= 600]
    small = [sum(chosen) for width in widths for chosen in combinations(masks, width)]
    return small + [sum(masks[:k]) for k in range(1, len(masks))]


def _hints(context: Context, mask: int, tol: float) -> bool:
    """Whether an unfolding needs far less than its full rank, or has an exact one."""
    samples = context.samples
    low = samples.need(mask, tol, likely=True) < 0.6 * len(samples.energies(mask))
    return low or samples.gap_rank(mask, tol, 30) is not None
