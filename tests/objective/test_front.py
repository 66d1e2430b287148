from collections import namedtuple

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.networks import quick
from tnsearch.objective.front import extended, non_dominated
from tnsearch.objective.goal import Goal

Point = namedtuple("Point", "params error")


@quick
@given(st.lists(st.builds(Point, st.integers(1, 9), st.floats(0, 1))))
def test_the_front_is_what_nothing_dominates(points):
    def dominated(a):
        return any(b != a and b.params <= a.params and b.error <= a.error for b in points)

    assert non_dominated(points) == sorted({point for point in points if not dominated(point)})


def test_a_larger_exact_fit_adds_nothing():
    assert extended([Point(5, 1e-12)], [Point(9, 1e-15)], Goal(100)) == [Point(5, 1e-12)]


@pytest.mark.parametrize("options", [{}, {"tol": 0.0021}, {"max_params": 333}])
def test_a_crowded_front_is_thinned_but_keeps_its_ends_and_its_pick(options):
    goal, points = Goal(1000, **options), [Point(size, 1 / size) for size in range(1, 500)]
    kept = extended([], points, goal)
    assert len(kept) < len(points)
    assert {points[0], points[goal.pick(points)], points[-1]} <= set(kept)
