"""Ridge regression whose coefficients are a network, by alternating least squares.

In white coordinates, the ELBO's terms in the mean v are -(|y - Φv|² + ridge |v|²) / (2 noise).
Both are quadratic in any one core, so each step is an exact solve and the ELBO never falls.
"""

from collections.abc import Sequence
from math import inf
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from tnsearch.data.limits import check_size
from tnsearch.errors import InputError
from tnsearch.fitting.gauge import NEGLIGIBLE, gauge
from tnsearch.fitting.svd import GRAM_ROUNDING
from tnsearch.models.ttgp.rows import blocks, join, leaf, outer, schedule
from tnsearch.network import Array, Network, Structure
from tnsearch.network.entries import Stack
from tnsearch.network.pairing import bottom_up, sweep_tree

MAX_WIDTH = 4096
"""The side of the largest matrix that a sweep may build. More allows higher ranks, cubically."""
START_RIDGE = 1e-3
"""Added to the ridge for the first cores. More is stabler, and starts further from constant."""
START_NOISE = 0.3
"""The random part of the first cores. More separates components sooner, but risks a plateau."""


class Effort(NamedTuple):
    """At most `sweeps`, ending once one lowers the loss by less than the share `tol`."""

    sweeps: int
    tol: float


class _Part(NamedTuple):
    """Some cores, contracted with the rows' vectors, and with a copy whose bond b is ~b."""

    rows: Stack
    gram: Stack

    def joined(self, other: "_Part") -> "_Part":
        return _Part(join(self.rows, other.rows), join(self.gram, other.gram))


def affordable(structure: Structure) -> bool:
    """Whether a sweep on `structure` keeps within `MAX_WIDTH`."""
    return schedule(structure).width <= MAX_WIDTH


def check_cost(structure: Structure, rows: int) -> None:
    """Raise `InputError` if `structure` is too large to train on this many `rows`."""
    plan = schedule(structure)
    if plan.width > MAX_WIDTH:
        raise InputError(
            f"a core or a cut of the mean has {plan.width:,} entries, and the limit is "
            f"{MAX_WIDTH:,}: lower the rank or the grid size"
        )
    check_size((rows, len(structure.modes) + 3, plan.cut), 8, "the memory for training")


def first_train(
    structure: Structure, features: Sequence[Array], ridge: float, rng: np.random.Generator
) -> Network:
    """Cores that pass each bond's components on, times 1 plus a small function from the prior.

    A product of many random functions is near zero on most rows, and ALS is slow to leave it.

    Args:
        structure: A tensor train with mode d on core d.
        features: For each mode, (rows, size).
        ridge: The weight of |v|².
        rng: Draws the small functions.
    """
    cores = []
    for feature, (size, *ranks) in zip(features, structure.core_shapes, strict=True):
        gram = feature.T @ feature
        targets = np.column_stack([feature.sum(axis=0), gram])
        fitted = np.linalg.solve(gram + (ridge + START_RIDGE) * np.eye(size), targets)
        passed = np.eye(ranks[0], ranks[1]) if len(ranks) == 2 else np.ones(ranks)
        noise = np.tensordot(fitted[:, 1:], rng.standard_normal((size, *ranks)), 1)
        cores.append(
            np.multiply.outer(fitted[:, 0], passed) + START_NOISE * noise / passed.size**0.25
        )
    return Network(structure, tuple(cores))


def regress(
    network: Network, features: Sequence[Array], y: Array, ridge: float, effort: Effort
) -> tuple[Network, list[float]]:
    """Refit the cores of `network`. Unused ranks are dropped.

    Args:
        features: For each mode, (rows, size).
        y: The targets, (rows,).
        ridge: The weight of |v|².
        effort: When to stop.

    Returns:
        The new network, and |y - Φv|² + ridge |v|² after each sweep.

    Raises:
        InputError: The network is too large to train.
    """
    check_cost(network.structure, len(y))
    losses = [inf]
    for _ in range(effort.sweeps):
        network, loss = _sweep(gauge(network)[0], features, y, ridge)
        losses.append(loss)
        if losses[-2] - loss <= effort.tol * loss:
            break
    return network, losses[1:]


def _sweep(
    network: Network, features: Sequence[Array], y: Array, ridge: float
) -> tuple[Network, float]:
    """Solve for each core once, passing what lies outside a node down the schedule's tree."""
    structure, cores = network.structure, list(network.cores)
    halves, loss = schedule(structure).halves, inf

    def part(core: int) -> _Part:
        rows = leaf(structure, core, cores[core], features)
        ranks, copies = rows.array.shape[1:], [~bond for bond in rows.labels]
        matrix = cores[core].reshape(-1, rows.array[0].size)
        gram = (matrix.T @ matrix).reshape(1, *ranks, *ranks)
        return _Part(rows, Stack(gram, (*rows.labels, *copies)))

    def update(outside: _Part, node: int) -> None:
        nonlocal loss
        core = node.bit_length() - 1
        bonds = inside[node].rows.labels
        vectors = outer([features[mode] for mode in structure.modes[core]])
        gram = outside.gram.grouped(bonds, [~bond for bond in bonds])[0]
        solved, loss = _solve(vectors, outside.rows.grouped(bonds), gram, y, ridge)
        cores[core] = solved.reshape(cores[core].shape)

    def refresh(node: int) -> None:
        if node in halves:
            inside[node] = _Part.joined(*[inside[half] for half in halves[node]])
        else:
            inside[node] = part(node.bit_length() - 1)

    inside: dict[int, _Part] = {}
    for node in bottom_up(halves):
        refresh(node)
    one = Stack(np.ones(1), ())
    sweep_tree(halves, _Part(one, one), lambda out, n: out.joined(inside[n]), update, refresh)
    return Network(structure, tuple(cores)), loss


def _solve(
    vectors: Array, around: Array, gram: Array, y: Array, ridge: float
) -> tuple[Array, float]:
    """The best core as a (modes, bonds) matrix, and the loss with it.

    The bonds go to a basis in which the other cores are orthonormal. There the tensor's norm is
    the core's, so the normal equations are positive definite whatever the graph.
    """
    energies, basis = np.linalg.eigh(gram)
    used = energies > GRAM_ROUNDING * energies[-1]
    if not used.any():
        return np.zeros((vectors.shape[1], len(gram))), float(y @ y)
    basis = basis[:, used] / np.sqrt(energies[used])
    vectors, around = (np.broadcast_to(a, (len(y), a.shape[1])) for a in (vectors, around))
    size = vectors.shape[1] * basis.shape[1]
    normal, right = ridge * np.eye(size), np.zeros(size)
    for block in blocks(len(y), size):
        design = outer([vectors[block], around[block] @ basis])
        normal += design.T @ design
        right += y[block] @ design
    normal.flat[:: size + 1] += NEGLIGIBLE * normal.trace()
    solved = cho_solve(cho_factor(normal, check_finite=False), right, check_finite=False)
    return solved.reshape(-1, basis.shape[1]) @ basis.T, float(y @ y - right @ solved)
