import json
from itertools import permutations

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.random import default_rng
from scipy.sparse.csgraph import laplacian

from problems.qubits import data
from tnsearch import InputError, seriate
from tnsearch.network.topology import build_topology
from tnsearch.seriation.placement import parse_slots
from tnsearch.seriation.refine import _path_moves, _swaps, cost
from tnsearch.seriation.spectral import path_order, place

seeded = settings(derandomize=True, max_examples=40, deadline=None, database=None)


def is_chain(order):
    return (abs(np.diff(order)) == 1).all()


def weights(seed, count, density=1.0):
    rng = default_rng(seed)
    upper = np.triu(rng.random((count, count)) * (rng.random((count, count)) < density), 1)
    return upper + upper.T


@pytest.mark.parametrize("flip", [0.05, 0.2, 0.4, np.linspace(0.05, 0.4, 199)])
def test_a_long_chain_is_recovered_exactly(flip):
    shuffle = default_rng(1).permutation(200)
    table = data.markov_chain(default_rng(0), 10_000, 200, flip)[:, shuffle]
    assert is_chain(shuffle[seriate(table).order])


@pytest.mark.parametrize("normalized", [False, True])
def test_the_papers_method_and_spectrum(normalized):
    table = data.ising_tree(default_rng(0), 500, data.random_tree(default_rng(0), 8))
    result = seriate(table, refine=False, denoise=False, normalized=normalized)
    shared = result.mutual_information
    values, vectors = np.linalg.eigh(laplacian(shared, normed=normalized))
    fiedler = vectors[:, 1] / shared.sum(1) ** (normalized / 2)
    assert np.allclose(result.spectrum, values)
    assert abs(np.corrcoef(result.embedding[:, 0], fiedler)[0, 1]) == pytest.approx(1)
    assert is_chain(np.argsort(np.argsort(fiedler))[result.order])
    x = np.argsort(result.order)
    assert result.cost_after == pytest.approx((shared * (x[:, None] - x) ** 2).sum() / 2)


@seeded
@given(
    st.integers(0, 999),
    st.integers(1, 10),
    st.sampled_from([0, 0.2, 1]),
    st.sampled_from(["path", "ring", "t-tree", "tucker"]),
)
def test_refining_never_costs_more(seed, count, density, topology):
    result = seriate(similarity=weights(seed, count, density), topology=topology)
    assert sorted(result.order) == sorted(result.spectral_order) == list(range(count))
    assert result.cost_after <= min(result.cost_spectral, result.cost_before) + 1e-9
    json.dumps(result.summary(), allow_nan=False)


def distances(spec, count):
    return build_topology(spec, count).distances()


def test_every_move_is_priced_exactly():
    w, squares = weights(0, 6), distances("tt", 6) ** 2
    priced, start = _path_moves(w), cost(w, squares, np.arange(6))
    assert np.allclose(priced[:, :6], _swaps(w, squares))
    for a, b in permutations(range(6), 2):
        swapped, moved = list(range(6)), list(range(6))
        swapped[a], swapped[b] = b, a
        moved.insert(b, moved.pop(a))
        changes = [cost(w, squares, order) - start for order in (swapped, moved)]
        assert np.allclose(changes, priced[a, [b, 6 + b]])


@pytest.mark.parametrize(
    ("topology", "count"),
    [("ring", 30), ("grid", 12), ("grid:3x20", 60), ("grid:8x8", 64), (nx.petersen_graph(), 10)],
)
def test_a_planted_graph_is_recovered(topology, count):
    apart, shuffle = (
        distances(parse_slots(topology, count), count),
        default_rng(0).permutation(count),
    )
    similarity = (0.3**apart * (2 + weights(0, count)))[np.ix_(shuffle, shuffle)]
    order = shuffle[seriate(similarity=similarity, topology=topology).order]
    assert np.array_equal(apart[np.ix_(order, order)], apart)


def test_constant_columns_do_not_disturb_a_ring():
    similarity = np.pad(0.3 ** distances("ring", 9), (2, 0))
    order = seriate(similarity=similarity, topology="ring", refine=False).order
    assert order[-2:].tolist() == [0, 1]
    assert set(np.diff(order[:-2]) % 9) in ({1}, {8})


def test_the_searchs_seeds_find_a_path_and_a_grid():
    assert is_chain(path_order(1e-20 * 0.5 ** distances("tt", 8)))
    apart, shuffle = distances("peps", 6), default_rng(0).permutation(6)
    order = shuffle[place(0.3 ** apart[np.ix_(shuffle, shuffle)], build_topology("peps", 6))]
    assert np.array_equal(apart[np.ix_(order, order)], apart)


