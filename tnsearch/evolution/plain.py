"""The paper's own genetic algorithm, which runs with seriation, screening and inheritance off.

It follows *Graph-Constrained Structure Search for Tensor Network Representation*, with the
authors' population, survivors, rate of mutation and penalty. Generations are synchronous, the
first one is random, and every child is fitted from random cores. A population that has stalled is
drawn afresh, since it has lost the variety that crossover needs.
"""

from collections.abc import Sequence
from dataclasses import replace
from math import log

import numpy as np

from tnsearch.evolution import selection
from tnsearch.evolution.chromosome import Chromosome
from tnsearch.evolution.context import Context, seed_from
from tnsearch.evolution.deap_tools import uniform_crossover
from tnsearch.evolution.individual import Individual
from tnsearch.evolution.jobs import Job
from tnsearch.evolution.placements import keys_of
from tnsearch.evolution.state import Settings, Ticket
from tnsearch.fitting.fitter import Fitted
from tnsearch.network import Array, Groups, Structure
from tnsearch.network.topology import Topology, build_topology

POPULATION = 50
SURVIVOR_SHARE = 0.8
ELITES = 2
MUTATION_RATE = 0.05
PENALTY = 200
"""The weight of the RSE beside parameters / entries, where an exact fit is sought."""
EXACT_RSE = 1e-4
"""The RSE up to which the authors count a fit as exact."""
RANK_WEIGHTS = 200, 0.01, 5
"""(a, b, c): of 50 parents, the one in place k is drawn with the weight log(a / (b + c k))."""
MAX_RANK = 7
"""The authors' highest rank. It is raised where the first answer shows that it is too low."""
SIZE_SHARE = 0.6
"""The highest rank is then that of a uniform network with this share of the first answer's size."""
MEAN_DEGREE = 2.5
"""The bonds above rank 1 of a random core, on a dense graph. More make fits too costly."""
SWEEPS, RIDGE = 20, 0.3
"""The annealing of a fit. More sweeps and a higher ridge miss fewer exact fits, and cost more."""
TRIES = 2
"""The fits of a structure that is bred again, before its best one is reused."""
PATIENCE, MIN_GAIN = 20, 1e-3
"""A population has stalled after this many generations in which the least loss has not fallen by
this share. More patience finishes more runs, and leaves time for fewer."""
IDLE_RESTARTS = 5
"""A default search ends after this many fresh populations without a gain. More miss less."""
BUDGET = 3
"""A factor on the default budget, since this search needs far more fits."""


def applies(settings: Settings) -> bool:
    """Whether all three mechanisms are off."""
    return not (settings.seriation or settings.screening or settings.inheritance)


def loss(context: Context, individual: Individual) -> float:
    """The log of the paper's penalized loss for an exact fit, or else the cost under the goal.

    Fits stop once they are within `tol`, so lower errors do not count.
    """
    objective, tol = context.objective, context.objective.fixed_tol or 0.0
    if context.goal.penalty or not (objective.exact_recovery or 0 < tol**2 <= EXACT_RSE):
        return selection.cost(individual, objective)
    ratio, rse = individual.fitness.values
    return log(1 / ratio + PENALTY * max(rse, tol**2))


def next_generation(context: Context) -> list[Ticket]:
    """The jobs of the next generation that needs any."""
    state = context.state
    while not (tickets := _bred(context, _parents(context))):
        pass
    if state.births:
        state.generation, state.births = state.generation + 1, 0
    return tickets


def converged(context: Context, patience: int) -> bool:
    """Whether fresh populations have stopped gaining. `patience` is a factor on their number."""
    return context.state.exhausted > patience * IDLE_RESTARTS


def _parents(context: Context) -> list[Individual]:
    """The population, best first; or nobody, if it has stalled."""
    state = context.state
    newest = state.population[::-1]  # they win ties, so the population drifts across plateaus
    parents = sorted(newest, key=lambda individual: loss(context, individual))
    # The population begins with the best of the generation before.
    gain = loss(context, state.population[0]) - loss(context, parents[0]) if parents else 0.0
    state.stalled = 0 if gain > MIN_GAIN else state.stalled + 1
    if state.stalled < PATIENCE:
        return parents
    state.exhausted = 1 + (state.exhausted if state.improved[0] <= state.restarted else 0)
    state.stalled, state.restarted = 0, state.fits
    return []


