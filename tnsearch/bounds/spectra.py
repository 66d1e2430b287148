"""Singular values of the tensor's unfoldings, and the ranks that they call for."""

from itertools import combinations
from math import prod

import numpy as np

from tnsearch.fitting.svd import GRAM_FLOOR, GRAM_ROUNDING, lapack, tails
from tnsearch.fitting.targets.base import Check, Target
from tnsearch.network import Array, Groups

GAP_SEARCH_SHARE = 0.9
"""The share of a spectrum searched for a gap. Higher meets a square matrix's chance gaps."""


def bitmask(modes: tuple[int, ...]) -> int:
    """The number whose set bits are `modes`."""
    return sum(1 << mode for mode in modes)


class Spectra:
    """The spectra of a target's unfoldings, cached. No answer depends on what the cache holds.

    An unfolding is given as a `mask`, the `bitmask` of the modes on either of its sides.

    Args:
        target: The tensor.
        check: Called before each new spectrum.
        sampled: Whether to estimate from submatrices even where the target does not ask for that.
    """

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
            if self._sampled:
                matrix, self._entries[mask] = self._target.sampled_gram(modes)
            else:
                matrix = self._target.gram(modes)
            values = np.zeros(0)
            if matrix is not None:
                workspace = 32 * len(matrix)  # lets LAPACK use its blocked algorithm
                values = self._eigenvalues(matrix, compute_v=False, lwork=workspace)[0]
            self._energies[mask] = np.maximum(values[::-1], 0)
        return self._energies[mask]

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
            passing = np.flatnonzero(left <= max(tol, GRAM_FLOOR) ** 2 + GRAM_ROUNDING)
            if len(self._needs) > 200_000:  # bounds the memory
                self._needs.clear()
            self._needs[key] = max(1, int(passing[0]) if len(passing) else len(left))
        return self._needs[key]

    def gap_rank(self, mask: int, tol: float, ratio: float) -> int | None:
        """The rank at the widest spectral gap of the unfolding `mask` that leaves less than `tol`.

        None unless the squared singular values fall there by more than `ratio`.
        """
        energies, least = self.energies(mask) + 1e-16, self.need(mask, tol)  # finite ratios
        gaps = (energies[:-1] / energies[1:])[least - 1 : int(GAP_SEARCH_SHARE * len(energies))]
        return least + int(gaps.argmax()) if gaps.max(initial=0) > ratio else None

    def unevenness(self, mask: int) -> float:
        """The second moment of the unfolding's `energies`, over that of white noise of its shape.

        The largest is left out, since noise may have a mean.
        """
        rest = self.energies(mask)[1:]
        if not rest.any():
            return 1.0
        entries = self._entries.get(min(mask, self._all ^ mask), self._size)
        rows, columns = len(rest), entries / (len(rest) + 1) - 1
        return float(rest @ rest / rest.sum() ** 2 * (rows * columns + 2) / (rows + columns + 1))

    def deficient(self, masks: Array) -> bool:
        """Whether any of the unfoldings `masks` has less than full rank."""
        unique = np.unique(masks).tolist()
        return any(self.need(mask, 0.0) < len(self.energies(mask)) for mask in unique)

    def needs(self, masks: Array, tol: float, likely: bool, max_rows: float) -> Array:
        """`need` for an array of `masks`; 1, which bounds nothing, beyond `max_rows` rows."""
        if self._all < 4 * masks.size:  # a table of all masks is then quicker than sorting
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
        """The entanglement entropy across the unfolding in nats, or its maximum if too costly."""
        energies = self.energies(mask)
        if not len(energies):
            return float(np.log(self.rows(mask)))
        energies = energies[energies > 1e-15]  # the rest is rounding
        return float(-energies @ np.log(energies))

    def mutual_information(self, groups: Groups) -> Array:
        """I(i;j) = S(i) + S(j) - S(ij) between `groups` of modes, in nats: (groups, groups)."""
        masks = [bitmask(group) for group in groups]
        single = [self.entropy(mask) for mask in masks]
        information = np.zeros((len(masks), len(masks)))
        for i, j in combinations(range(len(masks)), 2):
            shared = single[i] + single[j] - self.entropy(masks[i] | masks[j])
            information[i, j] = information[j, i] = max(shared, 0.0)
        return information
