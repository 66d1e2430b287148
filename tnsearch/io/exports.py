"""Networks in the types of other libraries. All but PyTorch's stand for the tensorized tensor."""

from collections.abc import Sequence
from math import prod
from typing import Any, NamedTuple

import numpy as np

from tnsearch.data.reconstruction import widened
from tnsearch.errors import InputError, unknown
from tnsearch.io.disk import PathLike, atomic
from tnsearch.io.extras import require
from tnsearch.io.formats.matlab import save_mat
from tnsearch.network import Array, Network, Structure
from tnsearch.network.structure import tensorization_of


class Decomposition(NamedTuple):
    """A TensorLy object, whose axis k is mode `order[k]`."""

    factors: Any
    order: tuple[int, ...]


def to_tensornetwork(network: Network) -> list[Any]:
    """Connected nodes, one per core. The open edges are named `mode0`, `mode1`, ..."""
    import tensornetwork

    nodes = [
        tensornetwork.Node(core.copy(), f"core{v}", _axis_names(network, v), backend="numpy")
        for v, core in enumerate(widened(network).cores)
    ]
    for bond, (u, v) in enumerate(network.structure.edges):
        name = f"bond{bond}"
        tensornetwork.connect(nodes[u][name], nodes[v][name], name)
    return nodes


def to_quimb(network: Network) -> Any:
    """A quimb network whose outer indices are `mode0`, `mode1`, ..."""
    quimb = require("quimb.tensor", "quimb")
    cores = enumerate(widened(network).cores)
    return quimb.TensorNetwork(
        [quimb.Tensor(core.copy(), _axis_names(network, v), f"core{v}") for v, core in cores]
    )


def to_torch(network: Network) -> Any:
    """A module whose parameters are the cores. Calling it gives the caller's array."""
    require("torch", "torch")
    from tnsearch.io.torch_module import NetworkModule

    return NetworkModule(widened(network))


def to_mat(network: Network, path: PathLike) -> None:
    """A MATLAB file with `cores`, `labels` (mode k is -k, bonds count from 1) and the layout."""
    order, split = network.structure.order, tensorization_of(network.structure)
    labels = [[-k - 1 if k < order else k - order + 1 for k in names] for names in network.labels]
    variables = {
        "cores": _cells(widened(network).cores),
        "labels": _cells([np.array(names, float) for names in labels]),
        "shape": np.array(split.shape, float),
        "factors": _cells([np.array(sizes, float) for sizes in split.factors]),
        "groups": _cells([np.array(group, float) + 1 for group in split.groups]),
    }
    with atomic(path) as scratch:
        save_mat(scratch, variables)


def to_tensorly(network: Network, kind: str | None = None) -> Decomposition:
    """The network as TensorLy's "tt", "tr" or "tucker"; by default the first of them that fits."""
    kinds = ("tt", "tr", "tucker")
    if kind not in (None, *kinds):
        raise unknown("TensorLy format", str(kind), kinds)
    tensorly = require("tensorly", "tensorly")
    network = widened(network)
    for name in kinds if kind is None else [kind]:
        if name == "tucker" and (parts := _tucker(network)):
            core, *factors = map(tensorly.tensor, parts)
            tucker = tensorly.tucker_tensor.TuckerTensor((core, factors))
            return Decomposition(tucker, tuple(range(len(factors))))
        if name != "tucker" and (chain := _chain(network, ring=name == "tr")):
            build = tensorly.tt_tensor.TTTensor if name == "tt" else tensorly.tr_tensor.TRTensor
            return Decomposition(build([tensorly.tensor(c) for c in chain.values()]), tuple(chain))
    raise InputError(
        f"the network is not a {kind or 'tt, tr or tucker'} network; "
        "to_tensornetwork and to_quimb take any graph"
    )


def _axis_names(network: Network, core: int) -> list[str]:
    order = network.structure.order
    return [f"mode{k}" if k < order else f"bond{k - order}" for k in network.labels[core]]


def _cells(arrays: Sequence[Array]) -> Array:
    return np.fromiter(arrays, object, len(arrays))


def _nontrivial_bonds(structure: Structure) -> list[list[int]]:
    """For each core, the labels of its bonds of rank above 1."""
    return [[structure.order + b for b in own if structure.ranks[b] > 1] for own in structure.bonds]


def _arranged(network: Network, core: int, axes: Sequence[Sequence[int]]) -> Array:
    """A core with one axis for each group of labels. The labels left out have size 1."""
    array, labels = network.cores[core], network.labels[core]
    groups = [[labels.index(label) for label in group] for group in axes]
    named = [axis for group in groups for axis in group]
    moved = np.moveaxis(array, named, range(len(named)))
    return moved.reshape([prod(array.shape[axis] for axis in group) for group in groups])


def _chain(network: Network, ring: bool) -> dict[int, Array] | None:
    """Each mode's core as (left, mode, right) in chain order. Paths are joined by rank 1."""
    structure, live = network.structure, _nontrivial_bonds(network.structure)
    if {len(modes) for modes in structure.modes} != {1} or max(map(len, live)) > 2:
        return None
    closed = min(map(len, live)) == 2
    if (closed and not ring) or (ring and len(live) < 2):
        return None
    chain: dict[int, Array] = {}
    waiting, core, left = list(range(len(live))), 0, live[0][1:] if closed else []
    while waiting:
        if not left:
            core = next((v for v in waiting if len(live[v]) < 2), -1)
        if core not in waiting:  # a loop beside other cores
            return None
        waiting.remove(core)
        right = [label for label in live[core] if label not in left]
        modes = structure.modes[core]
        chain[modes[0]] = _arranged(network, core, [left, modes, right])
        if left := right:
            core = structure.across(core, right[0] - structure.order)
    return chain


def _tucker(network: Network) -> list[Array] | None:
    """The core of a star, then a factor for each mode: an identity for those on the centre."""
    structure, live = network.structure, _nontrivial_bonds(network.structure)
    cores = range(len(live))
    centre = max(cores, key=lambda v: (len(structure.modes[v]) != 1, len(live[v])))
    leaves = [v for v in cores if v != centre]
    starlike = all(len(structure.modes[v]) == 1 and {*live[v]} <= {*live[centre]} for v in leaves)
    if not starlike or structure.order < 2:
        return None
    axes = [[mode] for mode in range(structure.order)]
    dtype = network.cores[centre].dtype
    factors = {mode: np.eye(structure.shape[mode], dtype=dtype) for mode in structure.modes[centre]}
    for v in leaves:
        [mode] = structure.modes[v]
        axes[mode], factors[mode] = live[v], _arranged(network, v, [[mode], live[v]])
    return [_arranged(network, centre, axes), *[factors[mode] for mode in sorted(factors)]]
