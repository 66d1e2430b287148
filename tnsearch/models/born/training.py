"""Sweeps that raise a state's likelihood two cores at a time (after Han et al., 2018)."""

from collections.abc import Iterator

import numpy as np

from tnsearch.models.born.initialization import kept_rank
from tnsearch.models.born.likelihood import Block
from tnsearch.models.born.mps import advance
from tnsearch.network import Array

_STEPS = 3
"""Conjugate-gradient steps on each block. More gain little before its neighbours have moved."""


def sweeps(
    cores: list[Array], codes: Array, weights: Array, rank: int, cutoff: float
) -> Iterator[list[Array]]:
    """Yield the canonical state after each sweep there and back, without end."""
    columns = list(np.ascontiguousarray(codes.T))
    ahead = [np.ones((len(codes), 1))]
    for core, column in zip(_mirrored(cores[2:]), columns[::-1], strict=False):
        ahead.append(advance(ahead[-1], core, column)[0])
    while True:
        for _ in range(2):  # the pass from the right is a pass from the left on the mirrored state
            cores, ahead = _pass(cores, columns, ahead, weights, rank, cutoff)
            cores, columns = _mirrored(cores), columns[::-1]
        yield cores


def _mirrored(cores: list[Array]) -> list[Array]:
    return [core.transpose(0, 2, 1) for core in reversed(cores)]


def _pass(
    cores: list[Array],
    columns: list[Array],
    ahead: list[Array],
    weights: Array,
    rank: int,
    cutoff: float,
) -> tuple[list[Array], list[Array]]:
    """Update each pair from the left. `ahead` stacks the samples' vectors beyond each pair.

    Returns the cores, and the stack for the way back.
    """
    cores, behind = list(cores), [np.ones((len(weights), 1))]
    for k in range(len(cores) - 1):
        x, y = columns[k].astype(np.intp), columns[k + 1].astype(np.intp)
        left, right = behind[-1], ahead.pop()
        pair = cores[k][:, None] @ cores[k + 1]
        both = Block(left, x * len(cores[k + 1]) + y, right, weights)
        better, before, _ = both.descend(pair.reshape(-1, *pair.shape[2:]), _STEPS)
        # Truncation can undo the gain. If so, fall back to an exact split of the old pair.
        for block, limit in ((better.reshape(pair.shape), rank), (pair, cores[k].shape[2])):
            first, second = _split(block, limit, cutoff if block is not pair else 0)
            rows, lengths = advance(left, first, x)
            second, _, after = Block(rows, y, right, weights).descend(second, _STEPS)
            # The loss may rise by rounding, and by the worth of directions dropped under `cutoff`.
            allowance = 2 * cutoff * max(cores[k].shape[2] - first.shape[2], 0)
            if after - 2 * weights @ np.log(lengths) <= before + allowance + 1e-12:
                break
        cores[k : k + 2] = first, second
        behind.append(rows)
    return cores, behind[:-1]


def _split(pair: Array, rank: int, cutoff: float) -> tuple[Array, Array]:
    """A (categories, categories, left, right) block as an isometry and a core, by SVD."""
    a, b, left, right = pair.shape
    u, values, v = np.linalg.svd(pair.transpose(0, 2, 1, 3).reshape(a * left, -1), False)
    kept = kept_rank(values**2, rank, cutoff)
    rest = (values[:kept, None] * v[:kept]).reshape(kept, b, right)
    return u[:, :kept].reshape(a, left, kept), rest.transpose(1, 0, 2).copy()
