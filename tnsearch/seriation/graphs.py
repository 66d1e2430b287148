"""The weighted graph of the variables: from samples, from resamples, or as the caller gave it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tnsearch.errors import InputError
from tnsearch.network import Array
from tnsearch.seriation.information import denoised, information, noise_floor
from tnsearch.seriation.table import Table

LARGEST = 1e150
"""Of a given similarity. Costs and norms of larger ones could overflow."""


class Graph(NamedTuple):
    """What variables are ordered by.

    Attributes:
        similarity: The weight of each pair.
        links: Which pairs are more than noise.
        denoised: Whether only the links hold a group together.
    """

    similarity: Array
    links: Array
    denoised: bool = False


def from_codes(codes: Array, sizes: Array, denoise: bool) -> tuple[Array, Graph]:
    """The mutual information of coded samples, and the graph to order them by."""
    shared, floor = information(codes, sizes), noise_floor(len(codes), sizes)
    return shared, Graph(denoised(shared, floor) if denoise else shared, shared > floor, denoise)


def halves(codes: Array, sizes: Array, denoise: bool, count: int, seed: int) -> Iterator[Graph]:
    """The graphs of random halves of the samples.

    A half varies about the whole as a bootstrap sample does, and having no repeated rows it keeps
    the noise floor valid.
    """
    rng = np.random.default_rng(seed)
    for _ in range(count):
        rows = np.sort(rng.permutation(len(codes))[: (len(codes) + 1) // 2])
        yield from_codes(codes[rows], sizes, denoise)[1]


def from_matrix(table: Table) -> Graph:
    """A symmetric matrix of weights from 0 up, to single precision. Its diagonal is ignored."""
    rows, columns = table.values.shape
    if rows != columns:
        raise InputError(f"a similarity matrix is square, not {rows} by {columns}")
    try:
        weights = np.array(table.values.tolist() if table.values.dtype == object else table.values)
        weights = weights.astype(float, casting="same_kind")
    except TypeError:
        raise InputError("a similarity matrix holds only real numbers") from None
    np.fill_diagonal(weights, 0)
    _refuse(~np.isfinite(weights), "is not finite")
    _refuse(weights < 0, "is negative; for correlations, take absolute values")
    _refuse(weights > LARGEST, f"is above {LARGEST:g}; scale the matrix down")
    _refuse(abs(weights - weights.T) > 1e-6 * weights.max(), "differs from its mirror image")
    weights = (weights + weights.T) / 2
    return Graph(weights, weights > 0)


def _refuse(faults: Array, what: str) -> None:
    if faults.any():
        row, column = np.argwhere(faults)[0]
        raise InputError(f"the similarity at ({row}, {column}) {what}")