def _bred(context: Context, parents: list[Individual]) -> list[Ticket]:
    """The jobs for their children. The population is left with those that need no new fit."""
    state, rng = context.state, context.rng()
    graph, groups = _graph(context)
    size = max(POPULATION, context.settings.population)
    template = Chromosome.on_graph(graph, (), ())
    genes = _random_genes(context, graph, groups, size, rng).tolist()
    brood = [(template.with_genes(row), "seed:random") for row in genes]
    if parents:
        crossed = _crossed(parents[: int(SURVIVOR_SHARE * size)], size - ELITES, rng)
        brood = [_mutated(child, new, rng) for child, (new, _) in zip(crossed, brood, strict=False)]
    known = {_structure(context, groups, i.chromosome).key: i for i in reversed(parents)}
    state.population, tickets = parents[:ELITES], []
    objective = context.objective
    effort = context.effort(objective, SWEEPS, RIDGE, objective.tol)
    for child, origin in brood:
        structure = _structure(context, groups, child)
        twin = known.get(structure.key)
        if twin and (
            state.tried.get(structure.key, 0) >= TRIES or twin.fitted.error <= context.tol
        ):
            state.population.append(replace(twin, chromosome=child))
        else:
            job = Job(structure, effort, seed_from(rng), context.space.free)
            tickets.append(Ticket(job, origin, parent=twin, chromosome=child))
    return tickets


def admit(context: Context, ticket: Ticket, found: Sequence[Fitted]) -> None:
    """Add the job's network to the generation, or its earlier twin if that fitted better."""
    state, goal = context.state, context.goal
    if ticket.chromosome is None:
        return
    state.births += 1
    if fits := [*found, *([ticket.parent.fitted] if ticket.parent else [])]:
        best = min(fits, key=lambda fitted: fitted.error)
        state.population.append(
            Individual(ticket.chromosome, best, goal.entries / goal.size(best), 0)
        )


def _graph(context: Context) -> tuple[Topology, Groups]:
    """The graph whose ranks evolve, and the groups of modes that fill its slots."""
    space = context.space
    if space.topology == "auto":
        return build_topology("complete", len(space.groupings[0])), space.groupings[0]
    return space.families[0]


def _structure(context: Context, groups: Groups, chromosome: Chromosome) -> Structure:
    modes = tuple(tuple(m for g in held for m in groups[g]) for held in chromosome.modes)
    return Structure(context.target.shape, modes, chromosome.edges, chromosome.ranks).usable()


def _random_genes(
    context: Context, graph: Topology, groups: Groups, count: int, rng: np.random.Generator
) -> Array:
    """`count` rows of random ranks and keys."""
    bonds, space = len(graph.edges), context.space
    degree = 2 * max(bonds, 1) / len(graph.slots)
    modes = sum(np.prod([context.target.shape[mode] for mode in group]) for group in groups)
    needed = (SIZE_SHARE * context.pick.params / modes) ** (1 / min(degree, MEAN_DEGREE))
    most = min(space.max_rank, max(MAX_RANK, round(needed)))
    bonded = rng.random((count, bonds)) < min(MEAN_DEGREE / degree, 1 - 1 / most)
    ranks = np.where(bonded, rng.integers(min(2, most), most + 1, (count, bonds)), 1)
    keys = rng.random((count, graph.order))
    if space.order is not None:
        keys[:] = keys_of(space.order)
    return np.hstack([ranks, keys])


def _crossed(parents: list[Individual], count: int, rng: np.random.Generator) -> list[Chromosome]:
    """`count` children by uniform crossover of `parents`, which are sorted, best first."""
    a, b, c = RANK_WEIGHTS
    places = np.linspace(0, SURVIVOR_SHARE * POPULATION - 1, len(parents))
    weights = np.array([log(a / (b + c * k)) for k in places])
    couples = rng.choice(len(parents), (-(-count // 2), 2), p=weights / weights.sum()).tolist()
    pairs = [(parents[i].chromosome.genes, parents[j].chromosome.genes) for i, j in couples]
    return [parents[0].chromosome.with_genes(g) for g in uniform_crossover(pairs, 0.5, rng)[:count]]


def _mutated(
    child: Chromosome, donor: Chromosome, rng: np.random.Generator
) -> tuple[Chromosome, str]:
    """`child` with a few genes of the random `donor`, and its origin."""
    reset = rng.random(len(child.genes)) < MUTATION_RATE
    genes = np.where(reset, donor.genes, child.genes).tolist()
    return child.with_genes(genes), "mutation:reset" if reset.any() else "crossover:uniform"
