from collections import Counter
from itertools import permutations

import numpy as np
import pytest

from tests.evolution.populations import TOL, context_of, individual, ring
from tnsearch.evolution import selection
from tnsearch.evolution.individual import Individual
from tnsearch.evolution.population import admit
from tnsearch.fitting.fitter import Fitted

PLACEMENTS = [(0, *middle, 5) for middle in permutations(range(1, 5))]
"""Each puts a ring in a niche of its own."""
ONE = individual(ring([2] * 6))


def by_error(count):
    """Individuals of one size, each in its own niche, the fittest first."""
    return [individual(ring([3] * 6, PLACEMENTS[k]), TOL * (1 + k / 4)) for k in range(count)]


def by_size(count):
    """The same, but of one error."""
    return [individual(ring([2 + k] * 6, PLACEMENTS[k])) for k in range(count)]


def with_fitness(ratio, error):
    return Individual(ONE.chromosome, Fitted(ONE.fitted.network, error, weights=()), ratio, 0)


def wins(context, population):
    rng = np.random.default_rng(0)
    won = Counter(context.select(population, context.objective, rng) for _ in range(400))
    return [won[member] for member in population]


def test_fitness_is_compression_ratio_and_rse():
    assert ONE.fitness.values == pytest.approx((5**6 / 120, TOL**2))
    assert with_fitness(3, 0.1).fitness.dominates(with_fitness(2, 0.2).fitness)
    assert not with_fitness(3, 0.2).fitness.dominates(with_fitness(2, 0.1).fitness)


@pytest.mark.parametrize("ranked", [by_error, by_size])
def test_the_fitter_are_parents_more_often(ranked):
    population = ranked(6)
    counts = wins(context_of(population), population[::-1])[::-1]
    assert counts[0] > 3 * counts[-1]
    assert sum(counts[:3]) > 2 * sum(counts[3:])


def test_a_niche_that_keeps_failing_gives_way():
    population = by_error(2)
    context = context_of(population)
    context.state.failures[population[0].niche] = 10**9
    first, second = wins(context, population)
    assert second > 2 * first


@pytest.mark.parametrize("ranked", [by_error, by_size])
def test_the_fittest_survive(ranked):
    population = ranked(14)
    context = context_of(population, population=1)
    context.state.population = []
    for k in np.random.default_rng(1).permutation(len(population)):
        admit(context, [population[k].fitted], 0)
    kept = {member.fitted for member in context.state.population}
    assert 0 < len(kept) < len(population)
    assert kept == {member.fitted for member in population[: len(kept)]}


def test_survivors_keep_room_for_other_niches_and_no_structure_twice():
    crowd = [individual(ring([rank] * 6)) for rank in (2, 2, 3, 4, 5)]
    other = individual(ring([6] * 6, PLACEMENTS[1]))
    kept = selection.survivors_near_goal([*crowd, other], range(6), count=3, niche_size=2)
    assert kept == [crowd[0], crowd[2], other]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("count", [2, 4, 15])
def test_nsga2_keeps_the_ends_and_the_non_dominated(seed, count):
    points = np.random.default_rng(seed).lognormal(size=(30, 2))
    population = [with_fitness(*point) for point in points]
    front = {a for a in population if not any(b.fitness.dominates(a.fitness) for b in population)}
    kept = set(selection.survivors_on_front(population, count))
    assert len(kept) == count
    assert kept <= front or front <= kept
    assert {population[points[:, 0].argmax()], population[points[:, 1].argmin()]} <= kept


def test_nsga2_thins_the_front_where_it_is_crowded():
    ratios = [1, 9.8, 9.9, 10, 10.1, 10.2, 100, 1000]
    population = [with_fitness(ratio, ratio / 2000) for ratio in ratios]
    kept = {member.ratio for member in selection.survivors_on_front(population, 5)}
    assert kept == {1, 9.8, 10.2, 100, 1000}


def test_with_no_goal_the_population_spans_the_front():
    front = [individual(ring([rank] * 6), 0.5 / rank) for rank in range(1, 16)]
    dominated = [individual(ring([k] * 6, PLACEMENTS[1]), 0.9) for k in range(2, 16)]
    context = context_of(front[:1], tol=None, population=1)
    admit(context, [member.fitted for member in dominated + front[1:]], 0)
    kept = {member.fitted for member in context.state.population}
    assert {front[0].fitted, front[-1].fitted} <= kept < {member.fitted for member in front}
