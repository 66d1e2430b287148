import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tnsearch.evolution.moves import MOVES, child_of, moves_of

from tests.networks import networks, quick
from tnsearch import graph
from tnsearch.evolution.chromosome import Chromosome, evolve, seeded
from tnsearch.evolution.space import Space
from tnsearch.fitting.fitter import Fitted
from tnsearch.fitting.inherit import inherit, random_network, tidy


@quick
@given(networks(), st.integers(0, 99))
def test_every_move_gives_a_child_that_can_inherit(network, seed):
    parent, rng = Fitted.gauged(tidy(network), 0.1), np.random.default_rng(seed)
    space = Space("auto", (), max_rank=9)
    for move in MOVES:
        if made := child_of(parent, move, parent.params, space, rng):
            child, pair = made
            start = inherit(parent.network, child, pair, rng)
            assert sorted(sum(child.modes, ())) == list(range(child.order))
            assert max(child.ranks, default=1) <= 9
            assert tuple(core.shape for core in start.cores) == child.core_shapes
            assert np.isfinite(start.contract()).all()


@pytest.mark.parametrize("name", ["ring", "peps", "mera", "tucker"])
@pytest.mark.parametrize("order", [None, (0, 1, 2, 3, 4, 5)])
def test_moves_stay_on_a_fixed_graph(name, order):
    topology, rng = graph(name, 6), np.random.default_rng(0)
    structure = topology.structure([3] * 6, [2] * len(topology.edges))
    parent = Fitted.gauged(random_network(structure, np.dtype(float), rng), 0.1)
    space = Space(name, (tuple((m,) for m in range(6)),), order=order)
    for move in 5 * moves_of(space):
        child, _ = child_of(parent, move, parent.params, space, rng)
        assert child.edges == topology.edges
        assert tuple(map(len, child.modes)) == topology.slots
        assert order is None or child.modes == structure.modes


@quick
@given(st.permutations(range(7)))
def test_a_chromosome_decodes_to_what_it_encodes(placement):
    chromosome = Chromosome.encode([3, 1, 2], placement)
    assert (chromosome.ranks, chromosome.placement) == ((3, 1, 2), tuple(placement))


def test_evolution_finds_ranks_and_placement_and_leaves_random_alone():
    def evaluate(brood):
        for child in brood:
            genes = np.array([*child.ranks, *child.placement])
            child.merit = -abs(genes - [4, 2, 3, 1, 0, 3, 2]).sum()

    first = [Chromosome.encode([1, 1, 1], range(4))]
    evaluate(first)
    before = random.getstate()
    with seeded(np.random.default_rng(0)):
        born = evolve(first, 20, 30, 5, True, evaluate)
    assert max(child.merit for child in born) == 0
    assert max(max(child.ranks) for child in born) <= 5
    assert random.getstate() == before
