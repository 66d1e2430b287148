"""The prior: a Kronecker RBF kernel on a grid, carried to other points by cubic interpolation."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import Any

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.optimize import minimize

from tnsearch.network import Array

JITTER = 1e-6
"""Added to the diagonal of the correlations, so that their Cholesky factor exists."""
OUTLIERS = 1e-3
"""The share of a column's values, at each end, that may lie beyond the grid."""
SUBSET, CLUSTERS, CLUSTER = 1000, 12, 400
"""Exact inference takes this many random rows, and up to so many clusters of so many rows."""
SPREAD = 1.5
"""The standard deviation of the weak prior on the logarithms of the length scales."""
TYPICAL_LENGTH = 0.2
"""The centre of that prior for one column. For d columns it is sqrt(d) times this."""
MAX_LENGTH, SIGNAL_RANGE, NOISE_RANGE = 1e2, (1e-3, 1e2), (1e-6, 1e1)
"""Bounds that keep the covariance well conditioned, on a unit grid and targets of variance 1."""
STOP: Any = {"maxfun": 60, "ftol": 1e-4}
"""For L-BFGS. It is loose, since each evaluation factorizes the covariance of every subset."""


@dataclass(frozen=True, eq=False)
class Grid:
    """For each column, `shape[d]` evenly spaced inducing points from `low[d]` to `high[d]`."""

    low: Array
    high: Array
    shape: tuple[int, ...]

    @classmethod
    def around(cls, x: Array, shape: tuple[int, ...]) -> "Grid":
        """The grid that spans the rows of `x`, less the outliers that would stretch it."""
        low = np.quantile(x, OUTLIERS, axis=0, method="lower")
        high = np.quantile(x, 1 - OUTLIERS, axis=0, method="higher")
        low, high = np.where(low < high, [low, high], [x.min(axis=0), x.max(axis=0)])
        return cls(low, np.where(low < high, high, low + np.maximum(1, abs(low))), shape)

    def unit(self, x: Array) -> Array:
        """The rows in coordinates that run from 0 to 1 along the grid."""
        return np.asarray((x - self.low) / (self.high - self.low))

    def weights(self, x: Array) -> list[Array]:
        """For each column, the (rows, points) weights. A row beyond the grid gets the edge's."""
        unit = self.unit(x).clip(0, 1)
        return [_cubic(unit[:, d] * (size - 1), size) for d, size in enumerate(self.shape)]


def _cubic(position: Array, size: int) -> Array:
    """Keys' cubic convolution, with the point past each end extrapolated from those inside."""
    t = abs(position[:, None] - np.arange(-1, size + 1))
    near, far = (1.5 * t - 2.5) * t * t + 1, ((2.5 - 0.5 * t) * t - 4) * t + 2
    padded = np.where(t < 1, near, np.where(t < 2, far, 0))
    ghost = np.array([3, -3, 1] if size > 2 else [2, -1])
    weights = padded[:, 1:-1].copy()
    weights[:, :3] += padded[:, :1] * ghost
    weights[:, -3:] += padded[:, -1:] * ghost[::-1]
    return weights


def _rbf(size: int, length: float) -> tuple[Array, Array]:
    """One column's correlations, and their derivative by the logarithm of the length scale."""
    points = np.linspace(0, 1 / length, size)
    squares = (points[:, None] - points) ** 2
    correlation = np.exp(-squares / 2)
    return correlation + JITTER * np.eye(size), correlation * squares


