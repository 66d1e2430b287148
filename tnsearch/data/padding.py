"""Padding that continues an array, where repeating its edge would raise its ranks.

A sum of r exponentials, sinusoids or powers has rank r between any two of its digits, and obeys a
linear recurrence of order r at any stride. Padding that obeys it too leaves the ranks as they are.
"""

from collections.abc import Sequence

import numpy as np

from tnsearch.backend.device import norm
from tnsearch.backend.slabs import length
from tnsearch.network import Array

MAX_ORDER = 16
"""The terms of a recurrence. More continues higher ranks, and magnifies rounding more."""
EQUATIONS = 1024
"""The entries that it is fitted to. More overlooks fewer that break it."""
MAX_RESIDUAL = 1e-5
"""The relative error up to which it holds. Single precision must pass, and noisy data must not."""
MAX_GROWTH = 10
"""The most that padding may multiply the norm by, before it drowns the data."""
CUTOFF_EPS = 10
"""Singular values below this many epsilons are rounding, which no recurrence should fit."""


def continued(array: Array, shape: Sequence[int]) -> Array | None:
    """`array` padded to `shape`, or None unless a recurrence continues one of the padded axes."""
    axes = [axis for axis, size in enumerate(shape) if size > array.shape[axis]]
    rules = {axis: rule for axis in axes if (rule := _recurrence(np.moveaxis(array, axis, 0)))}
    if not rules:
        return None
    out = np.pad(array, [(0, n - own) for n, own in zip(shape, array.shape, strict=True)], "edge")
    with np.errstate(all="ignore"):
        for axis, (lags, weights) in rules.items():
            lines = np.moveaxis(out, axis, 0)
            for start in range(array.shape[axis], len(lines), lags[0]):
                part = lines[start : start + lags[0]]
                terms = zip(lags, weights, strict=True)
                part[...] = sum(weight * lines[start - lag :][: len(part)] for lag, weight in terms)
        peak = abs(array).max()
        return out if length(out / peak) <= MAX_GROWTH * length(array / peak) else None


def _recurrence(lines: Array) -> tuple[Array, Array] | None:
    """Lags and weights with which lines[i] = Σ weight * lines[i - lag], if there are any.

    The lags span half of the axis, so that few steps cross the padding.
    """
    order = min(MAX_ORDER, len(lines) // 3)
    if not order:
        return None
    lags = max(1, len(lines) // (2 * order)) * np.arange(order + 1)
    rng = np.random.default_rng(0)
    others = [rng.integers(size, size=(EQUATIONS, 1)) for size in lines.shape[1:]]
    sample = lines[(rng.integers(lags[-1], len(lines), (EQUATIONS, 1)) - lags, *others)]
    if not sample.any():
        return None
    sample = sample.astype(np.promote_types(lines.dtype, np.float64)) / abs(sample).max()
    cutoff = CUTOFF_EPS * float(np.finfo(lines.dtype).eps)
    weights = np.linalg.lstsq(sample[:, 1:], sample[:, 0], cutoff)[0]
    holds = norm(sample[:, 1:] @ weights - sample[:, 0]) < MAX_RESIDUAL * norm(sample[:, 0])
    return (lags[1:], weights) if holds else None
