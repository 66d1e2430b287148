"""Structures whose cuts have exactly the ranks that the tensor's unfoldings show.

In a network with generic cores, an unfolding has the rank of the cheapest cut between its modes,
where a mode's own leg may be cut too. A rank that no neighbouring set of modes explains that way
marks a *minimum cut*: it is the product of the ranks of the bonds that leave just these modes.
Such equations rule out far more than the screen's inequalities, but they prove nothing, since the
cores may not be generic.
"""

from math import prod

import numpy as np

from tnsearch.bounds.screen import Screen
from tnsearch.bounds.spectra import Spectra, bitmask
from tnsearch.network import Array

GAP_RATIO = 1e3
"""The fall between squared singular values that marks a rank. Lower also finds false ranks."""
ORDERS = range(8, 11)
"""Fewer modes are listed in full anyway, and more have too many cuts to read them all."""
MAX_PLACEMENTS = 50_000
"""The most placements that are tested. More covers more graphs, for time and memory."""
MAX_RANK = 6
"""The highest rank that is tried. Higher finds more networks, among many more candidates."""
MAX_MATCHES = 16
"""The structures that are returned. More misses the true one less often, and takes more fits."""
MAX_COMPARED = 5000
"""The matches among which distinct ones are sought. More finds more of them, and is slower."""
MAX_ROWS = 100_000
"""The smallest partial rank vectors that are followed up. More misses less, and is slower."""
_SMOOTH = 60**10  # every product of a few ranks up to MAX_RANK divides this
_LOG_SLACK = 1e-4  # rounding in a sum of logarithms


def applies(screen: Screen) -> bool:
    """Whether `matching` is useful and affordable on the graph of `screen`."""
    topology = screen.topology
    plain = set(topology.slots) == {1} and topology.loops > 1
    return plain and topology.order in ORDERS and topology.count() <= MAX_PLACEMENTS


def matching(screen: Screen, spectra: Spectra, tol: float, limit: int) -> tuple[Array, Array]:
    """The smallest candidates of `screen` that match every minimum cut of `spectra`.

    Args:
        tol: The error that a rank may leave.
        limit: Candidates have fewer parameters than this.

    Returns:
        Their placements, (candidates, slots), and ranks, (candidates, bonds).
    """
    order, edges = screen.topology.order, np.array(screen.topology.edges)
    sets, ranks = _minimum_cuts(screen, spectra, tol)
    placements = _consistent(screen.topology.placements, edges, sets, ranks, order)
    pairs = placements[:, edges] @ [order, 1]
    crosses, cut = _crosses(sets, order), screen.topology.cuts[1].astype(np.float32)
    most = np.gcd.reduce(crosses * ranks, axis=1)  # every minimum cut's rank is a multiple
    most = np.where(most > 0, most, MAX_RANK).clip(max=min(MAX_RANK, screen.max_rank))
    needs = np.log(screen.needs(placements, tol, likely=True), dtype=np.float32) - _LOG_SLACK
    which, high = np.arange(len(placements)), most[pairs].astype(np.float32)
    left = np.tile(ranks, (len(placements), 1))  # what each minimum cut's open bonds must make up
    later = np.cumsum(crosses[pairs][:, ::-1], axis=1, dtype=np.int8)[:, ::-1]
    for bond in range(len(edges)):
        on = crosses[pairs[which, bond]]
        rows, rank = np.nonzero(np.arange(1, MAX_RANK + 1) <= high[:, bond, None])
        which, high, left, on, rank = which[rows], high[rows], left[rows], on[rows], rank + 1
        high[:, bond] = rank
        left, over = np.divmod(left, np.where(on, rank[:, None], 1))
        good = ~(over.any(1) | ((left > 1) & (later[which, bond] == on)).any(1))
        good &= (np.log(high) @ cut.T >= needs[which]).all(1)
        which, high, left = which[good], high[good], left[good]
        low = np.where(np.arange(len(edges)) <= bond, high, 1.0)
        sizes = screen.core_sizes(placements[which], low.astype(float)).sum(1)
        rows = np.argsort(sizes, kind="stable")[: min(MAX_ROWS, int((sizes < limit).sum()))]
        which, high, left = which[rows], high[rows], left[rows]
    distinct: dict[int, int] = {}
    for row in range(min(len(which), MAX_COMPARED)):
        if len(distinct) < MAX_MATCHES:
            structure = screen.structure(placements[which[row]], high[row])
            distinct.setdefault(structure.usable().key, row)
    chosen = list(distinct.values())
    return placements[which[chosen]], high[chosen].astype(float)


def _crosses(sets: Array, order: int) -> Array:
    """Whether each pair of groups, numbered order * a + b, lies across each cut: (pairs, cuts)."""
    inside = sets >> np.arange(order)[:, None] & 1
    return np.asarray(inside[:, None] != inside).reshape(order**2, len(sets))


def _minimum_cuts(screen: Screen, spectra: Spectra, tol: float) -> tuple[Array, Array]:
    """The minimum cuts, as bit masks over the screen's groups, and their ranks."""
    order = screen.topology.order
    sets = np.arange(1 << order)
    inside = sets[:, None] >> np.arange(order) & 1
    masks = inside @ np.array([bitmask(group) for group in screen.groups])
    ranks = np.array(
        [spectra.gap_rank(mask, tol, GAP_RATIO) or spectra.rows(mask) for mask in masks.tolist()]
    )
    sizes = [prod(spectra.shape[mode] for mode in group) for group in screen.groups]
    explained = (ranks[sets[:, None] ^ 1 << np.arange(order)] * sizes).min(1)
    minimum = (ranks < explained) & (sets > 0) & (sets < 1 << order - 1)
    minimum &= _SMOOTH % ranks == 0  # any other rank falls short of its cut's capacity
    return sets[minimum], ranks[minimum]


def _consistent(placements: Array, edges: Array, sets: Array, ranks: Array, order: int) -> Array:
    """The placements on which some real log-ranks match the minimum cuts, by ridge regression."""
    crosses = _crosses(sets, order).T.astype(float)
    logs = np.log(ranks)
    pairs = placements[:, edges] @ [order, 1]
    grams = (crosses.T @ crosses)[pairs[:, :, None], pairs[:, None]] + 1e-9 * np.eye(len(edges))
    wanted = (logs @ crosses)[pairs]
    solved = np.linalg.solve(grams, wanted[..., None])[..., 0]
    return np.asarray(placements[logs @ logs - (wanted * solved).sum(1) < _LOG_SLACK])
