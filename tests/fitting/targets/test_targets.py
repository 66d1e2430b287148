import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.networks import networks, nothing, planted, quick, reference, target_of
from tnsearch import Network, Structure, graph
from tnsearch.fitting.entrywise import EntrywiseAls
from tnsearch.fitting.gauge import balance
from tnsearch.fitting.inherit import random_network
from tnsearch.fitting.multistart import refit
from tnsearch.fitting.solve import Effort, Solver
from tnsearch.fitting.svd import gram
from tnsearch.fitting.targets.factored import FactoredTarget
from tnsearch.fitting.targets.masked import MaskedTarget
from tnsearch.fitting.tuning import INITIAL_RIDGE
from tnsearch.network.entries import values_at

REAL = np.dtype(float)


def unit(network):
    scale = 1 / np.linalg.norm(reference(network))
    return Network(network.structure, balance(list(network.cores), scale))


def other_on(shape, dtype, name, seed):
    rng, topology = np.random.default_rng(seed), graph(name, len(shape))
    ranks = rng.integers(1, 3, len(topology.edges)).tolist()
    structure = topology.structure(shape, ranks, rng.permutation(len(shape)).tolist())
    return random_network(structure.usable(), dtype, rng)


def some_entries(x, share, held=0):
    rng = np.random.default_rng(0)
    flat = rng.permutation(x.size)[: max(2, int(share * x.size))]
    values = x.ravel()[flat]
    coordinates = np.array(np.unravel_index(flat, x.shape))
    return MaskedTarget(x.shape, coordinates, values / np.linalg.norm(values), held)


@quick
@given(networks(), st.sampled_from(["tt", "ring", "h-tucker"]), st.integers(0, 9))
def test_a_network_as_target_acts_like_its_dense_tensor(network, name, seed):
    factored, dense = FactoredTarget(unit(network)), target_of(reference(network))
    other = other_on(dense.shape, dense.dtype, name, seed)
    assert factored.error(other) == pytest.approx(dense.error(other), abs=1e-7)
    np.testing.assert_allclose(factored.gram([1, 0]), gram(dense.data, [1, 0]), atol=1e-12)
    als = factored.sweeper(other.structure, coarse=False)
    als.start(other)
    reported = als.sweep(1.0, 1e-9)
    assert reported == pytest.approx(dense.error(als.network()) ** 2, abs=1e-6)
    assert reported <= dense.error(other) ** 2 + 1e-6


@quick
@given(networks())
def test_a_sweep_over_entries_lowers_their_error_and_estimates_them(network):
    shape, dtype = network.structure.shape, network.cores[0].dtype
    target = some_entries(np.random.default_rng(1).standard_normal(shape).astype(dtype), 0.6)
    np.testing.assert_allclose(
        values_at(network, target.coordinates), reference(network)[tuple(target.coordinates)]
    )
    als = EntrywiseAls(network.structure, len(target.values), dtype)
    als.load(network, target.coordinates, target.values)
    estimates = als.sweep(1.0, 1e-9)
    np.testing.assert_allclose(estimates, values_at(als.network(), target.coordinates), atol=1e-7)
    assert target.error(als.network()) <= target.error(network) + 1e-4


def test_held_out_entries_do_not_steer_a_sweep():
    x, structure = planted("ring", 8, seed=0, ranks=(2, 2))
    target = some_entries(x, 0.4, held=200)
    spoilt = np.append(target.values[:-200], np.ones(200))
    start = random_network(structure, REAL, np.random.default_rng(0))
    cores = []
    for values in (target.values, spoilt):
        als = MaskedTarget(x.shape, target.coordinates, values, 200).sweeper(structure, False)
        als.start(start)
        als.sweep(1.0, 0.01)
        cores.append(np.concatenate([core.ravel() for core in als.network().cores]))
    np.testing.assert_array_equal(*cores)


def test_a_ring_is_completed_and_refitted():
    x, structure = planted("ring", 8, seed=0, ranks=(2, 2))
    target, rng = some_entries(x, 0.3, held=200), np.random.default_rng(1)
    solver = Solver(target, structure, Effort(30, INITIAL_RIDGE, 1e-7, 1e-7, shrink=0.5))
    fits = [solver.fit(random_network(structure, REAL, rng), nothing) for _ in range(3)]
    best = min(fits, key=lambda fit: fit.error)
    model = reference(refit(target, best.network, 0.5, best.error, nothing))
    assert np.linalg.norm(model / np.linalg.norm(model) - x / np.linalg.norm(x)) < 1e-5


def test_the_cost_of_a_sweep_follows_the_entries():
    structure = Structure((1000,) * 4, ((0,), (1,), (2,), (3,)), ((0, 1), (1, 2), (2, 3)), (3,) * 3)
    few, many = (EntrywiseAls(structure, count, REAL) for count in (10**6, 10**7))
    assert many.work / few.work == pytest.approx(10, rel=0.1)
    assert many.peak < 100 * 10**7


@quick
@given(networks())
def test_every_target_measures_a_norm_over_its_known_entries(network):
    x = reference(network)
    masked = some_entries(x, 0.5)
    for target in (target_of(x), FactoredTarget(unit(network))):
        assert target.norm_of(network) == pytest.approx(np.linalg.norm(x))
    assert masked.norm_of(network) == pytest.approx(np.linalg.norm(x[tuple(masked.coordinates)]))


def test_a_preconditioned_target_maps_its_exact_fit_back():
    x, structure = planted("tt", 4, seed=0, ranks=(2, 2))
    target = target_of(x)
    changed, restore = target.preconditioned(np.random.default_rng(0))
    network = changed.decompose(structure, 1e-12, 1e-12, nothing)
    assert target.error(unit(network)) > 0.1
    assert target.error(unit(restore(network))) < 1e-9
