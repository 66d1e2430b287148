"""A network's values at given coordinates, one entry at a time."""

from collections.abc import Sequence
from dataclasses import replace
from math import prod

import numpy as np

from tnsearch.backend.device import Array
from tnsearch.network.network import Network
from tnsearch.network.pairing import pairing
from tnsearch.network.structure import Structure

_WORKSPACE = 1 << 22  # entries that the intermediates of one batch may hold

Stack = tuple[Array, list[int]]
"""An array whose axis 0 counts entries (or has size 1), and the bond of each other axis."""


def bond_pairing(structure: Structure) -> dict[int, tuple[int, int]]:
    """The pairing for contracting the bonds of one entry."""
    return pairing(replace(structure, shape=(1,) * structure.order))


def capacity(structure: Structure, cores: int) -> int:
    """The product of the ranks of the bonds that leave a set of cores, given as a bit mask."""
    bonds = zip(structure.edges, structure.ranks, strict=True)
    return prod(rank for (u, v), rank in bonds if (cores >> u ^ cores >> v) & 1)


def values_at(network: Network, located: Sequence[Array] | Array) -> Array:
    """The values at coordinates, one row per mode, in batches of stacked matrix products."""
    structure = network.structure
    halves = bond_pairing(structure)
    nodes = {*halves, *[1 << v for v in range(len(network.cores))]}
    step = max(1, _WORKSPACE // sum(capacity(structure, cores) for cores in nodes))
    batches = []
    for start in range(0, len(located[0]), step):
        terms = {}
        for v, modes in enumerate(structure.modes):
            where = tuple(located[mode][start : start + step] for mode in modes)
            terms[1 << v] = network.cores[v][where or None], list(structure.bonds[v])
        for cores, (a, b) in sorted(halves.items()):
            terms[cores] = join(terms.pop(a), terms.pop(b))
        batches.append(terms[max(terms)][0])
    return np.concatenate(batches)


def join(one: Stack, other: Stack) -> Stack:
    """Contract two stacks over their shared bonds."""
    (a, left), (b, right) = one, other
    shared = [bond for bond in left if bond in right]
    rows = [bond for bond in left if bond not in shared]
    columns = [bond for bond in right if bond not in shared]
    a = a.transpose(0, *[1 + left.index(bond) for bond in rows + shared])
    b = b.transpose(0, *[1 + right.index(bond) for bond in shared + columns])
    inner = prod(b.shape[1 : 1 + len(shared)])
    first, second = a.reshape(len(a), -1, inner), b.reshape(len(b), inner, -1)
    if inner == 1:
        out = first * second
    elif len(second) == 1:
        out = first.reshape(-1, inner) @ second[0]
    else:
        out = first @ second
    return out.reshape(-1, *a.shape[1 : 1 + len(rows)], *b.shape[1 + len(shared) :]), rows + columns
