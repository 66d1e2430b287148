"""The cost of an order on any graph, and a local search that lowers it."""

import numpy as np

from tnsearch.network import Array
from tnsearch.seriation.spectral import laplacian

_WORK = 30_000_000
"""Rounds times pairs of variables, with 10 rounds at least. Small problems end sooner."""


def cost(similarity: Array, squares: Array, order: Array) -> float:
    """The sum over all pairs of their similarity times the squared distance of their slots.

    This is Eq. 1 of Acharya et al. (2022). `squares` holds the squared distances.
    """
    return float(np.vdot(similarity[np.ix_(order, order)], squares) / 2)


def refine(similarity: Array, squares: Array, order: Array, path: bool) -> Array:
    """Swap two variables, or on a path also move one elsewhere, while that lowers the cost.

    A round scores all moves at once. It then takes each slot's best move, the best first, if that
    still gains after those before it.
    """
    count = len(order)
    least = 1e-12 * cost(similarity, squares, order)  # gains from rounding could make moves cycle
    for _ in range(max(10, _WORK // count**2)):
        weights = similarity[np.ix_(order, order)]
        changes = _path_moves(weights) if path else _swaps(weights, squares)
        best, gains = changes.argmin(1), -changes.min(1)
        before = order
        for a in np.argsort(-gains, kind="stable")[: np.count_nonzero(gains > least)]:
            shifts, b = divmod(best[a], count)
            if order[a] != before[a]:
                continue
            step = 1 if b > a else -1
            slots = np.arange(a, b + step, step) if shifts else np.array([a, b])
            moved = order.copy()
            moved[slots] = order[np.append(slots[1:], a)]
            difference = similarity[moved[slots]][:, moved] - similarity[order[slots]][:, order]
            difference *= squares[slots]
            if difference.sum() - difference[:, slots].sum() / 2 < -least:
                order = moved
        if order is before:
            break
    return order


def _swaps(weights: Array, squares: Array) -> Array:
    """The change in cost from swapping slots a and b: (slots, slots)."""
    there = weights @ squares
    there -= there.diagonal().copy()[:, None]
    return np.asarray(there + there.T + 2 * weights * squares)


def _path_moves(weights: Array) -> Array:
    """The swaps, and beside them the moves from slot a to b that shift those between.

    On a path the cost is x'Lx for positions x, so a displacement s adds 2 s'Lx + s'Ls. Sums over
    the shifted stretch come from running totals.
    """
    matrix, x = laplacian(weights), np.arange(len(weights))
    degree, pull, span = matrix.diagonal(), matrix @ x, x - x[:, None]
    swaps = 2 * span * (pull[:, None] - pull) + span**2 * (degree[:, None] + degree + 2 * weights)
    low, high = np.minimum(x[:, None] + 1, x), np.maximum(x[:, None], x + 1)
    pulls = np.append(0, pull.cumsum())
    rows = np.pad(matrix.cumsum(1), ((0, 0), (1, 0)))
    blocks = np.pad(rows.cumsum(0), ((1, 0), (0, 0)))
    shifts = span * (2 * pull[:, None] + span * degree[:, None])
    shifts -= 2 * np.sign(span) * (pulls[high] - pulls[low])
    shifts -= 2 * abs(span) * (rows[x[:, None], high] - rows[x[:, None], low])
    shifts += blocks.diagonal()[high] + blocks.diagonal()[low] - 2 * blocks[low, high]
    np.fill_diagonal(shifts, 0)
    return np.hstack([swaps, shifts])
