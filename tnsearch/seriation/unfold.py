"""A placement on any graph by multidimensional scaling of shortest paths, as in Isomap.

On a long grid, the Laplacian's first two eigenvectors both vary along its length, so a spectral
embedding loses its width. Path lengths along the most similar pairs keep it.
"""

import numpy as np
from scipy.sparse.csgraph import shortest_path

from tnsearch.network import Array
from tnsearch.seriation.spectral import assign, matches
from tnsearch.seriation.tree import spanning_tree

_ALIGNMENTS = 5  # rounds of rotating the points onto their slots and assigning them again


def unfolded_order(similarity: Array, distances: Array) -> Array:
    """Link as many pairs as the slots have neighbours, draw both graphs, and match the points."""
    pairs = np.array(np.triu_indices(len(similarity), 1))
    apart = distances[tuple(pairs)]
    strongest = np.argsort(-similarity[tuple(pairs)], kind="stable")[: (apart == apart.min()).sum()]
    links = np.zeros_like(similarity)
    links[tuple(np.hstack([pairs[:, strongest], np.transpose(spanning_tree(similarity))]))] = 1
    slots, points = _plane(distances), _plane(shortest_path(links, directed=False))
    drawn, order = min(
        matches(slots, points), key=lambda match: np.linalg.norm(slots - match[0][match[1]])
    )
    for _ in range(_ALIGNMENTS):
        drawn = drawn * np.exp(1j * np.angle(np.vdot(drawn[order], slots)))
        order = assign(slots, drawn)
    return order


def _plane(distances: Array) -> Array:
    """Points as complex numbers, with norm 1, by classical multidimensional scaling."""
    centred = distances**2 - (distances**2).mean(0)
    values, vectors = np.linalg.eigh(centred - centred.mean(1, keepdims=True))
    points: Array = (vectors[:, :2] * abs(values[:2]) ** 0.5) @ [1, 1j]
    return points / float(np.linalg.norm(points))
