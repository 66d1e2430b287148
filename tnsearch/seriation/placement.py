"""The slots that variables are placed in, and the method that places them."""

import re
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from tnsearch.errors import InputError, unknown
from tnsearch.network import Array
from tnsearch.network.topology import FREE, Spec, fixed_order, parse_topology
from tnsearch.seriation.fiedler import fiedler_order
from tnsearch.seriation.graphs import Graph
from tnsearch.seriation.refine import cost, refine
from tnsearch.seriation.spectral import align, ring_order
from tnsearch.seriation.tree import tree_order
from tnsearch.seriation.unfold import unfolded_order

_NAMES = ("path", "ring", "grid", "grid:3x4", "t-tree", "tucker", "h-tucker", "mera", "complete")
_RESTARTS, _RESTART_WORK = 30, 20_000
"""The most random starts of the local search, and the most starts times variables squared."""


def parse_slots(topology: Any, count: int) -> Spec:
    """One of the search's topologies, where "path" and "grid" also name "tt" and "peps"."""
    spec = _named(topology, count) if isinstance(topology, str) else parse_topology(topology)
    if spec in FREE:
        raise InputError(f"topology {spec!r} is not one graph; every result proposes a tree")
    if (slots := fixed_order(spec)) not in (None, count):
        raise InputError(f"the graph has {slots} nodes, but there are {count} variables")
    return spec


def _named(name: str, count: int) -> Spec:
    """Parse a topology's name. Errors say "path" and "grid", as seriation does."""
    name = name.strip().lower()
    try:
        spec = parse_topology(re.sub("^grid", "peps", re.sub("^path$", "tt", name)))
    except InputError:
        if re.match("(grid|peps):", name):
            raise InputError(
                f"topology {name!r} needs rows and columns from 1 up, as in 'grid:3x4'"
            ) from None
        raise unknown("topology", name, _NAMES) from None
    if spec == "peps" and count > 3 and all(count % rows for rows in range(2, count)):
        raise InputError(f"{count} variables fill no grid, since {count} is prime")
    return spec


@dataclass(frozen=True, eq=False)
class Placer:
    """Places variables in the slots of one graph. An order lists the variable in each slot.

    Attributes:
        spec: The graph.
        distances: (slots, slots) numbers of bonds.
        normalized: Whether a path is ordered by the normalized Laplacian.
    """

    spec: Spec
    distances: Array
    normalized: bool

    @property
    def path(self) -> bool:
        """Whether the graph is a path."""
        return self.spec == "tt"

    def cost(self, similarity: Array, order: Array) -> float:
        """The cost of an order on this graph. See `refine.cost`."""
        return cost(similarity, self.distances**2, order)

    def spectral(self, graph: Graph) -> Array:
        """The order from the Laplacian's eigenvectors alone."""
        similarity, links = graph.similarity, graph.links if graph.denoised else None
        if self.path or not similarity.any():
            return _oriented(similarity, fiedler_order(similarity, self.normalized, links))
        isolated = similarity.sum(1) == 0  # each would add an eigenvalue of 0
        if self.spec == "ring":
            rest = np.flatnonzero(~isolated)
            around = ring_order(similarity[np.ix_(rest, rest)])
            return np.append(rest[around], np.flatnonzero(isolated))
        apart = (isolated[:, None] | isolated) & ~np.eye(len(isolated), dtype=bool)
        return np.array(align(similarity + similarity.max() * apart, self.distances))

    def refined(self, similarity: Array, spectral: Array) -> Array:
        """The best local optimum from a few starts: never worse than `spectral` or no change."""
        cost_of = partial(self.cost, similarity)
        improve = partial(refine, similarity, self.distances**2, path=self.path)
        starts = [tree_order(similarity)]
        if not self.path and len(spectral) > 2:  # swaps on a graph have more local optima
            starts.append(unfolded_order(similarity, self.distances))
            rng = np.random.default_rng(0)
            count = len(spectral)
            restarts = min(_RESTARTS, _RESTART_WORK // count**2)
            starts += [rng.permutation(count) for _ in range(restarts)]
        best = improve(spectral)
        for start in starts:
            if cost_of(other := improve(start)) < cost_of(best) * (1 - 1e-9):  # beyond rounding
                best = other
        if cost_of(given := np.arange(len(best))) < cost_of(best):
            best = improve(given)
        return _oriented(similarity, best) if self.path else best


def _oriented(similarity: Array, order: Array) -> Array:
    """A path with the lower of its ends first, and then the variables that share nothing."""
    isolated = similarity.sum(1) == 0
    linked = order[~isolated[order]]
    step = -1 if len(linked) and linked[0] > linked[-1] else 1
    return np.append(linked[::step], np.flatnonzero(isolated))
