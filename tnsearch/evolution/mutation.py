"""Mutation operators. Each edits a few genes, so that the child can inherit its parent's cores.

An operator raises `LookupError` where it does not apply.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from tnsearch.evolution import tuning
from tnsearch.evolution.genes import Genes, edge
from tnsearch.evolution.space import Space


def _bonded_pair(genes: Genes) -> tuple[int, int]:
    u, v = genes.choose(list(genes.ranks))
    return (u, v) if genes.rng.integers(2) else (v, u)


def _transfer(genes: Genes, u: int, v: int, w: int, factor: int) -> None:
    """Move a factor of the rank between u and w to the bond between v and w."""
    ranks = genes.ranks
    ranks[edge(v, w)] = ranks.get(edge(v, w), 1) * factor
    ranks[edge(u, w)] = round(ranks[edge(u, w)] / factor)
    if ranks[edge(u, w)] <= 1:
        del ranks[edge(u, w)]


def _rejoin(genes: Genes, u: int, v: int, before: list[int]) -> None:
    """Set the rank between two cores that have traded, so that they keep the size `before`."""
    genes.pair, bond = (u, v), edge(u, v)
    if bond in genes.ranks:
        genes.ranks[bond] = 1
        sizes = genes.sizes()
        rank = (before[u] + before[v]) / (sizes[u] + sizes[v])
        rank *= genes.rng.lognormal(0, tuning.REJOIN_NOISE)
        genes.ranks[bond] = max(1, round(min(rank, sizes[u], sizes[v])))


def _refit(genes: Genes) -> None:
    """Keep every gene. The child is annealed for longer."""
    genes.pinned = set(genes.ranks)


def _resize(genes: Genes) -> None:
    """Only the scaling of the ranks that follows every operator."""


def _step(sign: int, genes: Genes) -> None:
    """Raise or lower one or two ranks."""
    for _ in range(1 + (genes.rng.random() < tuning.TWO_BOND_SHARE)):
        bond = genes.choose([bond for bond, rank in genes.ranks.items() if rank + sign >= 1])
        longest = 2 + int(genes.ranks[bond] * tuning.RANK_STEP)
        genes.ranks[bond] += sign * int(longest ** genes.rng.random())
        genes.pinned.add(bond)


def _swap(genes: Genes) -> None:
    """Exchange the keys of two modes, or all modes of two cores."""
    before, keys = genes.sizes(), genes.keys
    holders = sorted({int(key) for key in keys})
    u = genes.choose(holders)
    close = [v for v in genes.neighbours(u) if v in holders]
    local = close and genes.rng.random() < tuning.NEIGHBOUR_SWAP_SHARE
    v = genes.choose(close if local else [v for v in holders if v != u])
    if genes.space.regroups and genes.rng.random() < tuning.CORE_SWAP_SHARE:
        for mode in genes.modes(u) + genes.modes(v):
            genes.move(mode, u + v - int(keys[mode]))
    else:
        a, b = genes.choose(genes.modes(u)), genes.choose(genes.modes(v))
        keys[a], keys[b] = keys[b], keys[a]
    _rejoin(genes, u, v, before)


def _shift(genes: Genes) -> None:
    """Move a mode to a neighbouring core."""
    before, (u, v) = genes.sizes(), _bonded_pair(genes)
    allowed = genes.space.free or (len(genes.modes(u)) > 1 and genes.modes(v))
    genes.move(genes.choose(genes.modes(u) if allowed else []), v)
    _rejoin(genes, u, v, before)


def _add(genes: Genes) -> None:
    """Add a bond of rank 2."""
    cores = range(genes.cores - 1)
    bond = genes.choose([(u, v) for v in cores for u in range(v) if (u, v) not in genes.ranks])
    genes.ranks[bond] = 2
    genes.pinned.add(bond)


def _drop(genes: Genes) -> None:
    """Remove a bond of low rank."""
    bond = genes.choose([bond for bond, rank in genes.ranks.items() if 1 < rank <= tuning.LOW_RANK])
    genes.ranks[bond] = 1
    genes.pinned.add(bond)


def _reroute(genes: Genes) -> None:
    """Move one end of a bond, or a factor of its rank, to a neighbouring core."""
    before, (u, v) = genes.sizes(), _bonded_pair(genes)
    w = genes.choose([w for w in genes.neighbours(u) if w != v])
    rank = genes.ranks[edge(u, w)]
    whole = genes.space.topology == "tree" or rank <= tuning.LOW_RANK
    whole = whole or genes.rng.random() < tuning.WHOLE_BOND_SHARE
    _transfer(genes, u, v, w, rank if whole else genes.choose([2, 2, round(rank**0.5)]))
    _rejoin(genes, u, v, before)


def _partition(genes: Genes, u: int, v: int, before: list[int]) -> None:
    """Give the empty core v a random part of the modes and bonds of core u."""
    modes, others = genes.modes(u), genes.neighbours(u)
    legs = len(modes) + len(others)
    for leg in genes.rng.permutation(legs)[: genes.choose(range(1, legs))].tolist():
        if leg < len(modes):
            genes.move(modes[leg], v)
        else:
            w = others[leg - len(modes)]
            _transfer(genes, u, v, w, genes.ranks[edge(u, w)])
    genes.ranks[edge(u, v)] = 1
    _rejoin(genes, u, v, before)


def _split(genes: Genes) -> None:
    """Split a core in two. Larger cores are likelier."""
    before = genes.sizes()
    shares = np.array(before[:-1], float)
    core = int(genes.rng.choice(len(shares), p=shares / shares.sum()))
    _partition(genes, core, genes.cores - 1, before)


def _merge(genes: Genes) -> None:
    """Contract two bonded cores into one."""
    u, v = genes.pair = _bonded_pair(genes)
    del genes.ranks[edge(u, v)]
    for mode in genes.modes(v):
        genes.move(mode, u)
    for w in genes.neighbours(v):
        _transfer(genes, v, u, w, genes.ranks[edge(v, w)])


def _repartition(genes: Genes) -> None:
    """Merge two bonded cores, and split them another way."""
    before = genes.sizes()
    _merge(genes)
    assert genes.pair is not None
    _partition(genes, *genes.pair, before)


MUTATIONS: dict[str, Callable[[Genes], None]] = {
    "refit": _refit,
    "resize": _resize,
    "grow": partial(_step, 1),
    "prune": partial(_step, -1),
    "swap": _swap,
    "shift": _shift,
    "add": _add,
    "drop": _drop,
    "reroute": _reroute,
    "split": _split,
    "merge": _merge,
    "repartition": _repartition,
}


def mutations_of(space: Space) -> list[str]:
    """The operators whose children stay inside `space`."""
    barred = set() if space.free else {"add", "reroute", "split", "merge", "repartition"}
    barred |= {"add"} if space.topology == "tree" else set()
    barred |= set() if space.regroups else {"shift"}
    barred |= set() if space.order is None else {"swap"}
    return [name for name in MUTATIONS if name not in barred]
