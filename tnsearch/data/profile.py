"""What makes up the norm of an input, and so what a relative error says about it."""

from collections.abc import Sequence
from math import sqrt
from typing import NamedTuple

import numpy as np

from tnsearch.backend.device import norm
from tnsearch.backend.slabs import slabs
from tnsearch.network import Array

EXTREME = 0.1
"""Entries of at least this share of the largest magnitude are extreme: one order of magnitude."""


class Profile(NamedTuple):
    """The make-up of an input's observed values.

    Attributes:
        norm: norm(x).
        spread: norm(x - mean(x)) / norm(x), or 1 if all values are equal.
        peak: The largest magnitude.
        extremes: How many entries have a magnitude of at least `EXTREME` * `peak`.
        rest: The norm of the other entries, over norm(x).
    """

    norm: float
    spread: float
    peak: float = 0.0
    extremes: int = 0
    rest: float = 1.0


def profile_of(arrays: Sequence[Array]) -> Profile:
    """The profile of the values in all of `arrays`, which are read slab by slab."""
    parts = [array[key] for array in arrays for key in slabs(array.shape, range(array.ndim))]
    peak = max(float(abs(part).max()) for part in parts)
    if not peak:
        return Profile(0.0, 1.0)
    origin, sums = parts[0].flat[0], []
    for part in parts:
        values = np.divide(part, peak, dtype=np.result_type(part, np.float64))
        extreme = abs(values) >= EXTREME
        squares, rest = norm(values) ** 2, norm(values * ~extreme) ** 2
        values -= np.divide(origin, peak, dtype=values.dtype)  # equal values give exactly 0
        mean = values.mean()
        sums.append((part.size, mean, norm(values - mean) ** 2, squares, extreme.sum(), rest))
    sizes, means, within, total, extremes, others = map(np.array, zip(*sums, strict=True))
    between = sizes @ abs(means - np.average(means, weights=sizes)) ** 2
    size = sqrt(total.sum())
    spread = sqrt(within.sum() + between) / size or 1.0
    return Profile(peak * size, spread, peak, int(extremes.sum()), sqrt(others.sum()) / size)
