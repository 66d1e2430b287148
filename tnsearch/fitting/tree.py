"""A tensor decomposed along the bonds of a tree, by truncated SVDs from the leaves inwards."""

from collections.abc import Callable
from math import prod
from typing import Protocol

import numpy as np

from tnsearch.backend.device import device_of, host, permuter
from tnsearch.fitting.svd import arrange, split, unfold
from tnsearch.network import Array, Edge, Network, Structure
from tnsearch.network.topology import walk


class Cutter(Protocol):
    """Truncates one unfolding of a tensor."""

    def __call__(self, data: Array, axes: list[int], cap: int, /) -> tuple[Array, Array] | None:
        """Factor the unfolding of `data` with `axes` as rows, at a rank of at most `cap`.

        Returns:
            An orthonormal basis, (rows, rank), and the coefficients in it, which reshape to
            (rank, *other axes); or None if the unfolding is best left whole.
        """


def even_cutter(structure: Structure, tol: float) -> Cutter:
    """Exact SVDs, among which the bonds of `structure` share the error `tol` evenly."""
    each = tol / max(1, len(structure.modes) - 1) ** 0.5
    return lambda data, axes, cap: split(unfold(data, axes), cap, each)


def tree_svd(data: Array, structure: Structure, cut: Cutter, check: Callable[[], None]) -> Network:
    """The network that truncated SVDs make of `data`, a tensor on any device.

    Args:
        structure: A structure without loops, whose ranks are caps.
        cut: Truncates each bond.
        check: Called before each cut.
    """
    order, count = structure.order, len(structure.modes)
    root = max(range(count), key=lambda v: (len(structure.bonds[v]), v))
    bond_of = {edge: k for k, edge in enumerate(structure.edges)}
    ranks = [1] * len(structure.edges)
    labels = list(range(order))  # a bond that was left whole has several axes
    found: dict[int, tuple[Array, list[int]]] = {}

    def held(core: int) -> tuple[list[int], list[int], list[int]]:
        """The labels that a core takes, their sizes, and their axes."""
        names = [name for name in dict.fromkeys(labels) if name in structure.labels[core]]
        groups = [[a for a, label in enumerate(labels) if label == name] for name in names]
        sizes = [prod(data.shape[a] for a in group) for group in groups]
        return names, sizes, [axis for group in groups for axis in group]

    for parent, child in reversed(_steps(structure, root)):
        check()
        bond = bond_of.get((min(parent, child), max(parent, child)))
        mine, sizes, axes = held(child)
        others = [axis for axis in range(data.ndim) if axis not in axes]
        factors = cut(data, axes, 1 if bond is None else structure.ranks[bond])
        core = np.eye(prod(sizes)) if factors is None else factors[0]
        new = [core.shape[1]] if core.shape[1] > 1 else []
        name = [order + bond] if new and bond is not None else []
        if bond is not None:
            ranks[bond] = core.shape[1]
        found[child] = core.reshape(sizes + new), mine + name
        if factors is None:
            data = permuter(device_of(data))(data, (*axes, *others))
            labels = name * len(axes) + [labels[a] for a in others]
        else:
            data = factors[1].reshape(new + [data.shape[a] for a in others])
            labels = name + [labels[a] for a in others]
    mine, sizes, axes = held(root)
    found[root] = unfold(host(data), axes).reshape(sizes), mine
    structure = structure.with_ranks(ranks)
    return Network(structure, tuple(arrange(*found[v], structure, v) for v in range(count)))


def _steps(structure: Structure, root: int) -> list[Edge]:
    """(parent, child) pairs from the root outwards."""
    count = len(structure.modes)
    tree = [edge for edge, rank in zip(structure.edges, structure.ranks, strict=True) if rank > 1]
    steps = walk(count, tree, root)
    reached = {root, *[child for _, child in steps]}
    for start in range(count):  # a part that no bond reaches hangs from the root by rank 1
        if start not in reached:
            part = [(root, start), *walk(count, tree, start)]
            steps += part
            reached.update(child for _, child in part)
    return steps
