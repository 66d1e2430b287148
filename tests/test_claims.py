"""What a result claims is true, and ordinary inputs get the answer that is known for them."""

from functools import partial

import numpy as np
import pytest

import tnsearch

search = partial(tnsearch.search, workers=0)


def normal(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape)


def test_max_rank_holds_where_the_tensor_needs_more():
    x = np.einsum("ia,ajb,bk->ijk", normal(10, 4), normal(4, 10, 4), normal(4, 10, seed=1))
    result = search(x, tol=1e-6, max_rank=3, max_fits=20)
    assert all(rank <= 3 for point in result.front for rank in point.structure.ranks)
    assert not search(x, "tt", tol=1e-6, max_rank=3, max_fits=5).target_met


def test_interleaved_trains_are_taken_apart():
    rng, cores = np.random.default_rng(2), []
    for left, right in zip([1] + [2] * 9, [2] * 9 + [1], strict=True):
        even, odd = rng.standard_normal((2, left, 2, right))
        cores.append(np.einsum("aib,cd->acibd", even, np.eye(left)).reshape(left**2, 2, -1))
        cores.append(np.einsum("ab,cid->acibd", np.eye(right), odd).reshape(-1, 2, right**2))
    order = (*range(0, 20, 2), *range(1, 20, 2))
    result = search(cores, "tt", tol=1e-4, order=order, max_fits=4)
    assert (result.target_met, max(result.structure.ranks)) == (True, 2)
    assert sum(result.structure.modes, ()) == order


def test_a_graph_with_more_bonds_than_numpy_has_axes():
    x = np.sin(np.arange(2**20) / 999).reshape([2] * 12 + [4] * 4)
    assert search(x, "complete", tol=0.02, max_fits=1).target_met


@pytest.mark.parametrize("rank", [20, 50])
def test_a_large_tucker_core_is_fitted(rank):
    x = normal(64, 64, 64)
    result = tnsearch.fit(x, tnsearch.graph("tucker", 3).structure(x.shape, [rank] * 3))
    assert result.structure.ranks == (rank,) * 3
    assert result.error**2 < 1 - (rank / 64) ** 3  # what random bases would leave


@pytest.mark.parametrize("masked", [False, True])
@pytest.mark.parametrize("topology", ["auto", "ring", "mera"])
@pytest.mark.parametrize("shape", [(5, 4, 5, 4), (31, 36)])
def test_nothing_is_worse_than_its_start(shape, topology, masked):
    x = np.cos(np.indices(shape).prod(0) / 9) + 0.3 * normal(*shape)
    mask = normal(*shape, seed=1) < 0.5 if masked else None
    start = search(x, topology, mask=mask, max_params=160, max_fits=12)
    assert tnsearch.fit(x, start, mask=mask).error <= start.error
    for fits in (1, 4):
        again = partial(search, x, topology, mask=mask, start=start, max_fits=fits)
        assert again(max_params=160).error <= start.error * (1 + 1e-12)
    assert again(tol=start.error * (1 + 1e-12)).params <= start.params


@pytest.mark.parametrize("order", [4, 5, 6])
def test_a_tensorized_mera_starts_a_mera(order):
    x = np.sin(np.indices((16, 32)).prod(0) / 40)
    start = search(x, "mera", max_params=300, order=range(order), max_fits=3)
    assert start.structure.order < order
    result = search(x, "mera", max_params=300, start=start, max_fits=6)
    assert result.structure.edges == start.structure.edges
    assert np.linalg.norm(result.reconstruct() - x) <= start.error * np.linalg.norm(x) + 1e-9


def test_a_mask_of_another_type_is_named():
    with pytest.raises(tnsearch.InputError, match="the mask cannot be used"):
        search(np.ones((3, 3)), mask={})
