import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.evolution.populations import MEMBERS, RING, ring, singles
from tests.networks import quick
from tnsearch import graph
from tnsearch.evolution.chromosome import Chromosome
from tnsearch.evolution.placements import keys_of
from tnsearch.evolution.space import Space


def bonds(structure):
    return dict(zip(structure.edges, structure.ranks, strict=True))


@pytest.mark.parametrize("kind", MEMBERS)
@quick
@given(data=st.data())
def test_a_chromosome_decodes_to_what_it_encodes(kind, data):
    space, structure = data.draw(MEMBERS[kind])
    chromosome = Chromosome.encode(structure, space)
    decoded = chromosome.decode(structure.shape)
    assert (decoded.modes, bonds(decoded)) == (structure.modes, bonds(structure))
    assert chromosome.with_genes(chromosome.genes) == chromosome


@quick
@given(st.lists(st.floats(0, 9), min_size=6, max_size=6))
def test_any_keys_give_each_core_of_a_ring_one_mode(keys):
    chromosome = Chromosome.encode(ring([2] * 6), RING).with_genes([2] * 6 + keys)
    placement = [mode for (mode,) in chromosome.decode((5,) * 6).modes]
    assert sorted(placement) == list(range(6))
    assert [keys[mode] for mode in placement] == sorted(keys)


@quick
@given(st.permutations(range(7)))
def test_keys_sort_into_their_placement(placement):
    chromosome = Chromosome.on_graph(graph("tt", 7), (2,) * 6, keys_of(placement))
    assert chromosome.placement == tuple(placement)


def test_on_a_free_graph_rank_1_is_no_bond_and_a_key_chooses_a_core():
    train = graph("tt", 3).structure([4] * 3, [2, 3])
    chromosome = Chromosome.encode(train, Space("auto", singles(3)))
    ranks = [{(0, 2): 2, (2, 3): 3}.get(edge, 1) for edge in chromosome.edges]
    child = chromosome.with_genes([*ranks, 0.5, 3.5, 2.5]).decode(train.shape)
    assert (child.modes, bonds(child)) == (((0,), (), (2,), (1,)), {(0, 2): 2, (2, 3): 3})
