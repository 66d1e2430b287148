from math import log

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.networks import quick
from tnsearch import graph
from tnsearch.objective.goal import Goal
from tnsearch.objective.objective import Objective, front_slope

GOALS = [{}, {"tol": 0.1}, {"max_params": 500}, {"penalty": 10}, {"validated": True}]


def objective(slope=2.0, **goal):
    return Objective(Goal(10_000, **goal), 500, 0.1, 0.9, slope, 0.1, 1.0)


@pytest.mark.parametrize("goal", GOALS)
@quick
@given(st.integers(400, 700), st.floats(0.095, 0.5))
def test_near_the_goal_less_error_and_less_size_both_cost_less(goal, size, error):
    cost = objective(**goal).cost
    assert cost(size, error) < min(cost(size + 20, error), cost(size, 1.05 * error))


@pytest.mark.parametrize("goal", [{"tol": 0.1}, {"max_params": 500}])
@pytest.mark.parametrize("factor", [0.7, 0.95, 1.05, 1.4])
def test_along_the_front_the_goal_costs_least(goal, factor):
    cost = objective(**goal).cost
    assert cost(500, 0.1) < cost(500 / factor**2, 0.1 * factor)


@pytest.mark.parametrize("goal", GOALS)
def test_error_for_inverts_cost(goal):
    near = objective(**goal)
    assert near.error_for(450, near.cost(450, 0.13)) == pytest.approx(0.13, rel=1e-3)


def test_at_the_tolerance_cost_is_the_log_of_size():
    assert objective(tol=0.1).cost(300, 0.1) == pytest.approx(log(300))


def test_the_slope_of_a_power_law_is_its_exponent():
    points = [(round(100 * 1.2**k), 0.5 / 1.2 ** (k / 3)) for k in range(30)]
    assert front_slope(points, Goal(10**6, max_params=5000)) == pytest.approx(3, rel=0.01)


def test_an_error_that_drops_at_once_means_exact_recovery():
    goal = Goal(10**6, tol=1e-6)
    slope = front_slope([(10, 0.9), (100, 0.5), (1000, 1e-12)], goal)
    assert objective(slope, tol=1e-6).exact_recovery
    assert not objective(tol=0.1).exact_recovery


def test_only_loops_are_expected_to_gain_from_longer_annealing():
    def factor(name, sweeps):
        structure = graph(name, 4).structure([3] * 4, [2] * len(graph(name, 4).edges))
        return objective(tol=0.1).polish_factor(structure, sweeps, sweep_work=1e-3)

    assert factor("ring", 10) < factor("ring", 100) < factor("ring", 10**6) == 1
    assert factor("tt", 10) == 1


@pytest.mark.parametrize("slope", [0.1, 2.0, 30.0])
def test_the_dense_array_never_leads_a_search_for_a_small_size(slope):
    aimed = objective(slope, max_params=500)
    assert aimed.cost(10_000, 0.0) > aimed.cost(500, 0.1)


@pytest.mark.parametrize("slope", [0.5, 1.0, 3.0])
def test_a_tiny_network_far_from_tol_never_leads(slope):
    aimed = Objective(Goal(65_536, tol=0.1), 16_000, 0.1, 0.55, slope)
    assert aimed.cost(64, 0.5) > aimed.cost(16_000, 0.1)