@dataclass(frozen=True, eq=False)
class Kernel:
    """The values on the grid have covariance `signal` times a Kronecker product of correlations.

    Attributes:
        grid: The inducing points.
        lengths: The length scales, as shares of the grid's extent.
        signal, noise: Variances, for targets of variance 1.
    """

    grid: Grid
    lengths: Array
    signal: float
    noise: float

    @cached_property
    def roots(self) -> list[Array]:
        """Cholesky factors of the correlations. They take whitened coefficients to grid values."""
        pairs = zip(self.grid.shape, self.lengths, strict=True)
        return [np.linalg.cholesky(_rbf(size, length)[0]) for size, length in pairs]

    @property
    def ridge(self) -> float:
        """The weight of the prior in the least-squares problem for the mean."""
        return self.noise / self.signal

    def features(self, x: Array) -> list[Array]:
        """For each column, the (rows, points) weights of the whitened coefficients."""
        return [w @ root for w, root in zip(self.grid.weights(x), self.roots, strict=True)]

    def beyond(self, x: Array) -> Array:
        """The prior variance of the change from the grid's nearest point to each row."""
        unit = self.grid.unit(x)
        distance = (abs(unit - unit.clip(0, 1)) / self.lengths).clip(max=1e3)
        return np.asarray(-2 * self.signal * np.expm1(-(distance**2).sum(axis=1) / 2))


def evidence(logs: Array, weights: Sequence[Array], y: Array) -> tuple[float, Array]:
    """The exact negative log marginal likelihood, less a constant, and its gradient.

    `logs` holds the logarithms of the length scales, the signal and the noise.
    """
    *lengths, signal, noise = np.exp(logs)
    pairs = [_rbf(w.shape[1], length) for w, length in zip(weights, lengths, strict=True)]
    factors = [w @ correlation @ w.T for w, (correlation, _) in zip(weights, pairs, strict=True)]
    prior = signal * prod(factors)
    identity = np.eye(len(y))
    factor = cho_factor(prior + noise * identity, check_finite=False)
    inverse = cho_solve(factor, identity, check_finite=False)
    alpha = inverse @ y
    slope = (inverse - np.outer(alpha, alpha)) / 2
    shared = slope * prior
    gradient = [
        np.vdot(w.T @ np.divide(shared, own, out=own, where=own != 0) @ w, derivative)
        for w, own, (_, derivative) in zip(weights, factors, pairs, strict=True)
    ]
    value = y @ alpha / 2 + np.log(factor[0].diagonal()).sum()
    return float(value), np.array([*gradient, shared.sum(), noise * slope.trace()])


def subsets_of(unit: Array, rng: np.random.Generator) -> list[Array]:
    """A random subset of the rows, for the broad shape, and some clusters, for the fine detail."""
    subsets = [rng.permutation(len(unit))[:SUBSET]]
    for centre in subsets[0][: min(CLUSTERS, (len(unit) - 1) // SUBSET)]:
        distances = ((unit - unit[centre]) ** 2).sum(axis=1)
        subsets.append(np.argpartition(distances, CLUSTER)[:CLUSTER])
    return subsets


def learn(grid: Grid, x: Array, y: Array, subsets: Sequence[Array]) -> Kernel:
    """The most probable hyperparameters, with these subsets of the rows taken as independent."""
    parts = [(grid.weights(x[rows]), y[rows]) for rows in subsets]
    count, total = len(grid.shape), sum(map(len, subsets))
    centre = np.log(TYPICAL_LENGTH * count**0.5)

    def loss(logs: Array) -> tuple[float, Array]:
        values, gradients = zip(*[evidence(logs, *part) for part in parts], strict=True)
        offset = np.append(logs[:count] - centre, [0, 0]) / SPREAD
        value, gradient = sum(values) + offset @ offset / 2, sum(gradients) + offset / SPREAD
        return value / total, gradient / total

    # Below a third of the spacing, neighbouring points are already independent.
    limits = [(1 / 3 / (size - 1), MAX_LENGTH) for size in grid.shape] + [SIGNAL_RANGE, NOISE_RANGE]
    bounds = np.log(limits)
    first = np.clip([*[centre] * count, 0, -2], *bounds.T)
    found = minimize(loss, first, jac=True, method="L-BFGS-B", bounds=bounds.tolist(), options=STOP)
    values = np.exp(found.x)
    return Kernel(grid, values[:count], float(values[-2]), float(values[-1]))