def test_the_proposed_tree_is_the_planted_one():
    couplings = data.random_tree(default_rng(0), 9)
    tree = seriate(data.ising_tree(default_rng(0), 20_000, couplings)).tree
    assert set(map(frozenset, tree)) == set(map(frozenset, couplings))


def test_groups_stay_whole_and_constant_columns_go_last():
    rng = default_rng(0)
    parts = [data.markov_chain(rng, 3000, 7), data.markov_chain(rng, 3000, 5), np.ones((3000, 1))]
    shuffle = rng.permutation(13)
    for refine in (False, True):
        result = seriate(np.hstack(parts)[:, shuffle], refine=refine, normalized=True)
        order = shuffle[result.order]
        assert order[-1] == 12
        assert (abs(np.diff(order[:-1])) != 1).sum() <= 1
        assert result.stability.verdict == "ambiguous"
        assert not result.embedding[result.order[-1]].any()


@seeded
@given(st.permutations(range(12)))
def test_a_repeated_eigenvalue_keeps_the_rows_of_bars_and_stripes_whole(shuffle):
    result = seriate(data.bars_and_stripes()[:, shuffle])
    for order in (result.spectral_order, result.order):
        assert not np.ptp(np.array(shuffle)[order].reshape(4, 3) // 3, axis=1).any()


@pytest.mark.parametrize("table", [[[0, 1, 1]], np.ones((9, 3)), data.bit_strings(3)])
def test_without_information_the_order_stays(table):
    result = seriate(table)
    assert (result.order.tolist(), result.stability.verdict) == ([0, 1, 2], "weak")
    assert "weak" in str(result)


@pytest.mark.parametrize(
    ("table", "verdict"),
    [
        (data.markov_chain(default_rng(0), 5000, 20), "stable"),
        (data.markov_chain(default_rng(0), 40, 40, 0.25), "unstable"),
        (data.bars_and_stripes().repeat(100, 0), "ambiguous"),
        (default_rng(0).integers(2, size=(500, 20)), "weak"),
    ],
)
def test_verdicts(table, verdict):
    assert seriate(table).stability.verdict == verdict


def test_it_repeats_and_leaves_the_callers_state_alone():
    table = data.markov_chain(default_rng(0), 50, 10)
    copy, state = table.copy(), str(np.random.get_state())  # noqa: NPY002
    first, second = seriate(table), seriate(table)
    assert np.array_equal(table, copy)
    table[:] = 0  # the verdict comes later, from its own copy
    assert first.summary() == second.summary() == seriate(copy).summary()
    assert str(np.random.get_state()) == state  # noqa: NPY002


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "either samples or"),
        ({"samples": weights(0, 4)}, "pass it as the similarity"),
        ({"similarity": np.ones((2, 3))}, "square"),
        ({"similarity": [[0, 1], [2, 0]]}, r"\(0, 1\) differs"),
        ({"similarity": -weights(0, 3)}, "negative"),
        ({"similarity": [[0, np.nan], [1, 0]]}, "not finite"),
        ({"similarity": [["a", "b"], ["b", "a"]]}, "real numbers"),
        ({"samples": np.eye(5), "topology": "grid:2x3"}, "6 nodes, but there are 5"),
        ({"samples": np.eye(5), "topology": "grid"}, "5 variables fill no grid"),
        ({"samples": np.eye(4), "topology": "grid:0x2"}, "'grid:0x2' needs rows and columns"),
        ({"samples": np.eye(4), "topology": "gridd"}, "'gridd': did you mean 'grid'"),
        ({"samples": np.eye(4), "topology": "pth"}, "did you mean 'path'"),
        ({"similarity": np.full((3, 3), 1e308)}, r"\(0, 1\) is above 1e\+150"),
        ({"samples": np.eye(5), "topology": "tree"}, "proposes a tree"),
        ({"samples": np.eye(5), "resamples": -1}, "0 or more"),
    ],
)
def test_faults_are_named(options, cause):
    with pytest.raises(InputError, match=cause):
        seriate(**options)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("scale", [1e-150, 1e150])
def test_the_scale_of_a_similarity_is_free(scale):
    result = seriate(similarity=scale * weights(0, 7))
    assert np.array_equal(result.order, seriate(similarity=weights(0, 7)).order)
    json.dumps(result.summary(), allow_nan=False)
