"""Starting cores for a structure: random ones, or a parent's, cut and padded to fit."""

from collections.abc import Sequence
from math import inf, prod
from typing import Any

import numpy as np

from tnsearch.backend.cost import CALL, COPY, FLOP
from tnsearch.fitting import tuning
from tnsearch.fitting.gauge import TINY, gauge
from tnsearch.fitting.svd import arrange, split
from tnsearch.network import Array, Edge, Network, Structure, contract

_BOND_CALLS, _ENTRY_COPIES, _SPLIT_FLOPS = 300, 100, 8
"""The cost of merging and splitting: calls per bond, copies per entry, flops per entry and row."""


def _noise(rng: np.random.Generator, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
    if dtype.kind == "c":
        return np.asarray(rng.standard_normal(shape) + 1j * rng.standard_normal(shape), dtype)
    return np.asarray(rng.standard_normal(shape), dtype)


def random_network(structure: Structure, dtype: np.dtype[Any], rng: np.random.Generator) -> Network:
    """Gaussian cores of `dtype` for `structure`, drawn by `rng`. The tensor's norm is near 1."""
    scale = float(
        np.exp(-np.log(structure.shape + structure.ranks).sum() / 2 / len(structure.modes))
    )
    return Network(structure, tuple(_noise(rng, s, dtype) * scale for s in structure.core_shapes))


def truncate(network: Network, ranks: Sequence[int]) -> Network:
    """A gauged `network` with only the first `ranks[k]` components of each bond k."""
    structure = network.structure.with_ranks(ranks)
    pairs = zip(network.cores, structure.core_shapes, strict=True)
    return Network(structure, tuple(np.array(c[tuple(map(slice, s))], order="C") for c, s in pairs))


def inherit(
    parent: Network, child: Structure, pair: Edge | None, rng: np.random.Generator
) -> Network:
    """Cores for `child` that come close to the tensor of `parent`.

    Args:
        parent: A gauged network.
        child: Its cores keep their numbers. Bonds may be grown, pruned, added or dropped.
            A mode that moves outside `pair` keeps only its first slice.
        pair: Two cores that may also trade modes and bonds: they are merged, and split by an SVD.
        rng: Draws the entries of new components.
    """
    if pair is None:
        return _resize(parent, child, rng)
    merged, _ = gauge(merge(parent, *pair))
    return _divide(_resize(merged, child.merged(*pair), rng), child, *pair, rng)


def inherit_work(parent: Structure, child: Structure, pair: Edge) -> float:
    """Nominal seconds for merging `pair` in `parent`, and splitting it as in `child`."""
    u, v = pair
    entries = max(prod(structure.merged(u, v).core_shapes[u]) for structure in (parent, child))
    side = min(prod(child.core_shapes[u]), prod(child.core_shapes[v]), entries**0.5)
    return float(
        len(parent.edges) * _BOND_CALLS * CALL
        + entries * (_ENTRY_COPIES * COPY + _SPLIT_FLOPS * side * FLOP)
    )


def _resize(parent: Network, child: Structure, rng: np.random.Generator) -> Network:
    """Cut bonds down, and pad them with weak noise, which a fit can turn into components."""
    old, order = parent.structure, child.order
    renamed = {edge: order + k for k, edge in enumerate(child.edges)}
    sizes = child.shape + child.ranks
    cores = []
    for v, shape in enumerate(child.core_shapes):
        core = parent.cores[v]
        labels = [mode if mode in child.modes[v] else -1 for mode in old.modes[v]]
        labels += [renamed.get(old.edges[k], -1) for k in old.bonds[v]]
        core = np.asarray(core[tuple(slice(sizes[name] if name >= 0 else 1) for name in labels)])
        labels += [name for name in child.labels[v] if name not in labels]
        core = core.reshape(core.shape + (1,) * (len(labels) - core.ndim))
        axes = [labels.index(name) for name in child.labels[v]]
        core = core.transpose(axes + [a for a, name in enumerate(labels) if name < 0])
        core = core.reshape(core.shape[: len(axes)])
        if core.shape != shape:
            grown = _noise(rng, shape, core.dtype) * float(
                tuning.GROWTH_NOISE * np.median(abs(core))
            )
            grown[tuple(map(slice, core.shape))] = core
            core = grown
        cores.append(np.array(core, order="C"))
    return Network(child, tuple(cores))


def _fused_labels(structure: Structure, merged: Structure, u: int, v: int, core: int) -> list[int]:
    """The labels in `structure` behind each axis of a core of `merged`, in order."""
    labels = list(merged.modes[core])
    bond_of = {edge: structure.order + k for k, edge in enumerate(structure.edges)}
    for bond in merged.bonds[core]:
        a, b = merged.edges[bond]
        sources = [(a, b)] if u not in (a, b) else [(a + b - u, u), (a + b - u, v)]
        labels += [bond_of[e] for x, y in sources if (e := (min(x, y), max(x, y))) in bond_of]
    return labels


def merge(network: Network, u: int, v: int) -> Network:
    """`network` with core `v` contracted into core `u`. Core `v` stays, as the number 1."""
    structure, cores = network.structure, list(network.cores)
    merged = structure.merged(u, v)
    one = np.ones((), cores[u].dtype)
    names = list(structure.labels)
    if v == len(cores):  # a core that the child adds
        cores.append(one)
        names.append(())
    out = []
    for w, shape in enumerate(merged.core_shapes):
        sources = [u, v] if w == u else [w]
        labels = _fused_labels(structure, merged, u, v, w)
        if w == v:
            out.append(one)
        else:
            array = contract([cores[i] for i in sources], [names[i] for i in sources], labels)
            out.append(array.reshape(shape))
    return Network(merged, tuple(out))


def _divide(merged: Network, child: Structure, u: int, v: int, rng: np.random.Generator) -> Network:
    """The inverse of `merge`, as far as the rank between u and v allows."""
    sizes = child.shape + child.ranks
    cores = list(merged.cores)
    for w in set(range(len(cores))) - {v}:
        labels = _fused_labels(child, merged.structure, u, v, w)
        array = merged.cores[w].reshape([sizes[name] for name in labels])
        if w != u:
            cores[w] = arrange(array, labels, child, w)
            continue
        shared = [name for name in child.labels[u] if name in child.labels[v]]
        mine, theirs = ([n for n in labels if n in child.labels[side]] for side in (u, v))
        rank = prod([sizes[name] for name in shared])
        matrix = array.transpose([labels.index(name) for name in mine + theirs]) * merged.cores[v]
        left, right = split(matrix.reshape(prod([sizes[name] for name in mine]), -1), rank)
        scale = np.sqrt(np.linalg.norm(right, axis=1, keepdims=True)) + TINY
        for side, names, factor in ((u, mine, left.T * scale), (v, theirs, right / scale)):
            spare = _noise(rng, (rank - len(factor), factor.shape[1]), factor.dtype)
            factor = np.vstack([factor, spare * tuning.GROWTH_NOISE * np.median(abs(factor))])
            shape = [sizes[name] for name in shared + names]
            cores[side] = arrange(factor.reshape(shape), shared + names, child, side)
    return Network(child, tuple(cores))


def tidy(network: Network, max_rank: float = inf) -> Network:
    """`network` without rank-1 bonds, and with cores merged wherever that saves parameters.

    Merging multiplies the ranks of bonds to a common neighbour, but never to above `max_rank`.
    """
    network = _strip(network)
    while (pair := network.structure.worth_merging(max_rank)) is not None:
        network = _strip(merge(network, *pair))
    return network


def _strip(network: Network) -> Network:
    structure = network.structure
    kept = [(e, r) for e, r in zip(structure.edges, structure.ranks, strict=True) if r > 1]
    used = {v for edge, _ in kept for v in edge} | {v for v, m in enumerate(structure.modes) if m}
    number = {v: i for i, v in enumerate(sorted(used))}
    edges = tuple((number[u], number[v]) for (u, v), _ in kept)
    modes = tuple(structure.modes[v] for v in number)
    slim = Structure(structure.shape, modes, edges, tuple(r for _, r in kept))
    cores = [network.cores[v].reshape(s) for v, s in zip(number, slim.core_shapes, strict=True)]
    cores[0] = cores[0] * prod([c.item() for v, c in enumerate(network.cores) if v not in used])
    return Network(slim, tuple(cores))
