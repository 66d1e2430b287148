"""The gauge in which each bond's components are sorted by how much they matter."""

from dataclasses import replace
from functools import cache
from math import prod

import numpy as np

from tnsearch.fitting import tuning
from tnsearch.fitting.svd import lapack
from tnsearch.network import Array, Network

Weights = tuple[Array, ...]
"""For each bond, the share of the squared norm that each component carries, largest first."""

NEGLIGIBLE = 1e-14
"""A relative size that double precision cannot tell from rounding."""
TINY = 1e-150
"""Stands in for 0 as a divisor. Its square does not underflow."""
_THIN, _WIDE = 32, 1 << 14
"""Below `_THIN` columns, a matrix of over `_WIDE` entries repays a transposition in `along`."""


def along(core: Array, axis: int, matrix: Array) -> Array:
    """`core` with `matrix`, (new size, old size), applied to one `axis`."""
    shape = core.shape
    after = prod(shape[axis + 1 :])
    if after == 1:
        out = core.reshape(-1, shape[axis]) @ matrix.T
    elif after < _THIN and matrix.size > _WIDE:  # one product, in place of many that are too thin
        out = np.tensordot(core.reshape(-1, shape[axis], after), matrix, (1, 1)).swapaxes(1, 2)
    else:
        out = matrix @ core.reshape(-1, shape[axis], after)
    return out.reshape((*shape[:axis], len(matrix), *shape[axis + 1 :]))


def transformed(network: Network, matrices: dict[int, Array]) -> Network:
    """`network` with `matrices[mode]`, (new size, old size), applied to each such mode."""
    structure, cores = network.structure, list(network.cores)
    for v, modes in enumerate(structure.modes):
        for axis, mode in enumerate(modes):
            if mode in matrices:
                cores[v] = along(cores[v], axis, matrices[mode])
    shape = tuple(len(matrices[m]) if m in matrices else n for m, n in enumerate(structure.shape))
    return Network(replace(structure, shape=shape), tuple(cores))


@cache
def _upper(rows: int, columns: int) -> Array:
    return np.triu(np.ones((rows, columns), bool))


def gauge(network: Network) -> tuple[Network, Weights]:
    """The tensor of `network` with every bond sorted, balanced and rid of unused components.

    Each core sends each neighbour the square root of the Gram matrix of its side (belief
    propagation; Tindall and Fishman, 2023).

    Returns:
        The gauged network and its weights. On a tree these are the squared singular values of each
        bond's unfolding. With loops they are estimates, but the tensor is still unchanged.
    """
    structure = network.structure
    geqrf = lapack("geqrf", network.cores[0].dtype)
    live = [
        [(len(modes) + i, k) for i, k in enumerate(bonds) if structure.ranks[k] > 1]
        for modes, bonds in zip(structure.modes, structure.bonds, strict=True)
    ]
    messages: dict[tuple[int, int], Array] = {}  # (core, bond): the core's message along it

    def send(v: int, axis: int, bond: int) -> None:
        core = network.cores[v]
        for other_axis, other in live[v]:
            incoming = messages.get((structure.across(v, other), other))
            if other != bond and incoming is not None:
                core = along(core, other_axis, incoming)
        rank = structure.ranks[bond]
        root = geqrf(core.swapaxes(axis, -1).reshape(-1, rank))[0][:rank]
        root = root * _upper(*root.shape)
        messages[v, bond] = root / (abs(root).max() or 1.0)

    visit: list[int] = []
    for start in range(len(live)):
        queue = [] if start in visit else [start]
        for v in queue:
            queue += [w for _, k in live[v] if (w := structure.across(v, k)) not in queue]
        visit += queue
    for _ in range(tuning.GAUGE_LOOP_PASSES if structure.loops else 1):
        for turn in (visit[::-1], visit):
            for i, v in enumerate(turn):
                for axis, bond in live[v]:
                    if structure.across(v, bond) not in turn[:i]:
                        send(v, axis, bond)

    weights = [np.ones(1)] * len(structure.edges)
    maps: dict[tuple[int, int], Array] = {}
    for bond, (u, v) in enumerate(structure.edges):
        if structure.ranks[bond] > 1:
            left, values, right = np.linalg.svd(
                messages[u, bond] @ messages[v, bond].T, full_matrices=False
            )
            values = values[: max(1, int(np.count_nonzero(values > NEGLIGIBLE * values[0])))]
            values = np.maximum(values, TINY)
            scale = values[:, None] ** -0.5
            maps[u, bond] = scale * (right[: len(values)].conj() @ messages[v, bond])
            maps[v, bond] = scale * (left[:, : len(values)].conj().T @ messages[u, bond])
            weights[bond] = values**2 / (values @ values)
    cores = []
    for v, core in enumerate(network.cores):
        for axis, bond in live[v]:
            core = along(core, axis, maps[v, bond])
        cores.append(core)
    return Network(structure.with_ranks([len(w) for w in weights]), balance(cores)), tuple(weights)


def balance(cores: list[Array], scale: float = 1.0) -> tuple[Array, ...]:
    """`cores` rescaled to equal norms, so that their tensor is multiplied by `scale`."""
    norms = np.array([np.linalg.norm(core.reshape(-1)) for core in cores], float)
    if not (norms.all() and scale):
        return tuple(np.zeros_like(core) for core in cores)
    mean = np.exp((np.log(norms).sum() + np.log(scale)) / len(cores))
    return tuple(
        np.asarray(c * float(mean / n), order="C") for c, n in zip(cores, norms, strict=True)
    )
