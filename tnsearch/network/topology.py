"""Topologies as data: a graph of cores, and how many modes each core holds."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import accumulate, combinations, pairwise
from math import factorial, isqrt, prod
from numbers import Integral
from typing import Any

import numpy as np

from tnsearch.backend.device import Array
from tnsearch.errors import InputError, unknown
from tnsearch.network.structure import Edge, Groups, Structure
from tnsearch.network.symmetry import slot_orbits

FREE = ("auto", "tree")
"""Names under which the graph itself is searched."""


@dataclass(frozen=True)
class Topology:
    """A graph that constrains a search.

    Attributes:
        slots: How many modes each core holds; 0 for an internal core.
        edges: The two cores of each bond, the lower first.
    """

    slots: tuple[int, ...]
    edges: tuple[Edge, ...]

    @property
    def order(self) -> int:
        return sum(self.slots)

    @property
    def loops(self) -> int:
        return len(self.edges) - len(self.slots) + 1

    def place(self, placement: Sequence[int]) -> Groups:
        """The modes of each core, when `placement` lists the modes slot by slot."""
        ends = pairwise(accumulate(self.slots, initial=0))
        return tuple(tuple(placement[a:b]) for a, b in ends)

    def structure(
        self, shape: Sequence[int], ranks: Sequence[int], placement: Sequence[int] | None = None
    ) -> Structure:
        modes = self.place(range(self.order) if placement is None else placement)
        return Structure(tuple(shape), modes, self.edges, tuple(ranks))

    @cached_property
    def _orbits(self) -> list[list[int]]:
        return slot_orbits(self.slots, self.edges)

    def count(self, max_rank: int = 1) -> int:
        """The number of structures with ranks up to R: R^|E| N! / |Aut| (the paper's Lemma 7)."""
        symmetries = prod(1 + len(orbit) for orbit in self._orbits)
        return int(max_rank ** len(self.edges)) * factorial(self.order) // symmetries

    @cached_property
    def placements(self) -> Array:
        """One placement from each class that the graph's symmetries make equal: (count, order)."""
        modes = np.arange(self.order)
        rows = np.zeros((1, 0), np.intp)
        free = np.ones((1, self.order), bool)
        for slot in range(self.order):
            allowed = free.copy()
            for earlier, orbit in enumerate(self._orbits[:slot]):
                if slot in orbit:
                    allowed &= modes > rows[:, earlier, None]
            allowed &= free[:, ::-1].cumsum(1)[:, ::-1] > len(self._orbits[slot])
            row, mode = np.nonzero(allowed)
            rows, free = np.column_stack([rows[row], mode]), free[row]
            free[np.arange(len(row)), mode] = False
        return rows

    @property
    def cuts(self) -> tuple[Array, Array]:
        """Ways to split the cores in two connected parts: all, or some hundreds with a small part.

        Returns the slots on one side, (cuts, order), and the bonds cut, (cuts, bonds).
        """
        return _cuts(self)

    def spanning_tree(self) -> list[Edge]:
        """A path through every core if one is quickly found, else a breadth-first tree."""
        count = len(self.slots)
        near = _near(count, self.edges)
        stack = [[v] for v in sorted(range(count), key=lambda v: (-len(near[v]), -v))]
        for _ in range(2000):
            path = stack.pop()
            if len(path) == count:
                return list(pairwise(path))
            onward = [w for w in near[path[-1]] if w not in path]
            onward.sort(key=lambda w: (sum(x not in path for x in near[w]), w), reverse=True)
            stack += [[*path, w] for w in onward]
            if not stack:
                break
        return walk(count, self.edges, count - 1)


@lru_cache(maxsize=256)
def _cuts(topology: Topology) -> tuple[Array, Array]:
    count = len(topology.slots)
    everything = (1 << count) - 1
    ends = [1 << u | 1 << v for u, v in topology.edges]

    def reach(start: int, within: int) -> int:
        last = 0
        while start != last:
            last = start
            for pair in ends:
                if pair & start:
                    start |= pair & within
        return start

    # What hangs together beside a connected part is one side of a cut; this finds every bridge.
    parts = {
        reach(1 << v, everything ^ 1 << u) for edge in topology.edges for u, v in (edge, edge[::-1])
    }
    layer = {1 << v for v in range(count)}
    while layer and len(parts) + len(layer) < 600:
        parts |= {
            p for p in layer if (rest := everything ^ p) and reach(rest & -rest, rest) == rest
        }
        grown = {part | pair for part in layer for pair in ends if 0 != part & pair != pair}
        layer = {part for part in grown if 2 * part.bit_count() <= count}
    sides = sorted({min(part, everything ^ part) for part in parts})
    inside = np.array([[side >> v & 1 for v in range(count)] for side in sides], bool)
    inside = inside.reshape(-1, count)
    first, second = np.array(topology.edges, np.intp).reshape(-1, 2).T
    return inside.repeat(topology.slots, axis=1), inside[:, first] != inside[:, second]


def _near(count: int, edges: Iterable[Edge]) -> list[list[int]]:
    near: list[list[int]] = [[] for _ in range(count)]
    for u, v in edges:
        near[u].append(v)
        near[v].append(u)
    return near


def walk(count: int, edges: Iterable[Edge], root: int = 0) -> list[Edge]:
    """The (parent, child) steps of a breadth-first walk over the cores connected to `root`."""
    near = _near(count, edges)
    reached, steps = [root], []
    for parent in reached:
        for child in near[parent]:
            if child not in reached:
                reached.append(child)
                steps.append((parent, child))
    return steps


def plain(order: int, edges: Iterable[Edge], internal: int = 0) -> Topology:
    """One mode on each of the first `order` cores, and none on the `internal` ones after."""
    ordered = dict.fromkeys((min(edge), max(edge)) for edge in edges if edge[0] != edge[1])
    return Topology((1,) * order + (0,) * internal, tuple(ordered))


def _grid(rows: int, columns: int) -> Topology:
    order = rows * columns
    across = [(v, v + 1) for v in range(order) if (v + 1) % columns]
    return plain(order, across + [(v, v + columns) for v in range(order - columns)])


def _peps(order: int) -> Topology:
    rows = max(r for r in range(1, isqrt(order) + 1) if order % r == 0)
    if rows == 1 and order > 3:
        raise InputError(f"peps needs an order that fills a grid, and {order} is prime")
    return _grid(rows, order // rows)


def _h_tucker(order: int) -> Topology:
    """A leaf for each mode under a balanced binary tree. The root's matrix is absorbed."""
    edges: list[Edge] = []

    def grow(start: int, stop: int) -> int:
        if stop - start == 1:
            return start
        middle = (start + stop + 1) // 2
        left, right = grow(start, middle), grow(middle, stop)
        node = order + len(edges) // 2
        edges.extend([(left, right)] if stop - start == order else [(left, node), (right, node)])
        return node

    grow(0, order)
    return plain(order, edges, max(order - 2, 0))


def _mera(order: int) -> Topology:
    """An open binary MERA. Each layer has disentanglers across its pairs, then isometries."""
    if order <= 3:  # there is nothing to disentangle
        return _h_tucker(order)
    slots: list[int] = []
    edges: list[Edge] = []

    def core(*wires: int | None) -> int:
        """A core above `wires`, each of which is a core, or None for a mode."""
        edges.extend((wire, len(slots)) for wire in wires if wire is not None)
        slots.append(wires.count(None))
        return len(slots) - 1

    wires: list[int | None] = [None] * order
    while len(wires) > 3:
        for i in range(1, len(wires) - 1, 2):
            wires[i] = wires[i + 1] = core(wires[i], wires[i + 1])
        odd = wires[len(wires) // 2 * 2 :]
        wires = [*[core(*wires[i : i + 2]) for i in range(0, len(wires) - 1, 2)], *odd]
    core(*wires)
    return Topology(tuple(slots), tuple(edges))


_BUILDERS: dict[str, Callable[[int], Topology]] = {
    "tt": lambda n: _grid(1, n),
    "ring": lambda n: plain(n, [(v, (v + 1) % n) for v in range(n)]),
    "t-tree": lambda n: plain(n, [((v - 1) // 2, v) for v in range(1, n)]),
    "peps": _peps,
    "complete": lambda n: plain(n, combinations(range(n), 2)),
    "tucker": lambda n: plain(n, [(v, n) for v in range(n)], 1),
    "h-tucker": _h_tucker,
    "mera": _mera,
}
Spec = str | tuple[Edge, ...]
_GRID = re.compile(r"peps:([1-9]\d*)x([1-9]\d*)")


def parse_topology(topology: Any) -> Spec:
    """Check a name, an edge list or a networkx graph, and return it as plain data."""
    if isinstance(topology, str):
        name = topology.strip().lower().replace("_", "-")
        name = {"tr": "ring", "mps": "tt"}.get(name, name)
        if name not in (*FREE, *_BUILDERS) and not _GRID.fullmatch(name):
            raise unknown("topology", topology, (*FREE, *_BUILDERS, "peps:2x3"))
        return name
    if hasattr(topology, "nodes") and hasattr(topology, "edges"):
        nodes = list(topology.nodes)
        if any(degree == 0 for _, degree in topology.degree):
            raise InputError("the graph is not connected: one of its nodes has no edge")
        numbered = set(nodes) == set(range(len(nodes)))
        number = {node: int(node) if numbered else i for i, node in enumerate(nodes)}
        topology = [(number[u], number[v]) for u, v in topology.edges()]
    try:
        pairs = [(u, v) for u, v in topology]
    except (TypeError, ValueError):
        raise InputError("a topology is a name, a list of edges or a networkx graph") from None
    if not pairs or not all(isinstance(v, Integral) and int(v) >= 0 for e in pairs for v in e):
        raise InputError("an edge list needs pairs of core numbers, counted from 0")
    if any(u == v for u, v in pairs):
        raise InputError("the graph has an edge from a core to itself")
    edges = plain(0, [(int(u), int(v)) for u, v in pairs]).edges
    count = len({v for edge in edges for v in edge})
    if max(map(max, edges)) >= count:
        raise InputError(f"the graph's {count} cores must be numbered 0 to {count - 1}")
    if len(walk(count, edges)) < count - 1:
        raise InputError("the graph is not connected; join its parts by an edge")
    return edges


def fixed_order(spec: Spec) -> int | None:
    """The only order that fits this topology, or None if it is built for any order."""
    if not isinstance(spec, str):
        return 1 + max(map(max, spec))
    grid = _GRID.fullmatch(spec)
    return int(grid[1]) * int(grid[2]) if grid else None


@lru_cache(maxsize=64)
def build_topology(spec: Spec, order: int) -> Topology:
    """The graph of a parsed topology, for a tensor of this order."""
    needed = fixed_order(spec)
    if needed not in (None, order):
        raise InputError(f"the graph has {needed} cores, but the tensor has order {order}")
    if not isinstance(spec, str):
        return plain(order, spec)
    if spec in FREE:
        raise InputError(f"topology {spec!r} is not one graph")
    grid = _GRID.fullmatch(spec)
    return _grid(int(grid[1]), int(grid[2])) if grid else _BUILDERS[spec](order)


def graph(topology: Any, order: int) -> Topology:
    """The cores and bonds of a named topology, an edge list or a networkx graph."""
    return build_topology(parse_topology(topology), order)


def count_structures(topology: Any, order: int, max_rank: int) -> int:
    """How many structures a topology has at this order, with every rank from 1 to `max_rank`."""
    return graph(topology, order).count(max_rank)
