"""Who has children, and who survives. Both are decided by (compression ratio, RSE)."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from tnsearch.evolution.deap_tools import nsga2, tournaments
from tnsearch.evolution.individual import Individual
from tnsearch.evolution.policy import Policy
from tnsearch.objective.objective import Objective


def cost(individual: Individual, objective: Objective) -> float:
    """The individual's fitness on the objective's scale. Lower is better."""
    ratio, rse = individual.fitness.values
    fitted = individual.fitted
    factor = objective.polish_factor(fitted.structure, fitted.sweeps, fitted.sweep_work)
    return objective.cost(objective.goal.entries / ratio, rse**0.5 * factor)


def aged_costs(
    population: Sequence[Individual],
    objective: Objective,
    failures: Mapping[int, int],
    policy: Policy,
) -> list[float]:
    """Each `cost`, raised for every child of its niche that failed, so that others get a turn."""
    return [cost(i, objective) + policy.aging * failures.get(i.niche, 0) for i in population]


def select(
    population: Sequence[Individual], costs: Sequence[float], size: int, rng: np.random.Generator
) -> Individual:
    """A parent: the winner of a tournament among `size` random individuals."""
    return population[tournaments(costs, 1, size, rng)[0]]


def survivors_near_goal(
    population: Sequence[Individual], costs: Sequence[float], count: int, niche_size: int
) -> list[Individual]:
    """The `count` least costly, with at most `niche_size` of a niche and no structure twice."""
    kept: dict[int, Individual] = {}
    niches: Counter[int] = Counter()
    for index in sorted(range(len(population)), key=costs.__getitem__):
        individual = population[index]
        key = individual.fitted.structure.key
        if key not in kept and niches[individual.niche] < niche_size and len(kept) < count:
            kept[key] = individual
            niches[individual.niche] += 1
    return list(kept.values())


def survivors_on_front(population: Sequence[Individual], count: int) -> list[Individual]:
    """The `count` that NSGA-II keeps: the least dominated, and of those the most widely spread."""
    if len(population) <= count:
        return list(population)
    return [population[i] for i in nsga2([i.fitness for i in population], count)]
