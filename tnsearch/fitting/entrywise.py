"""Alternating least squares on scattered entries: each slice of a core has its own equations."""

from itertools import pairwise
from math import isqrt, prod
from typing import Any

import numpy as np

from tnsearch.backend.cost import CALL, COPY, FLOP
from tnsearch.network import Array, Network, Structure
from tnsearch.network.entries import Stack, bond_pairing, capacity, join

SMALL_PRODUCT = 4e-8
"""Nominal seconds for each matrix of a stacked product, beside its arithmetic."""


class EntrywiseAls:
    """Every entry's bonds are contracted along one binary tree, up once and down once a sweep.

    Attributes:
        work, peak: Nominal seconds for a sweep, and the entries that it holds.
    """

    def __init__(self, structure: Structure, entries: int, dtype: np.dtype[Any]) -> None:
        self._structure, self._halves = structure, bond_pairing(structure)
        count = len(structure.modes)
        self._root = (1 << count) - 1
        self._slices = [prod(structure.shape[m] for m in modes) for modes in structure.modes]
        cut = {n: capacity(structure, n) for n in {*self._halves, *[1 << v for v in range(count)]}}
        widths = [cut[1 << v] for v in range(count)]
        joins = sum(isqrt(cut[n] * cut[a] * cut[b]) for n, (a, b) in self._halves.items())
        each = (3 * joins + sum(w * w for w in widths)) * FLOP * dtype.itemsize / 8
        each += 5 * sum(cut.values()) * COPY + 4 * count * SMALL_PRODUCT
        pairs = list(zip(self._slices, widths, strict=True))
        solves = sum(n * (5 * CALL + w**3 * FLOP) + 80 * CALL for n, w in pairs)
        self.work = entries * each + solves
        self.peak = max(entries * sum(cut.values()) // 2, *[n * w * w for n, w in pairs])

    def load(self, network: Network, coordinates: Array, values: Array) -> None:
        """Take the cores to start from. Coordinates beyond `values` are only estimated."""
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
        self._up: dict[int, Stack] = {}
        for node in sorted({*self._halves, *[1 << v for v in range(len(self._cores))]}):
            self._raise(node)

    def sweep(self, relax: float, ridge: float) -> Array:
        """Update every core once. Returns the estimate of each entry."""
        self._descend(self._root, (np.ones(1, self._values.dtype), []), relax, ridge)
        return self._up[self._root][0]

    def network(self) -> Network:
        pairs = zip(self._cores, self._structure.core_shapes, strict=True)
        return Network(self._structure, tuple(core.reshape(shape) for core, shape in pairs))

    def _raise(self, node: int) -> None:
        if node in self._halves:
            self._up[node] = join(*[self._up[half] for half in self._halves[node]])
        else:
            v, structure = node.bit_length() - 1, self._structure
            shape = [structure.ranks[bond] for bond in structure.bonds[v]]
            stack = self._cores[v].take(self._slice_of[v], axis=0).reshape(-1, *shape)
            self._up[node] = stack, list(structure.bonds[v])

    def _descend(self, node: int, rest: Stack, relax: float, ridge: float) -> None:
        if node in self._halves:
            for near, far in (self._halves[node], self._halves[node][::-1]):
                self._descend(near, join(rest, self._up[far]), relax, ridge)
        else:
            self._update(node.bit_length() - 1, rest, relax, ridge)
        self._raise(node)

    def _update(self, v: int, rest: Stack, relax: float, ridge: float) -> None:
        (array, bonds), (rows, ends), old = rest, self._rows[v], self._cores[v]
        array = array.transpose(0, *[1 + bonds.index(bond) for bond in self._structure.bonds[v]])
        design = array.reshape(len(array), -1).take(rows, axis=0, mode="clip")
        adjoint = design.conj().T if design.dtype.kind == "c" else design.T
        values = self._values[rows]
        grams = np.stack([adjoint[:, a:b] @ design[a:b] for a, b in pairwise(ends)])
        wanted = np.stack([adjoint[:, a:b] @ values[a:b] for a, b in pairwise(ends)])
        limits, diagonals = (
            np.finfo(design.dtype),
            grams.reshape(len(old), -1)[:, :: old.shape[1] + 1],
        )
        diagonals += (ridge + 30 * limits.eps) * diagonals.real.mean() + limits.tiny
        self._cores[v] = old + relax * (np.linalg.solve(grams, wanted[..., None])[..., 0] - old)
