"""Passes over a large tensor, one slab at a time, so that it is never copied whole."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import product
from math import hypot, prod

from tnsearch.backend.device import Array, norm

LARGE = 1 << 20
"""The entries from which a dense tensor is handled in slabs."""
SLAB = 1 << 20

Key = tuple[slice, ...]


def slabs(shape: Sequence[int], axes: Iterable[int]) -> Iterator[Key]:
    """Slices that cover an array. As many of `axes` are cut as it takes to make them small."""
    steps = list(shape)
    for axis in axes:
        steps[axis] = min(shape[axis], max(1, SLAB * shape[axis] // prod(steps)))
    cuts = zip(shape, steps, strict=True)
    return product(*[[slice(i, i + step) for i in range(0, n, step)] for n, step in cuts])


def length(data: Array) -> float:
    """The Frobenius norm of an array with any layout."""
    return hypot(*[norm(data[key]) for key in slabs(data.shape, range(data.ndim))])


def moderate(length: float) -> bool:
    """Whether an array of this norm can be squared and summed in single precision as it is."""
    return 1e-8 < length < 1e12
