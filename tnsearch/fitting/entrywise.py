"""Alternating least squares on scattered entries: each slice of a core has its own equations."""

from itertools import pairwise
from math import isqrt, prod
from typing import Any

import numpy as np

from tnsearch.backend.cost import CALL, COPY, FLOP
from tnsearch.fitting import tuning
from tnsearch.network import Array, Network, Structure
from tnsearch.network.entries import Stack, bond_pairing, capacity, join
from tnsearch.network.pairing import bottom_up, sweep_tree

SMALL_PRODUCT = 4e-8
"""Nominal seconds for each matrix of a stacked product, beside its arithmetic."""
_COPIES, _PRODUCTS = 5, 4
"""For one entry in a sweep: copies of each node's tensor, and stacked products for each core."""
_SLICE_CALLS, _CORE_CALLS = 5, 80
"""Calls for the normal equations of each slice, and of each core."""


class EntrywiseAls:
    """Every entry's bonds are contracted along one binary tree, up once and down once a sweep.

    Args:
        structure: The structure to fit.
        entries: How many entries are fitted or estimated.
        dtype: The type to compute in.

    Attributes:
        work, peak: Nominal seconds for a sweep, and the array entries that it holds.
    """

    def __init__(self, structure: Structure, entries: int, dtype: np.dtype[Any]) -> None:
        self._structure, self._halves = structure, bond_pairing(structure)
        count = len(structure.modes)
        self._root = (1 << count) - 1
        self._slices = [prod(structure.shape[m] for m in modes) for modes in structure.modes]
        cut = {n: capacity(structure, n) for n in bottom_up(self._halves)}
        widths = [cut[1 << v] for v in range(count)]
        joins = sum(isqrt(cut[n] * cut[a] * cut[b]) for n, (a, b) in self._halves.items())
        each = (3 * joins + sum(w * w for w in widths)) * FLOP * dtype.itemsize / 8
        each += _COPIES * sum(cut.values()) * COPY + _PRODUCTS * count * SMALL_PRODUCT
        pairs = list(zip(self._slices, widths, strict=True))
        solves = sum(n * (_SLICE_CALLS * CALL + w**3 * FLOP) + _CORE_CALLS * CALL for n, w in pairs)
        self.work = entries * each + solves
        self.peak = max(entries * sum(cut.values()) // 2, *[n * w * w for n, w in pairs])

    def load(self, network: Network, coordinates: Array, values: Array) -> None:
        """Start from `network`, to fit `values` at the first of `coordinates`, (order, entries)."""
        structure, self._values = self._structure, values
        self._cores = [c.reshape(n, -1) for c, n in zip(network.cores, self._slices, strict=True)]
        self._slice_of, self._rows = [], []
        for modes, count in zip(structure.modes, self._slices, strict=True):
            index = np.zeros(coordinates.shape[1], np.intp)
            for mode in modes:
                index = index * structure.shape[mode] + coordinates[mode]
            rows = np.argsort(index[: len(values)], kind="stable")
            self._slice_of.append(index)
            self._rows.append((rows, np.searchsorted(index[rows], np.arange(count + 1)).tolist()))
        self._inside: dict[int, Stack] = {}
        for node in bottom_up(self._halves):
            self._contract_inside(node)

    def sweep(self, relax: float, ridge: float) -> Array:
        """Update every core once, as `Sweeper.sweep` does. Returns the estimates, (entries,)."""
        sweep_tree(
            self._halves,
            Stack(np.ones(1, self._values.dtype), ()),
            lambda outside, node: join(outside, self._inside[node]),
            lambda outside, leaf: self._update(leaf.bit_length() - 1, outside, relax, ridge),
            self._contract_inside,
        )
        return self._inside[self._root].array

    def network(self) -> Network:
        """The current cores."""
        pairs = zip(self._cores, self._structure.core_shapes, strict=True)
        return Network(self._structure, tuple(core.reshape(shape) for core, shape in pairs))

    def _contract_inside(self, node: int) -> None:
        if node in self._halves:
            self._inside[node] = join(*[self._inside[half] for half in self._halves[node]])
        else:
            v, structure = node.bit_length() - 1, self._structure
            shape = [structure.ranks[bond] for bond in structure.bonds[v]]
            stack = self._cores[v].take(self._slice_of[v], axis=0).reshape(-1, *shape)
            self._inside[node] = Stack(stack, structure.bonds[v])

    def _update(self, v: int, outside: Stack, relax: float, ridge: float) -> None:
        (rows, ends), old = self._rows[v], self._cores[v]
        design = outside.grouped(self._structure.bonds[v]).take(rows, axis=0, mode="clip")
        adjoint = design.conj().T if design.dtype.kind == "c" else design.T
        values = self._values[rows]
        grams = np.stack([adjoint[:, a:b] @ design[a:b] for a, b in pairwise(ends)])
        wanted = np.stack([adjoint[:, a:b] @ values[a:b] for a, b in pairwise(ends)])
        limits = np.finfo(design.dtype)
        diagonals = grams.reshape(len(old), -1)[:, :: old.shape[1] + 1]
        diagonals += (ridge + tuning.DAMPING_EPS * limits.eps) * diagonals.real.mean() + limits.tiny
        self._cores[v] = old + relax * (np.linalg.solve(grams, wanted[..., None])[..., 0] - old)
