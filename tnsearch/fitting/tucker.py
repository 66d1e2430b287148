"""Tucker compression of a tensor's long modes, one by one (Vannieuwenhoven et al., 2012)."""

from math import inf, prod
from typing import NamedTuple, Protocol

import numpy as np

from tnsearch.backend.device import device_of, host, norm
from tnsearch.backend.slabs import LARGE
from tnsearch.fitting import tuning
from tnsearch.fitting.gauge import along
from tnsearch.fitting.svd import GRAM_ROUNDING, gram, in_double, tails
from tnsearch.fitting.tree import Cutter
from tnsearch.network import Array


class Tucker(NamedTuple):
    """A compressed tensor.

    Attributes:
        core: The coefficients, with the axes of the tensor.
        bases: For each compressed mode, an orthonormal basis: (size, rank).
        lost: The squared relative error.
    """

    core: Array
    bases: dict[int, Array]
    lost: float


class CountingCutter(Cutter, Protocol):
    """A cutter that adds up the squared relative error of its cuts in `lost`."""

    lost: float


class GramCutter:
    """Cuts single modes of `data`, of norm 1, so that `cuts` cuts share the error `tol` evenly."""

    def __init__(self, data: Array, tol: float, cuts: int) -> None:
        self._energy, self._share, self.lost = norm(data) ** 2, tol**2 / max(1, cuts), 0.0

    def __call__(self, data: Array, axes: list[int], cap: int) -> tuple[Array, Array] | None:
        energies, basis = np.linalg.eigh(gram(data, axes))
        rank = max(1, int(np.count_nonzero(tails(energies[::-1]) > self._share)))
        if rank >= tuning.TUCKER_MODE_RATIO * cap:
            return None
        basis = np.ascontiguousarray(basis[:, : -rank - 1 : -1])
        core = along(data, axes[0], basis.conj().T)
        self.lost = max(self._energy - norm(core) ** 2, 0.0) + GRAM_ROUNDING
        return basis, np.moveaxis(core, axes[0], 0)


def long_modes(shape: tuple[int, ...], longest: float = inf) -> list[int]:
    """The modes of `shape` that are worth compressing, and no longer than `longest`."""
    return [mode for mode, size in enumerate(shape) if tuning.TUCKER_MIN_MODE <= size <= longest]


def tucker(
    data: Array, scale: float, modes: list[int], cut: CountingCutter, limit: float
) -> Tucker | None:
    """Compress `data` / `scale`, which has norm 1 and may be on any device.

    Args:
        modes: The modes to try, in order.
        cut: Truncates each mode's unfolding.
        limit: A mode is left whole if cutting it would take the error above this.

    Returns:
        The compression, in NumPy; or None if it would save little.
    """
    core, bases = data, {}
    for mode in modes:
        before = cut.lost
        factors = cut(core, [mode], data.shape[mode])
        if cut.lost > limit**2 or (factors and factors[0].shape[1] == data.shape[mode]):
            cut.lost = before  # the mode has no low rank
        elif factors:
            bases[mode] = in_double(factors[0])
            core = device_of(data).xp.moveaxis(factors[1], 0, mode)
    if not bases or prod(core.shape) >= tuning.TUCKER_CORE_RATIO * prod(data.shape):
        return None
    core /= scale
    core = host(core)
    return Tucker(core if core.size >= LARGE else in_double(core), bases, cut.lost)
