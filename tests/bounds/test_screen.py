from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.networks import networks, planted, quick, target_of
from tnsearch import graph
from tnsearch.bounds.screen import Screen, screen_of
from tnsearch.bounds.spectra import Spectra
from tnsearch.seriation.spectral import place


def screen_for(x, topology, max_rank=99):
    groups = tuple((mode,) for mode in range(x.ndim))
    return Screen(Spectra(target_of(x)), graph(topology, x.ndim), groups, max_rank)


@quick
@given(networks(), st.sampled_from([0.0, 0.01, 0.3]))
def test_the_screen_never_rejects_a_network_that_has_the_error(network, noise):
    clean = network.contract()
    x = clean + noise * abs(clean).mean() * np.random.default_rng(0).standard_normal(clean.shape)
    error = np.linalg.norm(x - clean) / np.linalg.norm(x)
    screen, placement = screen_of(Spectra(target_of(x)), network.structure, 99)
    ranks = np.array([network.structure.ranks], float)
    assert screen.passes(ranks, screen.needs(placement, error, likely=False))[0]


@pytest.mark.parametrize(
    ("topology", "order"), [("ring", 4), ("ring", 5), ("tt", 5), ("complete", 4)]
)
def test_branch_and_bound_lists_what_brute_force_does(topology, order):
    x, structure = planted(topology, order, seed=3, ranks=(1, 2))
    screen, limit = screen_for(x, topology, max_rank=3), structure.params + 20
    everywhere = screen.topology.placements
    expected = set()
    for placement, needs in zip(everywhere, screen.needs(everywhere, 1e-4, False), strict=True):
        for ranks in product((1, 2, 3), repeat=len(structure.edges)):
            candidate = screen.structure(placement, ranks)
            small = candidate.params < limit and candidate.usable() is candidate
            if small and screen.passes(np.array([ranks]), needs[None])[0]:
                expected.add(candidate)
    found = zip(*screen.below(everywhere, 1e-4, limit), strict=True)
    assert {screen.structure(*row) for row in found} == expected != set()


def test_repair_gives_ranks_that_pass_with_none_to_spare():
    screen = screen_for(planted("ring", 6, seed=0)[0], "ring")
    placements = screen.topology.placements[:20]
    needs = screen.needs(placements, 1e-4, likely=False)
    ranks = screen.repair(placements, np.random.default_rng(0).integers(1, 9, (20, 6)), needs)
    assert screen.passes(ranks, needs).all()
    for bond in range(6):
        lower = np.maximum(ranks - np.eye(6)[bond], 0.5)
        assert not (screen.passes(lower, needs) & (ranks[:, bond] > 1)).any()


def test_mutual_information_of_two_entangled_pairs():
    x = np.einsum("ac,bd->abcd", np.eye(4), np.eye(4))
    information = Spectra(target_of(x)).mutual_information(((0,), (1,), (2,), (3,)))
    np.testing.assert_allclose(information, 2 * np.log(4) * np.roll(np.eye(4), 2, 0), atol=1e-9)


@pytest.mark.parametrize("name", ["tt", "ring", "peps:3x3"])
def test_seriation_recovers_a_graph_from_its_shuffled_adjacency(name):
    topology = graph(name, 9)
    true = np.random.default_rng(0).permutation(9)
    similarity = 0.01 * (1 - np.eye(9))
    for u, v in topology.edges:
        similarity[true[u], true[v]] = similarity[true[v], true[u]] = 1
    found = place(similarity, topology)
    assert all(similarity[found[u], found[v]] == 1 for u, v in topology.edges)
