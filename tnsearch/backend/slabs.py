"""Passes over a large tensor, one slab at a time, so that it is never copied whole."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import product
from math import hypot, prod

from tnsearch.backend.device import Array, norm

LARGE = 1 << 20
"""The entries from which a dense tensor is handled in slabs. Higher is more exact, for memory."""
SLAB = 1 << 20
"""The entries of one slab. More saves calls, and takes memory."""
_SAFE_NORMS = 1e-8, 1e12
"""Between these norms, squares neither underflow nor overflow in single precision."""

Key = tuple[slice, ...]
"""A slice for each axis."""


def slabs(shape: Sequence[int], axes: Iterable[int]) -> Iterator[Key]:
    """Keys that cover an array of `shape`, cut along as few of `axes` as make them small."""
    steps = list(shape)
    for axis in axes:
        steps[axis] = min(shape[axis], max(1, SLAB * shape[axis] // prod(steps)))
    cuts = zip(shape, steps, strict=True)
    return product(*[[slice(i, i + step) for i in range(0, n, step)] for n, step in cuts])


def length(data: Array) -> float:
    """The Frobenius norm of `data`, which is not copied whatever its layout."""
    return hypot(*[norm(data[key]) for key in slabs(data.shape, range(data.ndim))])


def moderate(length: float) -> bool:
    """Whether an array of norm `length` can be squared and summed in single precision unscaled."""
    return _SAFE_NORMS[0] < length < _SAFE_NORMS[1]
