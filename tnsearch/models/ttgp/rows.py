"""A network of any graph, contracted with one vector for each mode, for many rows at once."""

from collections.abc import Sequence
from itertools import combinations
from math import prod
from typing import NamedTuple

import numpy as np

from tnsearch.network import Array, Network, Structure, entries
from tnsearch.network.entries import Stack
from tnsearch.network.pairing import Halves, reduce_tree

BLOCK = 1 << 20
"""Entries of the largest array for one block of rows. More saves calls, and takes memory."""
MIN_BLOCK_ROWS = 256
"""The fewest rows of a block. More keeps products efficient on wide networks, for memory."""


def join(a: Stack, b: Stack) -> Stack:
    """`entries.join`, with a stack that all rows share put second, where it takes one product."""
    return entries.join(b, a) if len(a.array) < len(b.array) else entries.join(a, b)


def outer(factors: Sequence[Array]) -> Array:
    """The Kronecker product, row by row, of `factors`, each (rows, size)."""
    out, *others = factors or [np.ones((1, 1))]
    for factor in others:
        out = np.einsum("ni,nj->nij", out, factor).reshape(len(factor), -1)
    return out


def live_bonds(structure: Structure, core: int) -> tuple[int, ...]:
    """The bonds of rank above 1 at one `core` of `structure`."""
    return tuple(bond for bond in structure.bonds[core] if structure.ranks[bond] > 1)


def leaf(structure: Structure, core: int, array: Array, features: Sequence[Array]) -> Stack:
    """`array`, a `core` of `structure`, contracted with each row's `features` of its modes."""
    vectors = outer([features[mode] for mode in structure.modes[core]])
    bonds = live_bonds(structure, core)
    out = vectors @ array.reshape(vectors.shape[1], -1)
    return Stack(out.reshape(len(out), *[structure.ranks[bond] for bond in bonds]), bonds)


class Schedule(NamedTuple):
    """A binary tree over the cores.

    Attributes:
        halves: The tree.
        cut: The most entries that a node has for one row.
        width: The same, or the size of the largest core if that is more.
    """

    halves: Halves
    cut: int
    width: int


def schedule(structure: Structure) -> Schedule:
    """Join the cheapest bonded pair of `structure` first: in a tree, from the leaves inwards."""

    def size(bonds: set[int]) -> int:
        return prod(structure.ranks[bond] for bond in bonds)

    def cost(pair: tuple[int, int]) -> tuple[bool, int]:
        a, b = tops[pair[0]], tops[pair[1]]
        return a.isdisjoint(b), size(a | b)

    count = len(structure.modes)
    tops = {1 << core: set(live_bonds(structure, core)) for core in range(count)}
    halves: Halves = {}
    cut = max(map(size, tops.values()))
    while len(tops) > 1:
        a, b = min(combinations(tops, 2), key=cost)
        tops[a | b], halves[a | b] = tops.pop(a) ^ tops.pop(b), (a, b)
        cut = max(cut, size(tops[a | b]))
    return Schedule(halves, cut, max(cut, *map(prod, structure.core_shapes)))


def blocks(rows: int, width: int) -> list[slice]:
    """Slices that cover `rows` rows, each small enough at `width` entries for a row."""
    step = max(MIN_BLOCK_ROWS, BLOCK // width)
    return [slice(start, start + step) for start in range(0, rows, step)]


def evaluate(network: Network, features: Sequence[Array]) -> Array:
    """The product of `network` with each row's vectors, (rows,). `features[m]` is (rows, size)."""
    structure = network.structure
    plan = schedule(structure)
    values = np.empty(len(features[0]))
    for block in blocks(len(values), plan.width):
        some = [feature[block] for feature in features]
        leaves = (leaf(structure, v, core, some) for v, core in enumerate(network.cores))
        values[block] = reduce_tree(plan.halves, leaves, join).array
    return values
