"""A matrix product state as a distribution: the probability of x is its amplitude squared.

A core has shape (categories, left rank, right rank). Between sweeps the state has norm 1 and every
core after the first is an isometry from its left bond, so no sum over the rest is ever needed.
"""

from collections.abc import Sequence

import numpy as np

from tnsearch.network import Array

TINY = 1e-150
"""Stands in for an amplitude of 0. Its square is still a number."""
_BLOCK = 2048  # samples whose vectors stay in the cache from core to core
_FEW_CATEGORIES = 4  # up to this many, multiplying by every matrix is quicker than selecting rows


def distinct(codes: Array, weights: Array | None = None) -> tuple[Array, Array]:
    """The distinct rows of bytes that have any weight, sorted, and their shares of the total."""
    keys = np.ascontiguousarray(codes).view(f"V{codes.shape[1]}")[:, 0]
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    totals = np.bincount(inverse, weights)
    return codes[first[totals > 0]], totals[totals > 0] / totals.sum()


def canonical(cores: Sequence[Array]) -> list[Array]:
    """The same state with norm 1, and isometries after the first core."""
    result, carry = [], np.ones((1, 1))
    for core in reversed(cores):
        size, rank, _ = core.shape
        q, r = np.linalg.qr((core @ carry).transpose(0, 2, 1).reshape(-1, rank))
        result.append(q.reshape(size, -1, q.shape[1]).transpose(0, 2, 1).copy())
        carry = r.T / np.linalg.norm(r)
    return result[::-1]


def advance(rows: Array, core: Array, codes: Array) -> tuple[Array, Array]:
    """Take each sample's row vector through a core. Returns unit vectors, and their lengths.

    Scaling at every core is what keeps a thousand of them within floating point.
    """
    size, _, rank = core.shape
    codes = codes.astype(np.intp, copy=False)
    if size <= _FEW_CATEGORIES:
        moved = (rows @ core).reshape(-1, rank).take(np.arange(len(rows)) + len(rows) * codes, 0)
    else:
        moved = np.empty((len(rows), rank))
        for code, matrix in enumerate(core):
            chosen = codes == code
            moved[chosen] = rows[chosen] @ matrix
    lengths = np.sqrt(np.einsum("ij,ij->i", moved, moved)) + TINY
    moved /= lengths[:, None]
    return moved, lengths


def log_probability(cores: Sequence[Array], codes: Array) -> Array:
    """The log-probability of each row of (samples, variables) codes, in the order of the cores."""
    total = np.zeros(len(codes))
    for start in range(0, len(codes), _BLOCK):
        block = codes[start : start + _BLOCK]
        rows = np.ones((len(block), 1))
        for core, column in zip(cores, block.T, strict=True):
            rows, lengths = advance(rows, core, column)
            total[start : start + _BLOCK] += np.log(lengths)
    return 2 * total


def draw(cores: Sequence[Array], count: int, rng: np.random.Generator) -> Array:
    """Exact, independent samples: each variable from its distribution given those before."""
    codes = np.empty((count, len(cores)), np.uint8, order="F")
    for start in range(0, count, _BLOCK):
        block = codes[start : start + _BLOCK]
        rows, each = np.ones((len(block), 1)), np.arange(len(block))
        for core, column in zip(cores, block.T, strict=True):
            moved = rows @ core
            squares = np.einsum("cnr,cnr->cn", moved, moved)
            totals = np.tri(len(core)) @ squares  # far quicker than cumsum along a short axis
            column[:] = chosen = (totals[:-1] <= rng.random(len(block)) * totals[-1]).sum(0)
            where = each + len(block) * chosen
            rows = moved.reshape(-1, core.shape[2]).take(where, 0)
            rows /= np.sqrt(squares.take(where))[:, None] + TINY
    return codes
