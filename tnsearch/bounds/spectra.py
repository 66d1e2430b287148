"""Singular values of the tensor's unfoldings, and the ranks that they call for."""

from itertools import combinations
from math import prod

import numpy as np

from tnsearch.fitting.svd import GRAM_FLOOR, lapack, tails
from tnsearch.fitting.targets.base import Check, Target
from tnsearch.network import Array, Groups


def bitmask(modes: tuple[int, ...]) -> int:
    return sum(1 << mode for mode in modes)


class Spectra:
    """A cache over sets of modes, given as bit masks. No answer depends on what it holds."""

    def __init__(self, target: Target, check: Check = lambda: None, sampled: bool = False) -> None:
        self._sampled = sampled or target.sampled
        self.shape, self._target, self._check = target.shape, target, check
        self._size = prod(target.shape)
        self._all = (1 << len(self.shape)) - 1
        self._rows: dict[int, int] = {}
        self._entries: dict[int, int] = {}  # of the samples
        self._energies: dict[int, Array] = {}
        self._needs: dict[tuple[int, float, bool], int] = {}
        self._eigenvalues = lapack("heev" if target.dtype.kind == "c" else "syev", target.dtype)

    def rows(self, mask: int) -> int:
        """The shorter side of the unfolding."""
        if mask not in self._rows:
            rows = prod([size for mode, size in enumerate(self.shape) if mask >> mode & 1])
            self._rows[mask] = min(rows, self._size // rows)
        return self._rows[mask]

    def energies(self, mask: int) -> Array:
        """Squared singular values, largest first. Empty if they would take too long.

        Those of a sampled target are estimates, from a submatrix scaled to norm 1.
        """
        mask = min(mask, self._all ^ mask)
        if mask not in self._energies:
            self._check()
            modes = [m for m in range(len(self.shape)) if mask >> m & 1]
            if prod([self.shape[m] for m in modes]) > self.rows(mask):
                modes = [m for m in range(len(self.shape)) if m not in modes]
            matrix, values = self._gram(mask, modes), np.zeros(0)
            if matrix is not None:
                values = self._eigenvalues(matrix, compute_v=False, lwork=32 * len(matrix))[0]
            self._energies[mask] = np.maximum(values[::-1], 0)
        return self._energies[mask]

    def _gram(self, mask: int, modes: list[int]) -> Array | None:
        if not self._sampled:
            return self._target.gram(modes)
        matrix, self._entries[mask] = self._target.sampled_gram(modes)
        return matrix

    def need(self, mask: int, tol: float, likely: bool = False) -> int:
        """The least capacity with which a cut between these modes and the rest can reach `tol`.

        With `likely`, an estimate in place of the bound. A rank-c approximation of an m by n
        matrix leaves (m - c)(n - c) / mn of its noise, where a network leaves nearly all of it.
        """
        key = min(mask, self._all ^ mask), tol, likely
        if key not in self._needs:
            left = tails(self.energies(mask))[:-1]
            if likely and len(left):
                kept = np.arange(len(left)) / len(left)
                entries = max(self._entries.get(key[0], self._size), len(left) ** 2)
                left = left / ((1 - kept) * (1 - kept * len(left) ** 2 / entries))
                left += self._target.least_error**2
            passing = np.flatnonzero(left <= max(tol, GRAM_FLOOR) ** 2 + 1e-13)
            if len(self._needs) > 200_000:
                self._needs.clear()
            self._needs[key] = max(1, int(passing[0]) if len(passing) else len(left))
        return self._needs[key]

    def cliff(self, mask: int, tol: float, fall: float) -> int | None:
        """The rank after which the energies fall by this factor at once, leaving less than `tol`.

        The last tenth is passed over: there a square matrix's values fall steeply by chance.
        """
        energies, least = self.energies(mask) + 1e-16, self.need(mask, tol)
        falls = (energies[:-1] / energies[1:])[least - 1 : int(0.9 * len(energies))]
        return least + int(falls.argmax()) if falls.max(initial=0) > fall else None

    def deficient(self, masks: Array) -> bool:
        """Whether any of these unfoldings has less than full rank."""
        unique = np.unique(masks).tolist()
        return any(self.need(mask, 0.0) < len(self.energies(mask)) for mask in unique)

    def needs(self, masks: Array, tol: float, likely: bool, max_rows: float) -> Array:
        """`need` for an array of masks; 1, which says nothing, where the unfolding is too large."""
        if self._all < 4 * masks.size:  # a table over all masks is quicker than sorting
            present = np.bincount(masks.reshape(-1)) > 0
            unique, inverse = np.flatnonzero(present), (present.cumsum() - 1)[masks]
        else:
            unique, inverse = np.unique(masks, return_inverse=True)
        values = [
            self.need(mask, tol, likely) if self.rows(mask) <= max_rows else 1
            for mask in unique.tolist()
        ]
        return np.asarray(np.array(values, float)[inverse]).reshape(masks.shape)

    def entropy(self, mask: int) -> float:
        energies = self.energies(mask)
        if not len(energies):
            return float(np.log(self.rows(mask)))
        energies = energies[energies > 1e-15]
        return float(-energies @ np.log(energies))

    def mutual_information(self, groups: Groups) -> Array:
        """I(i;j) = S(i) + S(j) - S(ij) between groups of modes, in nats."""
        masks = [bitmask(group) for group in groups]
        single = [self.entropy(mask) for mask in masks]
        information = np.zeros((len(masks), len(masks)))
        for i, j in combinations(range(len(masks)), 2):
            shared = single[i] + single[j] - self.entropy(masks[i] | masks[j])
            information[i, j] = information[j, i] = max(shared, 0.0)
        return information
