from math import inf

import pytest

from tests.evolution.populations import TOL, individual, ring
from tests.networks import nothing, reference, target_of
from tnsearch.evolution.race import RaceJob
from tnsearch.fitting.inherit import truncate
from tnsearch.fitting.solve import Effort
from tnsearch.objective.goal import Goal
from tnsearch.objective.objective import Objective

NEEDED, USELESS = ring([4, 3, 3, 3, 3, 3]), ring([2, 3, 3, 4, 3, 4])
WRONG = ring([3] * 6, [0, 3, 1, 5, 2, 4])
TRUE = individual(NEEDED).fitted.network
PARENT = truncate(TRUE, [2, 3, 3, 3, 3, 3])
TARGET = target_of(reference(TRUE))
OBJECTIVE = Objective(Goal(TARGET.size, tol=TOL), NEEDED.params, TOL, 1.0, 1.0)


def race(structures, parent, bar=inf):
    first, *others = structures
    job = RaceJob(
        first,
        Effort(40, 0.01, OBJECTIVE.enough, TOL),
        0,
        False,
        parent,
        siblings=tuple((structure, None) for structure in others),
        objective=OBJECTIVE,
        bar=bar,
        max_work=1e3,
    )
    return job.run(TARGET, nothing)


@pytest.mark.parametrize("step", [1, -1])
def test_the_child_with_the_bond_that_is_needed_wins(step):
    (winner,) = race([NEEDED, USELESS][::step], PARENT).found
    assert winner.structure == NEEDED
    assert winner.error == pytest.approx(TARGET.error(winner.network))
    assert winner.error < TOL


@pytest.mark.parametrize("step", [1, -1])
def test_from_random_cores_the_right_placement_wins(step):
    (winner,) = race([NEEDED, WRONG][::step], None).found
    assert winner.structure.modes == NEEDED.modes


def test_a_brood_that_cannot_reach_the_bar_is_dropped_early():
    dropped = race([USELESS], PARENT, bar=OBJECTIVE.cost(NEEDED.params / 2, TOL))
    assert not dropped.found
    assert 0 < dropped.work < race([USELESS], PARENT).work / 2
