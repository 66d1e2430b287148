from contextlib import suppress

import numpy as np
import pytest

from tests.evolution.populations import singles
from tnsearch import graph
from tnsearch.evolution.chromosome import Chromosome
from tnsearch.evolution.genes import Genes, scaled
from tnsearch.evolution.mutation import MUTATIONS
from tnsearch.evolution.space import Space

SPACE = Space("auto", singles(6))
PARENT = graph("ring", 6).structure([12] * 6, [2, 3, 2, 3, 2, 3])


def bonds(structure):
    return set(structure.edges)


def sizes(structure):
    return sorted(map(len, filter(None, structure.modes)))


def same_graph(child):
    return (child.modes, bonds(child)) == (PARENT.modes, bonds(PARENT))


EFFECTS = {
    "refit": lambda child: child.key == PARENT.key,
    "resize": lambda child: child.key == PARENT.key,  # the scaling comes after the operator
    "grow": lambda child: same_graph(child) and child.params > PARENT.params,
    "prune": lambda child: child.modes == PARENT.modes and child.params < PARENT.params,
    "swap": lambda child: child.modes != PARENT.modes and sizes(child) == sizes(PARENT),
    "shift": lambda child: sizes(child) == [1, 1, 1, 1, 2] and len(child.modes) == 6,
    "add": lambda child: bonds(child) > bonds(PARENT),
    "drop": lambda child: bonds(child) < bonds(PARENT),
    "reroute": lambda child: child.modes == PARENT.modes and bonds(child) - bonds(PARENT),
    "split": lambda child: len(child.modes) == 7,
    "merge": lambda child: sizes(child) == [1, 1, 1, 1, 2] and len(child.edges) == 5,
    "repartition": lambda child: len(child.modes) == 6,
}


def children(name):
    for seed in range(30):
        rng = np.random.default_rng(seed)
        genes = Genes(Chromosome.encode(PARENT, SPACE), PARENT.shape, SPACE, rng)
        with suppress(LookupError):
            MUTATIONS[name](genes)
            yield genes.chromosome().decode(PARENT.shape)


@pytest.mark.parametrize("name", MUTATIONS)
def test_an_operator_does_what_its_name_says(name):
    made = list(children(name))
    assert made
    assert all(map(EFFECTS[name], made))
    assert len({child.key for child in made}) > 2 or name in ("refit", "resize")


@pytest.mark.parametrize("factor", [0.5, 3, 10])
def test_ranks_are_scaled_to_a_size(factor):
    child = scaled(PARENT, factor * PARENT.params, SPACE, np.random.default_rng(0))
    assert child.modes == PARENT.modes
    assert child.params == pytest.approx(factor * PARENT.params, rel=0.15)


def test_scaling_keeps_to_max_rank_and_to_pinned_bonds():
    space = Space("ring", singles(6), max_rank=5)
    genes = Genes(Chromosome.encode(PARENT, space), PARENT.shape, space, np.random.default_rng(0))
    genes.pinned.add(PARENT.edges[0])
    genes.resize(1e9, lambda bond, rank: 1.0)
    assert genes.chromosome().ranks == (2, 5, 5, 5, 5, 5)
