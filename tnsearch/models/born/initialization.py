"""The state from which training starts."""

import numpy as np

from tnsearch.models.born.mps import advance, canonical, log_probability
from tnsearch.network import Array


def start(
    codes: Array, weights: Array, sizes: Array, rank: int, cutoff: float, rng: np.random.Generator
) -> list[Array]:
    """The likelier of two states, for distinct samples with weights that sum to 1."""
    states = [_independent(codes, weights, sizes, rank, rng)]
    if truncated := _empirical(codes, weights, sizes, rank, cutoff):
        states.append(truncated)
    return max(states, key=lambda cores: weights @ log_probability(cores, codes))


def _independent(
    codes: Array, weights: Array, sizes: Array, rank: int, rng: np.random.Generator
) -> list[Array]:
    """Nearly independent variables. Positive noise fills the ranks, and no amplitude is 0."""
    ranks = [1, *[rank] * (len(sizes) - 1), 1]
    cores = []
    for k, size in enumerate(sizes):
        roots = np.sqrt(np.bincount(codes[:, k], weights, size))[:, None, None]
        noise = rng.random((size, ranks[k], ranks[k + 1]))
        cores.append(roots * (np.eye(ranks[k], ranks[k + 1]) + noise))
    return canonical(cores)


def _empirical(
    codes: Array, weights: Array, sizes: Array, rank: int, cutoff: float
) -> list[Array] | None:
    """TT-SVD of the root of the samples' frequencies, or None if truncation loses a sample.

    It is exact where the ranks suffice, even for parities, which no pair of variables reveals.
    The unfoldings have a column for each distinct remainder of a sample, so none is ever dense.
    """
    remainders = [np.zeros(len(codes), np.intp)]
    for k in range(len(sizes) - 1, 0, -1):
        keys = remainders[-1] * sizes[k] + codes[:, k]
        remainders.append(np.unique(keys, return_inverse=True)[1])
    cores, rows, scales = [], np.ones((len(codes), 1)), np.sqrt(weights)
    for size, column, remainder in zip(sizes, codes.T, reversed(remainders), strict=True):
        unfolding = np.zeros((remainder.max() + 1, size, rows.shape[1]))
        # Samples that differ only before this core are summed, as the earlier cores project them.
        np.add.at(unfolding, (remainder, column), rows * scales[:, None])
        matrix = unfolding.reshape(len(unfolding), -1)
        values, vectors = np.linalg.eigh(matrix.T @ matrix)
        kept = kept_rank(values[::-1], rank, cutoff)
        cores.append(vectors[:, ::-1][:, :kept].reshape(size, -1, kept))
        rows, lengths = advance(rows, cores[-1], column)
        if lengths.min() < 1e-6:  # a sample is lost to truncation
            return None
        scales = scales * lengths / np.linalg.norm(scales * lengths)
    return canonical(cores)


def kept_rank(squares: Array, rank: int, cutoff: float) -> int:
    """How many of the falling squared singular values exceed `cutoff` as a share, up to `rank`."""
    floor = max(cutoff, 1e-14) * squares.sum()  # a smaller share is rounding error
    return min(rank, max(1, int(np.count_nonzero(squares > floor))))
