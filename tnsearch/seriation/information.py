"""Pairwise mutual information from one matrix product, and its sampling noise."""

import numpy as np
from scipy.special import chdtri, xlogy

from tnsearch.errors import InputError
from tnsearch.network import Array

MAX_LEVELS = 10_000
"""Categories of all columns together."""
FALSE_ALARM = 0.05
"""The chance that any pair of independent columns passes the noise floor."""
NOISE_WEIGHT = 1e-3
"""The weight of information below the noise floor. It is not 0, so that it can break ties."""

_ROWS = 4096  # samples in a block, whose indicators are held at once


def information(codes: Array, sizes: Array) -> Array:
    """The (variables, variables) mutual information in nats, with zeros on the diagonal.

    All joint counts come from the Gram matrix of the indicators of the categories. Each column's
    category 0 is left out and recovered from the margins, so binary data is its own indicator.
    """
    if sizes.sum() > MAX_LEVELS:
        raise InputError(
            f"the columns have {sizes.sum():,} categories in all, and the limit is {MAX_LEVELS:,}"
        )
    total, widths = len(codes), np.maximum(sizes - 1, 1)
    starts = widths.cumsum() - widths
    owners = np.repeat(np.arange(len(sizes)), widths)
    levels = (np.arange(len(owners)) - starts[owners] + 1).astype(np.uint8)
    binary = len(owners) == len(sizes)

    def by_column(counts: Array, axis: int = 0) -> Array:
        return counts if binary else np.add.reduceat(counts, starts, axis)

    both = np.zeros((len(owners), len(owners)))
    for start in range(0, total, _ROWS):  # single precision counts a block exactly
        block = codes[start : start + _ROWS]
        flags = (block if binary else block[:, owners] == levels).astype(np.float32)
        both += flags.T @ flags
    counts = both.diagonal()
    first = counts[:, None] - by_column(both, 1)  # this category, and category 0 of that column
    neither = total - by_column(counts) - by_column(first)
    edge = by_column(xlogy(first, first))
    sums = by_column(by_column(xlogy(both, both)), 1) + edge + edge.T + xlogy(neither, neither)
    entropy = np.log(total) - (sums + sums.T) / (2 * total)  # joint; the diagonal is marginal
    shared: Array = np.add.outer(entropy.diagonal(), entropy.diagonal()) - entropy
    shared[shared < 1e-13] = 0  # the rounding error of the entropies
    np.fill_diagonal(shared, 0)
    return shared


def noise_floor(samples: int, sizes: Array) -> Array:
    """The information that independent columns stay below: a G-test, corrected for all pairs."""
    pairs = max(len(sizes) * (len(sizes) - 1) // 2, 1)
    freedom, kind = np.unique(np.maximum(sizes - 1, 1), return_inverse=True)
    floor: Array = chdtri(np.outer(freedom, freedom), FALSE_ALARM / pairs) / (2 * samples)
    return floor[np.ix_(kind, kind)]


def denoised(shared: Array, floor: Array) -> Array:
    """Mutual information with the part below the noise floor nearly removed.

    The cost weighs a pair by its squared distance, so on a long chain the noise of the many far
    pairs would outweigh the neighbours.
    """
    return np.asarray(shared - (1 - NOISE_WEIGHT) * np.minimum(shared, floor))
