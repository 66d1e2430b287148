import random

import numpy as np
import pytest

from tnsearch.evolution.deap_tools import Fitness, nsga2, tournaments, uniform_crossover


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng: tournaments(range(20), 30, 2, rng),
        lambda rng: uniform_crossover([([0] * 30, [1] * 30)], 0.5, rng),
    ],
)
def test_operators_depend_on_their_generator_alone_and_leave_random_as_it_was(draw):
    first = draw(np.random.default_rng(0))
    random.random()
    before = random.getstate()
    assert first == draw(np.random.default_rng(0)) != draw(np.random.default_rng(1))
    assert random.getstate() == before


def test_an_exact_fit_has_a_place_on_the_front():
    assert nsga2([Fitness((2, 0.5)), Fitness((1, 0.0)), Fitness((3, 0.1))], 2) == [1, 2]
