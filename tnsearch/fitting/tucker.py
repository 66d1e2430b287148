"""Tucker compression of a tensor's long modes, one by one (Vannieuwenhoven et al., 2012)."""

from dataclasses import replace
from math import inf, prod
from typing import NamedTuple, Protocol

import numpy as np

from tnsearch.backend.device import adjoint, device_of, host, norm
from tnsearch.backend.slabs import LARGE
from tnsearch.fitting import tuning
from tnsearch.fitting.svd import GRAM_ROUNDING, in_double, tails, unfold
from tnsearch.fitting.tree import Cutter
from tnsearch.network import Array, Groups, Network

Bases = dict[tuple[int, ...], Array]
"""For each compressed set of modes, an orthonormal basis: (size, rank)."""


class Tucker(NamedTuple):
    """A compressed tensor.

    Attributes:
        core: The coefficients, with the axes of the tensor.
        bases: The basis of each compressed set of modes.
        lost: The squared relative error.
    """

    core: Array
    bases: Bases
    lost: float


class CountingCutter(Cutter, Protocol):
    """A cutter that adds up the squared relative error of its cuts in `lost`."""

    lost: float


class GramCutter:
    """Cuts `data`, of norm about 1, so that `cuts` cuts share the error `tol`."""

    def __init__(self, data: Array, tol: float, cuts: int) -> None:
        self._energy, self._allowed, self._cuts, self.lost = norm(data) ** 2, tol**2, cuts, 0.0

    def __call__(self, data: Array, axes: list[int], cap: int) -> tuple[Array, Array] | None:
        share, self._cuts = (self._allowed - self.lost) / self._cuts, self._cuts - 1
        matrix = unfold(data, axes)
        energies, basis = np.linalg.eigh(matrix @ adjoint(matrix))
        rank = max(1, int(np.count_nonzero(tails(energies[::-1]) > share)))
        if rank >= tuning.TUCKER_MODE_RATIO * cap:
            return None
        basis = np.ascontiguousarray(basis[:, : -rank - 1 : -1])
        core = adjoint(basis) @ matrix
        self.lost = max(self._energy - norm(core) ** 2, 0.0) + GRAM_ROUNDING
        return basis, core.reshape(rank, *[n for a, n in enumerate(data.shape) if a not in axes])


def compressible(shape: tuple[int, ...], cores: Groups, longest: float = inf) -> Groups:
    """The sets of modes to compress for a network with these `cores`, none longer than `longest`.

    A long mode stands alone, so that many structures share a compression. The short modes of a
    core, such as the digits of an axis, are compressed together.
    """
    least = tuning.TUCKER_MIN_MODE
    groups: list[tuple[int, ...]] = [(mode,) for mode, size in enumerate(shape) if size >= least]
    groups += [tuple(sorted(mode for mode in modes if shape[mode] < least)) for modes in cores]
    return tuple(sorted(g for g in groups if least <= prod(shape[m] for m in g) <= longest))


def tucker(
    data: Array, scale: float, groups: Groups, cut: CountingCutter, limit: float
) -> Tucker | None:
    """Compress `data` / `scale`, which has norm 1 and may be on any device.

    Args:
        groups: The sets of modes to try, in order. The first mode of each takes its rank, and the
            others are left with size 1.
        cut: Truncates each set's unfolding.
        limit: A set is left whole if cutting it would take the error above this.

    Returns:
        The compression, in NumPy; or None if it would save little.
    """
    core, bases = data, {}
    for group in groups:
        before, rows = cut.lost, prod(data.shape[mode] for mode in group)
        factors = cut(core, list(group), rows)
        if cut.lost > limit**2 or (factors and factors[0].shape[1] == rows):
            cut.lost = before  # the set has no low rank
        elif factors:
            bases[group] = in_double(factors[0])
            rank, *others = factors[1].shape
            core = factors[1].reshape(rank, *[1] * (len(group) - 1), *others)
            core = device_of(data).xp.moveaxis(core, tuple(range(len(group))), group)
    if not bases or prod(core.shape) >= tuning.TUCKER_CORE_RATIO * prod(data.shape):
        return None
    core /= scale
    core = host(core)
    return Tucker(core if core.size >= LARGE else in_double(core), bases, cut.lost)


def without_padding(data: Array, observed: Array, groups: Groups) -> tuple[Array, Array, Groups]:
    """The data, its mask and those `groups` that padding does not keep from being compressed.

    Padding that fills whole slices of a set becomes zeros, which its basis then fits at no cost.
    The mask keeps the rest of the padding, and has size 1 along the sets that are returned.
    """
    kept = []
    for group in groups:
        others = tuple(mode for mode in range(data.ndim) if mode not in group)
        slices, rest = observed.any(others, keepdims=True), observed.any(group, keepdims=True)
        if slices.sum() * rest.sum() == observed.sum():
            data, observed = data if slices.all() else data * slices, np.asarray(rest)
            kept.append(group)
    return data, observed, tuple(kept)


def rebased(network: Network, matrices: Bases, shape: tuple[int, ...]) -> Network:
    """`network` with a matrix applied to each such set of modes, as one of this `shape`."""
    structure, cores = network.structure, list(network.cores)
    for v, modes in enumerate(structure.modes):
        for group, matrix in matrices.items():
            if group[0] in modes:
                axes, front = [modes.index(mode) for mode in group], range(len(group))
                core = np.moveaxis(cores[v], axes, front)
                sizes = *[shape[mode] for mode in group], *core.shape[len(group) :]
                core = (matrix @ core.reshape(matrix.shape[1], -1)).reshape(sizes)
                cores[v] = np.ascontiguousarray(np.moveaxis(core, front, axes))
    return Network(replace(structure, shape=shape), tuple(cores))
