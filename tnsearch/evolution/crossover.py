"""Crossover operators. Each gives a child that is nearer to its first parent than to its mate."""

from collections.abc import Callable

import numpy as np

from tnsearch.evolution import tuning
from tnsearch.evolution.chromosome import Chromosome
from tnsearch.evolution.deap_tools import uniform_crossover
from tnsearch.evolution.individual import Individual


def related(one: Chromosome, other: Chromosome) -> bool:
    """Whether their genes mean the same: one graph, and most modes on the same cores."""
    if (one.edges, one.slots) != (other.edges, other.slots):
        return False
    same = sum(int(a) == int(b) for a, b in zip(one.keys, other.keys, strict=True))
    return same >= tuning.RELATED_SHARE * len(one.keys)


def _join(parent: Chromosome, mate: Individual, rng: np.random.Generator) -> Chromosome | None:
    """The parent, with the change by which its mate improved on the mate's own parent.

    Two siblings that improved different parts of the graph so give a child with both gains.
    """
    if mate.ancestor is None or mate.ancestor.edges != parent.edges:
        return None
    triples = zip(parent.genes, mate.ancestor.genes, mate.chromosome.genes, strict=True)
    return parent.with_genes([own if int(old) == int(new) else new for own, old, new in triples])


def _uniform(parent: Chromosome, mate: Individual, rng: np.random.Generator) -> Chromosome:
    """Each gene is the mate's with some probability."""
    pair = parent.genes, mate.chromosome.genes
    return parent.with_genes(uniform_crossover([pair], tuning.UNIFORM_RATE, rng)[0])


CROSSOVERS: dict[
    str, Callable[[Chromosome, Individual, np.random.Generator], Chromosome | None]
] = {"join": _join, "uniform": _uniform}
