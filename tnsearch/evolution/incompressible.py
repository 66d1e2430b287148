"""When to say that a tensor does not compress, in place of spending the whole budget on it."""

from itertools import combinations
from math import comb

from tnsearch.bounds.spectra import bitmask
from tnsearch.evolution.context import Context
from tnsearch.evolution.seeds import first_seed

FAIR_TRY = 2.0
"""Nominal seconds that the search gets in any case."""
USELESS = 0.95
"""The share of the entries from which a network saves nothing worth having."""
MIN_SIZE = 20_000
"""A tensor with fewer entries is searched in full, which takes only seconds."""
MAX_CUTS = 600
"""The most sets of one size, above two modes, whose spectra are read. More is surer, and slower."""
LOW_RANK = 0.6
"""An unfolding that needs less than this share of its rank is a sign of structure."""
GAP = 30
"""So is this ratio between two of its squared singular values in a row."""
UNEVEN = 1.1
"""So is a spectrum this many times as uneven as that of noise. A network with loops can have full
rank on every cut, but each unfolding is then a product of matrices, whose spectrum is wider."""
WEAK_FIT = 4
"""A partial fit is useless if it explains less than this many times its share of the entries."""


def incompressible(context: Context) -> bool:
    """Whether a fair try has saved next to nothing, and no cut hints that more could be saved."""
    goal, target = context.goal, context.target
    dense = target.dense_data is not None and target.size >= MIN_SIZE
    if goal.tol is None or not dense or context.state.work < FAIR_TRY:
        return False
    pick = context.pick
    if goal.met(pick.params, pick.error):
        useless = goal.size(pick) >= USELESS * goal.entries
    else:  # the SVDs gave up, and further parameters would each explain less than these
        useless = target.large and WEAK_FIT * pick.params >= goal.entries * (1 - pick.error**2)
    return useless and not any(_hints(context, mask, goal.tol) for mask in _cuts(context))


def _cuts(context: Context) -> list[int]:
    """Every small set of the tensor's modes, and every cut of a train in the given order."""
    masks = [bitmask(group) for group in context.space.families[first_seed(context)[1]][1]]
    widths = [k for k in range(1, len(masks) // 2 + 1) if k <= 2 or comb(len(masks), k) <= MAX_CUTS]
    small = [sum(chosen) for width in widths for chosen in combinations(masks, width)]
    return small + [sum(masks[:k]) for k in range(1, len(masks))]


def _hints(context: Context, mask: int, tol: float) -> bool:
    """Whether an unfolding needs far less than its full rank, has an exact one, or is not noise."""
    samples = context.samples
    low = samples.need(mask, tol, likely=True) < LOW_RANK * len(samples.energies(mask))
    return low or samples.gap_rank(mask, tol, GAP) is not None or samples.unevenness(mask) > UNEVEN
