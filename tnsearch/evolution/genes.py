"""A chromosome's genes while they are edited, and the scaling of its ranks to a size."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from math import inf, log
from statistics import median
from typing import TypeVar

import numpy as np

from tnsearch.evolution import tuning
from tnsearch.evolution.chromosome import Chromosome
from tnsearch.evolution.space import Space
from tnsearch.fitting.fitter import Fitted
from tnsearch.network import Edge, Structure

T = TypeVar("T")

Worth = Callable[[Edge, int], float]
"""The share of the squared norm that the component of this number on this bond may carry."""


def edge(u: int, v: int) -> Edge:
    """The bond between two cores, the lower first."""
    return (u, v) if u < v else (v, u)


class Genes:
    """An editable copy of `chromosome`, for a tensor of this `shape` in this `space`.

    Attributes:
        ranks: The rank genes. On a free graph, those that are absent are 1.
        keys: The key genes. Each has its mode's core as its whole part.
        pair: Two cores that have traded modes or bonds, so that they inherit by one SVD.
        pinned: Bonds whose ranks an operator has set, and that `resize` leaves alone.
    """

    def __init__(
        self, chromosome: Chromosome, shape: tuple[int, ...], space: Space, rng: np.random.Generator
    ) -> None:
        self._base, self.shape, self.space, self.rng = chromosome, shape, space, rng
        bonds = zip(chromosome.edges, chromosome.ranks, strict=True)
        self.ranks = {bond: rank for bond, rank in bonds if rank > 1 or not space.free}
        self.keys = list(chromosome.keys)
        self.cores = chromosome.cores
        self.pair: Edge | None = None
        self.pinned: set[Edge] = set()

    def chromosome(self) -> Chromosome:
        """The edited chromosome, with no rank above the space's cap."""
        base, cap = self._base, self.space.max_rank
        ranks = tuple([min(self.ranks.get(bond, 1), cap) for bond in base.edges])
        return replace(base, ranks=ranks, keys=tuple(self.keys))

    def choose(self, options: Sequence[T]) -> T:
        """One of `options` at random.

        Raises:
            LookupError: There are none, so the operator does not apply.
        """
        return options[int(self.rng.random() * len(options))]

    def modes(self, core: int) -> list[int]:
        """The modes on a core."""
        return [mode for mode, key in enumerate(self.keys) if int(key) == core]

    def move(self, mode: int, core: int) -> None:
        """Give a mode the key that puts it on this core."""
        self.keys[mode] = core + self.keys[mode] % 1

    def neighbours(self, core: int) -> list[int]:
        """The cores that have a bond to this one."""
        return [u + v - core for u, v in self.ranks if core in (u, v)]

    def sizes(self) -> list[int]:
        """The parameters of each core."""
        sizes = [1] * self.cores
        for size, key in zip(self.shape, self.keys, strict=True):
            sizes[int(key)] *= size
        for (u, v), rank in self.ranks.items():
            sizes[u] *= rank
            sizes[v] *= rank
        return sizes

    def resize(self, params: float, worth: Worth) -> None:
        """Grow or prune bonds towards `params`, greedily by `worth` for each parameter."""
        ranks, sizes = self.ranks, self.sizes()
        growing = sum(sizes) < params
        step = 1 if growing else -1
        loose = [bond for bond in ranks if bond not in self.pinned]
        while True:
            total, best, best_value = sum(sizes), None, -inf
            miss = abs(log(total / params))
            for bond in loose:
                rank = ranks[bond]
                a, b = sizes[bond[0]] // rank, sizes[bond[1]] // rank
                allowed = rank < min(a, b, self.space.max_rank) if growing else rank > 1
                if allowed and abs(log((total + step * (a + b)) / params)) < miss:
                    value = step * worth(bond, rank + growing) / (a + b)
                    if value > best_value:
                        best, best_value = bond, value
            if best is None:
                return
            for core in best:
                sizes[core] += step * (sizes[core] // ranks[best])
            ranks[best] += step

    def resize_like(self, parent: Fitted, params: float) -> None:
        """`resize` by the weights that the parent's fit left on its bonds, with random noise."""
        known = dict(zip(parent.structure.edges, parent.weights, strict=True))
        typical = median([float(weights[-1]) for weights in known.values()] or [1.0])
        noise = self.rng.lognormal(0, tuning.WEIGHT_NOISE, len(self.ranks)).tolist()
        start, factors = dict(self.ranks), dict(zip(self.ranks, noise, strict=True))

        def worth(bond: Edge, rank: int) -> float:
            weights = known.get(bond, ())
            unchanged = len(weights) == start[bond] > 1
            weight = float(weights[min(rank, len(weights)) - 1]) if unchanged else typical
            return float(factors[bond] * weight * (start[bond] / rank) ** 2)

        self.resize(params, worth)


def scaled(
    structure: Structure, params: float, space: Space, rng: np.random.Generator
) -> Structure:
    """`structure` at about `params` parameters, with its ranks in about the same proportions."""
    genes = Genes(Chromosome.encode(structure, space), structure.shape, space, rng)
    start, sizes = dict(genes.ranks), genes.sizes()
    genes.resize(params, lambda e, rank: (sizes[e[0]] + sizes[e[1]]) * start[e] ** 3 / rank**4)
    return genes.chromosome().decode(structure.shape)
