from functools import reduce

import numpy as np
import pytest
from scipy.optimize import approx_fprime

from tnsearch.data.structures import make_structure
from tnsearch.fitting.inherit import random_network
from tnsearch.models.ttgp.als import Effort, regress
from tnsearch.models.ttgp.compress import Candidate, Rows, choose
from tnsearch.models.ttgp.covariance import kronecker_factors, kronecker_variance, subset_variance
from tnsearch.models.ttgp.kernel import Grid, evidence
from tnsearch.models.ttgp.rows import evaluate, outer
from tnsearch.network import Network, Structure

SHAPE = (3, 4, 2, 3)
STRUCTURES = {
    name: make_structure(SHAPE, name, [2], [2, 0, 3, 1])
    for name in ("tt", "ring", "complete", "tucker", "h-tucker", "mera")
} | {
    "shared core": Structure(SHAPE, ((3, 0), (1,), (2,)), ((0, 1), (1, 2)), (3, 2)),
    "two parts": Structure(SHAPE, ((0,), (1,), (2,), (3,)), ((0, 1), (2, 3)), (2, 1)),
    "one core": Structure(SHAPE, ((0, 1, 2, 3),), (), ()),
}


def problem(structure, seed, rows=60):
    rng = np.random.default_rng(seed)
    features = [rng.standard_normal((rows, size)) for size in structure.shape]
    return random_network(structure, np.dtype(float), rng), features, rng.standard_normal(rows)


@pytest.mark.parametrize("size", [2, 3, 4, 9])
def test_interpolation_reproduces_polynomials_up_to_the_edges(size):
    x = np.linspace(-2, 3, 50)
    (weights,) = Grid(np.array([-2.0]), np.array([3.0]), (size,)).weights(x[:, None])
    for power in range(min(3, size)):
        assert weights @ np.linspace(-2, 3, size) ** power == pytest.approx(x**power)
    assert np.count_nonzero(weights, axis=1).max() <= 4


def test_an_outlier_does_not_stretch_the_grid():
    x = np.random.default_rng(0).random((2000, 1))
    x[0] = 1e6
    assert Grid.around(x, (5,)).high[0] < 1


@pytest.mark.parametrize("seed", range(3))
def test_the_evidence_gradient_equals_finite_differences(seed):
    rng = np.random.default_rng(seed)
    x, y, logs = rng.random((30, 3)), rng.standard_normal(30), rng.normal(-1, 0.5, 5)
    weights = Grid.around(x, (4, 6, 2)).weights(x)
    numeric = approx_fprime(logs, lambda at: evidence(at, weights, y)[0], 1e-7)
    assert evidence(logs, weights, y)[1] == pytest.approx(numeric, rel=1e-3, abs=1e-4)


@pytest.mark.parametrize("name", STRUCTURES)
def test_rows_equal_the_dense_tensor(name):
    network, features, _ = problem(STRUCTURES[name], 0)
    assert evaluate(network, features) == pytest.approx(
        outer(features) @ network.contract().ravel()
    )


@pytest.mark.parametrize("name", STRUCTURES)
@pytest.mark.parametrize("seed", range(2))
def test_sweeps_lower_the_true_loss(name, seed):
    network, features, y = problem(STRUCTURES[name], seed)
    fitted, losses = regress(network, features, y, 0.7, Effort(6, 0))
    values = fitted.contract().ravel()
    residual = y - outer(features) @ values
    assert losses[-1] == pytest.approx(residual @ residual + 0.7 * values @ values)
    assert (np.diff([y @ y, *losses]) < 1e-9).all()
    assert fitted.structure.edges == network.structure.edges


def test_the_kronecker_covariance_maximises_its_terms_of_the_elbo():
    _, features, _ = problem(STRUCTURES["tt"], 0)
    design, rng = outer(features), np.random.default_rng(1)

    def terms(factors):
        full = reduce(np.kron, factors)
        variance = (design @ full * design).sum(axis=1)
        assert kronecker_variance(factors, features) == pytest.approx(variance)
        return np.linalg.slogdet(full)[1] - full.trace() - variance.sum() / 0.5

    best = kronecker_factors(features, 0.5)
    for _ in range(20):
        nudges = [np.eye(size) + 1e-3 * rng.standard_normal((size, size)) for size in SHAPE]
        assert terms([n @ f @ n.T for n, f in zip(nudges, best, strict=True)]) < terms(best)


def test_a_subset_bounds_the_variance_from_above():
    _, features, _ = problem(STRUCTURES["tt"], 0)
    fewer = subset_variance([feature[:20] for feature in features], features, 0.5)
    assert (fewer >= subset_variance(features, features, 0.5)).all()


def test_a_lucky_candidate_is_not_picked():
    def constant(value, rank):
        structure = Structure((1, 1), ((0,), (1,)), ((0, 1),), (rank,))
        return Network(structure, (np.full((1, rank), value / rank), np.ones((1, rank))))

    held = Rows([np.ones((20, 1))] * 2, np.tile([1.3, -1.0], 10))
    fronts = [[constant(0.001, 3), constant(0.15, 1)]]
    mean, compression = choose(constant(0, 9), fronts, lambda network: network, held, 0.01, 18)
    assert compression.candidates[0].excess < 0
    assert (mean.params, compression.target_met) == (6, True)


@pytest.mark.parametrize(("excess", "bound"), [(0.01, 0.03), (-0.015, 0.02), (-0.05, -0.03)])
def test_only_a_clear_gain_offsets_the_margin(excess, bound):
    assert Candidate(1, excess, 0.02).bound == pytest.approx(bound)
