import numpy as np

from tests.evolution.populations import RING, individual, ring, singles
from tnsearch import graph
from tnsearch.evolution.chromosome import Chromosome
from tnsearch.evolution.crossover import CROSSOVERS, related
from tnsearch.evolution.space import Space

ANCESTOR = ring([3] * 6)


def joined(first, second, ancestor=ANCESTOR, space=RING):
    mate = individual(second, space=space, ancestor=ancestor)
    child = CROSSOVERS["join"](Chromosome.encode(first, space), mate, np.random.default_rng(0))
    return child and child.decode(first.shape)


def test_join_carries_the_ranks_of_both_siblings():
    first, second = ring([4, 2, 3, 3, 3, 3]), ring([3, 3, 3, 2, 5, 3])
    assert joined(first, second) == joined(second, first) == ring([4, 2, 3, 2, 5, 3])


def test_join_carries_the_swaps_of_both_siblings():
    first, second = ring([3] * 6, [1, 0, 2, 3, 4, 5]), ring([3] * 6, [0, 1, 2, 4, 3, 5])
    assert joined(first, second) == ring([3] * 6, [1, 0, 2, 4, 3, 5])


def test_join_carries_the_new_bonds_of_both_siblings():
    def with_bonds(*edges):
        bonds = dict.fromkeys(ANCESTOR.edges, 3) | dict.fromkeys(edges, 2)
        return ANCESTOR.rewired(ANCESTOR.modes, bonds)

    child = joined(with_bonds((0, 2)), with_bonds((3, 5)), space=Space("auto", singles(6)))
    assert child.key == with_bonds((0, 2), (3, 5)).key


def test_join_needs_a_mate_that_improved_on_its_parent():
    assert joined(ANCESTOR, ring([2] * 6), ancestor=None) is None


def test_uniform_crossover_takes_each_gene_from_either_parent():
    parent, mate = individual(ring([2] * 6)), individual(ring([3] * 6, [1, 2, 3, 4, 5, 0]))
    rng = np.random.default_rng(0)
    genes = np.array([CROSSOVERS["uniform"](parent.chromosome, mate, rng).genes for _ in range(99)])
    own, other = genes == parent.chromosome.genes, genes == mate.chromosome.genes
    assert (own != other).all()
    assert (own.any(0) & other.any(0)).all()
    assert (own.any(1) & other.any(1)).mean() > 0.5


def test_mates_share_a_graph_and_most_of_a_placement():
    own = Chromosome.encode(ANCESTOR, RING)
    train = graph("tt", 6).structure([5] * 6, [3] * 5)
    assert related(own, Chromosome.encode(ring([2] * 6), RING))
    assert not related(own, Chromosome.encode(ring([3] * 6, [1, 2, 3, 4, 5, 0]), RING))
    assert not related(own, Chromosome.encode(train, RING))
