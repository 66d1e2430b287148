"""Spaces, individuals and populations that are made by hand."""

from dataclasses import replace
from math import prod
from unittest.mock import patch

import numpy as np
from hypothesis import strategies as st

from tests.networks import networks, nothing, target_of
from tnsearch import Structure, graph
from tnsearch.evolution import policy
from tnsearch.evolution.chromosome import Chromosome
from tnsearch.evolution.context import Context
from tnsearch.evolution.individual import Individual
from tnsearch.evolution.space import Space
from tnsearch.evolution.state import Settings, State
from tnsearch.fitting.fitter import Fitted
from tnsearch.fitting.inherit import random_network, tidy
from tnsearch.objective.goal import Goal

TOL = 0.1


def singles(order):
    """The groupings of a tensor whose tensorization is fixed."""
    return (tuple((mode,) for mode in range(order)),)


RING = Space("ring", singles(6))


def ring(ranks, placement=range(6)):
    """A structure of `RING`."""
    return graph("ring", 6).structure([5] * 6, list(ranks), list(placement))


def individual(structure, error=TOL, space=RING, ancestor=None):
    """An individual with random cores, which claims this error."""
    network = random_network(structure, np.dtype(float), np.random.default_rng(0))
    fitted = Fitted.gauged(network, error)
    genes = Chromosome.encode(fitted.structure, space)
    before = ancestor and Chromosome.encode(ancestor, space)
    return Individual(genes, fitted, prod(structure.shape) / fitted.params, 0, before)


def context_of(members, space=RING, tol=TOL, **settings):
    """A search with a population of these members, the first of which is also its front."""
    first = members[0].fitted
    target = target_of(np.ones(first.structure.shape))
    state = State(front=[first], population=list(members))
    return Context(target, space, Goal(target.size, tol=tol), Settings(**settings), state, nothing)


def only(*origins):
    """A context manager under which approximate searches use no other operators."""
    operators = dict.fromkeys(origins, 1.0)
    return patch.object(policy, "APPROXIMATE", replace(policy.APPROXIMATE, operators=operators))


@st.composite
def _on_fixed_graph(draw, regroups):
    name = draw(st.sampled_from(["tt", "ring", "peps", "complete", "tucker", "t-tree", "mera"]))
    cores = 4 if regroups or name == "complete" else 6
    groups = ((0, 1), (2,), (3, 4), (5,)) if regroups else singles(cores)[0]
    topology, order = graph(name, cores), sum(map(len, groups))
    shape = tuple(draw(st.integers(2, 4)) for _ in range(order))
    fixed = tuple(draw(st.permutations(range(cores)))) if draw(st.booleans()) else None
    space = Space(name, (groups,), draw(st.integers(2, 5)), fixed)
    held = topology.place(fixed or draw(st.permutations(range(cores))))
    modes = tuple(tuple(mode for g in slots for mode in groups[g]) for slots in held)
    ranks = tuple(draw(st.integers(1, min(3, space.max_rank))) for _ in topology.edges)
    return space, Structure(shape, modes, topology.edges, ranks).usable()


@st.composite
def _on_free_graph(draw):
    network = draw(networks())
    structure = tidy(Fitted.gauged(network, TOL).network).structure.usable()
    name = "auto" if structure.loops else draw(st.sampled_from(["auto", "tree"]))
    most = max(structure.ranks, default=1) + draw(st.integers(0, 3))
    return Space(name, singles(structure.order), most), structure


MEMBERS = {
    "fixed": _on_fixed_graph(regroups=False),
    "regrouping": _on_fixed_graph(regroups=True),
    "free": _on_free_graph(),
}
"""Strategies for a space and a structure in it."""


def assert_in_space(structure, space):
    assert sorted(sum(structure.modes, ())) == list(range(structure.order))
    assert all(1 <= rank <= space.max_rank for rank in structure.ranks)
    if space.free:
        assert not (space.topology == "tree" and structure.loops)
        return
    topology, groups = space.families[0]
    assert structure.edges == topology.edges
    assert list(map(bool, structure.modes)) == list(map(bool, topology.slots))
    if space.order is not None:
        held = [
            {mode for g in slots for mode in groups[g]} for slots in topology.place(space.order)
        ]
        assert list(map(set, structure.modes)) == held
    elif not space.regroups:
        assert tuple(map(len, structure.modes)) == topology.slots
