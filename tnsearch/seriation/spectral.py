"""Spectral seriation (Acharya et al., 2022) on a path, and its extension to rings and graphs."""

import numpy as np

from tnsearch.network import Array
from tnsearch.network.topology import Topology, walk

_ROTATIONS = 12  # angles at which two embeddings are matched; each costs two assignment problems


def laplacian(similarity: Array) -> Array:
    """Degrees less weights: L = D - W."""
    return np.asarray(np.diag(similarity.sum(1)) - similarity)


def embedding(similarity: Array, normalized: bool = False) -> tuple[Array, Array]:
    """The eigenvalues of the graph Laplacian after the trivial one, and their eigenvectors.

    Shapes (n - 1,) and (n, n - 1). Each vector's largest entry is positive. `normalized` solves
    L x = value D x instead, which needs every degree above 0.
    """
    count, matrix = len(similarity), laplacian(similarity)
    # Lifting the constant vector to the top keeps it out of a repeated eigenvalue 0.
    if normalized:
        degrees = matrix.diagonal()
        roots = np.outer(degrees**0.5, degrees**0.5)
        values, vectors = np.linalg.eigh(matrix / roots + 3 * roots / degrees.sum())
        vectors = vectors / degrees[:, None] ** 0.5
    else:
        values, vectors = np.linalg.eigh(matrix + (3 * matrix.trace() or 1) / count)
    vectors = vectors * np.sign(vectors[abs(vectors).argmax(0), np.arange(count)])
    return values[:-1], vectors[:, :-1]


def path_order(similarity: Array) -> list[int]:
    """The variables sorted along the Fiedler vector."""
    if len(similarity) < 3:
        return list(range(len(similarity)))
    return list(map(int, np.argsort(embedding(similarity)[1][:, 0], kind="stable")))


def ring_order(similarity: Array) -> list[int]:
    """The variables sorted by their angle in the plane of the first two eigenvectors."""
    if len(similarity) < 4:
        return list(range(len(similarity)))
    x, y = embedding(similarity)[1][:, :2].T
    return list(map(int, np.argsort(np.arctan2(y, x), kind="stable")))


def place(similarity: Array, topology: Topology) -> list[int]:
    """For each slot of a topology, the variable to put there."""
    count = len(topology.slots)
    degrees = np.bincount(np.array(topology.edges, int).reshape(-1), minlength=count)
    if set(topology.slots) != {1} or degrees.max() > 2:
        return align(similarity, topology.distances())
    is_ring = len(topology.edges) == count
    order = ring_order(similarity) if is_ring else path_order(similarity)
    chain = topology.edges[1:] if is_ring else topology.edges
    start = topology.edges[0][0] if is_ring else int(degrees.argmin())
    cores = [start, *[child for _, child in walk(count, chain, start)]]
    return [order[cores.index(core)] for core in range(count)]


def align(similarity: Array, distances: Array) -> list[int]:
    """Match the planar embeddings of variables and slots, over rotations and reflections."""
    if len(similarity) < 3:
        return list(range(len(similarity)))
    closeness = 0.5**distances - np.eye(len(distances))
    slots, variables = (embedding(w)[1][:, :2] @ [1, 1j] for w in (closeness, similarity))
    orders = (order for _, order in matches(slots, variables))
    best = max(orders, key=lambda order: (similarity[np.ix_(order, order)] * closeness).sum())
    return list(map(int, best))


def matches(slots: Array, points: Array) -> list[tuple[Array, Array]]:
    """Rotations and reflections of complex points, each with its assignment to the slots."""
    turns = np.exp(2j * np.pi * np.arange(_ROTATIONS) / _ROTATIONS)
    drawings = [turn * side for side in (points, points.conj()) for turn in turns]
    return [(drawing, assign(slots, drawing)) for drawing in drawings]


def assign(slots: Array, points: Array) -> Array:
    """A point for each slot, with the least sum of squared distances."""
    from scipy.optimize import linear_sum_assignment  # slow to import, and paths do without

    return linear_sum_assignment(abs(slots[:, None] - points) ** 2)[1]
