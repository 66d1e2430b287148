"""The error of a network against a large tensor, measured slab by slab."""

from collections.abc import Sequence
from math import hypot, prod
from typing import Any

import numpy as np

from tnsearch.backend.device import Array, as_type, device_of, dtype_of, norm, single
from tnsearch.backend.slabs import slabs
from tnsearch.network.network import Network, contract
from tnsearch.network.pairing import pairing

ROUGH = 1e-3
"""Single precision measures an error above this to about 1e-7."""
_PART_RATIO = 4
"""The tensor's size over that of a part, at least. More saves memory, and costs more per slab."""


def residual_norm(
    network: Network, data: Array, observed: Array | None, scale: float, rough: bool
) -> float:
    """The first of `residual_sizes`, without the cost of the second."""
    return residual_sizes(network, data, observed, scale, rough, peak=False)[0]


def residual_sizes(
    network: Network, data: Array, observed: Array | None, scale: float, rough: bool, peak: bool
) -> tuple[float, float]:
    """The norm and the largest magnitude of `network` less `data` / `scale`, on the data's device.

    Args:
        observed: True for the entries that count, with the shape of `data`; None if all do.
        rough: Allows single precision, where that is accurate enough.
        peak: Whether to find the largest magnitude. If not, it is given as 0.
    """
    wide = np.result_type(dtype_of(data), np.float64, *[core.dtype for core in network.cores])
    cores = [device_of(data).put(core.astype(wide, copy=False)) for core in network.cores]
    parts, labels = _halves(network, cores)
    sizes = [norm(part) for part in parts]
    gain = scale * prod(sizes)
    parts = [part / (size or 1.0) for part, size in zip(parts, sizes, strict=True)]
    parts[0] = parts[0] * gain

    def measured(dtype: np.dtype[Any]) -> tuple[float, float]:
        arrays, order, norms = [as_type(part, dtype) for part in parts], data.ndim, []
        largest, modes = 0.0, [mode for mode in range(order) if data.shape[mode] > 1]
        for key in slabs(data.shape, range(order)):
            cut = [
                array[tuple(key[name] if name < order else slice(None) for name in names)]
                for array, names in zip(arrays, labels, strict=True)
            ]
            slab = as_type(data[key], dtype)
            residual = slab - contract(cut, labels, modes).reshape(slab.shape)
            residual = residual if observed is None else residual * observed[key]
            norms.append(norm(residual))
            largest = max(largest, float(abs(residual).max())) if peak else 0.0
        return hypot(*norms) / scale, largest / scale

    if rough and (found := measured(single(wide)))[0] > ROUGH * max(1.0, gain / scale):
        return found
    return measured(wide)


def _halves(network: Network, cores: list[Array]) -> tuple[list[Array], list[Sequence[int]]]:
    """The network as the fewest parts that are much smaller than its tensor: usually two."""
    structure, halves = network.structure, pairing(network.structure)
    nodes, arrays, labels = [(1 << len(cores)) - 1], [], []
    sizes = structure.shape + structure.ranks  # axes of size 1 are left out: NumPy allows only 64
    for node in nodes:
        inside = [v for v in range(len(cores)) if node >> v & 1]
        names = [name for v in inside for name in structure.labels[v]]
        outer = sorted(name for name in names if names.count(name) == 1 and sizes[name] > 1)
        size = prod(sizes[name] for name in outer)
        if node in halves and _PART_RATIO * size > prod(structure.shape):
            nodes += halves[node]
        else:
            parts = [cores[v] for v in inside], [structure.labels[v] for v in inside]
            arrays.append(contract(*parts, outer))
            labels.append(outer)
    return arrays, [*labels]
