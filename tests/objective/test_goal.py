import pytest

from tnsearch.objective.goal import Goal

POINTS = [(10, 0.9), (50, 0.2), (200, 0.1), (900, 0.05)]


@pytest.mark.parametrize(
    ("options", "size"),
    [
        ({"tol": 0.15}, 200),
        ({"tol": 0.2}, 50),
        ({"tol": 0.01}, 900),
        ({"max_params": 200}, 200),
        ({"max_params": 199}, 50),
        ({"max_params": 5}, 10),
        ({"penalty": 20}, 200),
        ({"validated": True}, 900),
        ({}, 50),
    ],
)
def test_a_goal_picks_its_point_or_else_the_nearest(options, size):
    assert POINTS[Goal(1000, **options).pick(POINTS)][0] == size


@pytest.mark.parametrize("options", [{}, {"tol": 0}, {"max_params": 999}])
def test_the_smallest_exact_fit_is_picked(options):
    assert Goal(1000, **options).pick([(10, 0.9), (50, 0.01), (600, 1e-11), (700, 1e-15)]) == 2
