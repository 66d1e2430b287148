"""The variational covariance S of the whitened coefficients, as a share of the prior's variance."""

from collections.abc import Sequence
from math import prod

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from tnsearch.models.ttgp.rows import blocks
from tnsearch.network import Array

PASSES = 30  # of coordinate ascent over the Kronecker factors; none lowers the ELBO


def kronecker_factors(features: Sequence[Array], ridge: float) -> list[Array]:
    """The Kronecker product S that maximises the ELBO, by exact steps on one factor at a time.

    The terms in S are (log det S - trace S - Σ φᵀSφ / ridge) / 2, and each splits by factor.
    """
    factors = [np.eye(feature.shape[1]) for feature in features]
    spreads = np.array([(feature**2).mean(axis=1) for feature in features])
    traces = np.ones(len(features))
    for _ in range(PASSES):
        for d, feature in enumerate(features):
            spreads[d], traces[d], size = 1, 1, feature.shape[1]
            data = feature.T * spreads.prod(axis=0) @ feature
            factors[d] = np.linalg.inv(data / ridge + traces.prod() * np.eye(size))
            spreads[d] = (feature @ factors[d] * feature).sum(axis=1) / size
            traces[d] = factors[d].trace() / size
    return factors


def kronecker_variance(factors: Sequence[Array], features: Sequence[Array]) -> Array:
    """φᵀSφ for each row."""
    pairs = zip(features, factors, strict=True)
    return np.asarray(prod((feature @ factor * feature).sum(axis=1) for feature, factor in pairs))


def subset_variance(seen: Sequence[Array], features: Sequence[Array], ridge: float) -> Array:
    """φᵀSφ for the exact posterior given the rows `seen`. More rows could only lower it."""

    def against(others: Sequence[Array]) -> Array:
        return np.asarray(prod(a @ b.T for a, b in zip(seen, others, strict=True)))

    root = cholesky(against(seen) + ridge * np.eye(len(seen[0])), lower=True)
    variance = np.asarray(prod((feature**2).sum(axis=1) for feature in features))
    for block in blocks(len(variance), len(root)):
        explained = solve_triangular(root, against([f[block] for f in features]), lower=True)
        variance[block] -= (explained**2).sum(axis=0)
    return variance.clip(min=0)
