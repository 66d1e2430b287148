"""Tucker compression of a tensor's long modes, one after another (Vannieuwenhoven et al., 2012).

Both functions return the core, the basis of each mode that was compressed, and the squared error;
or None if that saves little.
"""

from math import prod

import numpy as np

from tnsearch.backend.device import device_of, host, norm
from tnsearch.backend.slabs import LARGE
from tnsearch.fitting.gauge import along
from tnsearch.fitting.randomized_svd import StreamedCutter
from tnsearch.fitting.svd import gram, in_double, tails
from tnsearch.network import Array

LONG = range(16, 4097)
"""The sizes of mode that are worth compressing, and cheap to."""

Tucker = tuple[Array, dict[int, Array], float]


def whole_modes(data: Array, tol: float) -> Tucker | None:
    """For a tensor of norm 1 that may be copied."""
    core, bases = data, {}
    long = [m for m, size in enumerate(data.shape) if size in LONG]
    for mode in long:
        energies, basis = np.linalg.eigh(gram(core, [mode]))
        rank = max(1, int(np.count_nonzero(tails(energies[::-1]) > tol**2 / len(long))))
        if rank < 0.9 * len(basis):
            bases[mode] = np.ascontiguousarray(basis[:, : -rank - 1 : -1])
            core = along(core, mode, bases[mode].conj().T)
    if core.size >= 0.7 * data.size:
        return None
    return core, bases, max(norm(data) ** 2 - norm(core) ** 2, 0.0) + 1e-13


def streamed_modes(data: Array, scale: float, tol: float) -> Tucker | None:
    """For a large tensor of norm `scale`, on any device. Noise may triple the error `tol`."""
    core, bases = data, {}
    long = [m for m, size in enumerate(data.shape) if size >= LONG.start]
    cut = StreamedCutter(scale, tol, 3 * tol, len(long), lambda: None)
    for mode in long:
        before = cut.lost
        factors = cut(core, [mode], data.shape[mode])
        if cut.lost > (3 * tol) ** 2 or (factors and factors[0].shape[1] == data.shape[mode]):
            cut.lost = before  # the mode has no low rank
        elif factors:
            bases[mode] = in_double(factors[0])
            core = device_of(data).xp.moveaxis(factors[1], 0, mode)
    if prod(core.shape) >= 0.7 * prod(data.shape):
        return None
    core /= scale
    return host(core) if prod(core.shape) >= LARGE else in_double(host(core)), bases, cut.lost
