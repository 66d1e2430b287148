"""The likelihood as a function of one block of a state, and its maximisation."""

from itertools import pairwise

import numpy as np

from tnsearch.models.born.mps import TINY
from tnsearch.network import Array

_MULTIPLES = np.array([0.3, 1, 2, 5, 20])
"""The multiples of Newton's step that are tried. Long ones can change an amplitude's sign."""


class Block:
    """Amplitudes `left[n] @ block[keys[n]] @ right[n]`, where all other cores are isometries.

    The norm of the state is then the block's own, and the loss is
    `log |block|^2 - sum(weights * log(amplitudes^2))`.
    """

    def __init__(self, left: Array, keys: Array, right: Array, weights: Array) -> None:
        order = np.argsort(keys.astype(np.uint16), kind="stable")
        self._left, self._right = left.take(order, 0), right.take(order, 0)
        self._weights = weights[order]
        ends = enumerate(pairwise([0, *np.bincount(keys).cumsum().tolist()]))
        self._parts = [(key, slice(a, b)) for key, (a, b) in ends if b > a]
        self._scratch = np.empty_like(self._right)

    def amplitudes(self, block: Array) -> Array:
        """Each sample's amplitude, for a block of shape (keys, left rank, right rank)."""
        for key, part in self._parts:
            np.dot(self._left[part], block[key], out=self._scratch[part])
        return np.asarray(np.einsum("ij,ij->i", self._scratch, self._right))

    def slope(self, block: Array, amplitudes: Array) -> Array:
        """Minus half the gradient of the loss."""
        np.multiply(self._right, (self._weights / amplitudes)[:, None], out=self._scratch)
        slope: Array = block / -_dot(block, block)
        for key, part in self._parts:
            slope[key] += self._left[part].T @ self._scratch[part]
        return slope

    def descend(self, block: Array, steps: int) -> tuple[Array, float, float]:
        """Polak-Ribière conjugate gradients. Returns the unit block and the loss before and after.

        Amplitudes are linear in the block, so the line search needs no further contraction.
        """
        weights, norm = self._weights, _dot(block, block)
        amplitudes = self.amplitudes(block)
        amplitudes[abs(amplitudes) < 1e-30] = 1e-30  # the gradient divides by them
        before = loss = np.log(norm) - weights @ np.log(amplitudes**2)
        direction = last = None
        for _ in range(steps):
            slope = self.slope(block, amplitudes)
            if (square := _dot(slope, slope)) < 1e-14:  # converged
                break
            if direction is None or last is None:
                direction = slope
            else:
                beta = (square - _dot(slope, last)) / _dot(last, last)
                direction = slope + max(beta, 0) * direction
            last, change = slope, self.amplitudes(direction)
            length = _dot(direction, direction)
            curvature = weights @ (change / amplitudes) ** 2 + length / norm
            sizes = _MULTIPLES * (_dot(slope, direction) / curvature)
            norms = norm + sizes * (2 * _dot(block, direction) + sizes * length)
            trials = amplitudes + sizes[:, None] * change
            losses = np.log(norms) - np.log(trials * trials + TINY) @ weights
            best = losses.argmin()
            if not losses[best] < loss or not trials[best].all():
                break
            block = block + sizes[best] * direction
            amplitudes, norm, loss = trials[best], norms[best], losses[best]
        return block / np.sqrt(norm), float(before), float(loss)


def _dot(a: Array, b: Array) -> float:
    return float(np.vdot(a, b))
