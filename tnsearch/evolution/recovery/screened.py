"""The cut bounds as a filter on children, for exact recovery."""

from math import inf

import numpy as np

from tnsearch.bounds.screen import Screen, screen_of
from tnsearch.evolution.chromosome import Chromosome
from tnsearch.evolution.context import Context
from tnsearch.evolution.deap_tools import tournaments, uniform_crossover
from tnsearch.evolution.genes import scaled
from tnsearch.evolution.placements import best_placements, chromosome_in, keys_of
from tnsearch.evolution.recovery import tuning
from tnsearch.evolution.recovery.enumeration import too_many_to_list
from tnsearch.evolution.restarts import from_scratch
from tnsearch.evolution.state import Ticket
from tnsearch.network import Structure

ORIGIN = "crossover:screened"

Judged = dict[tuple[tuple[int, ...], tuple[int, ...]], tuple[float, Chromosome]]
"""By (placement, ranks): the parameters of a chromosome, or inf if it fails the screen; and it."""


def repaired(context: Context, structure: Structure) -> Structure:
    """`structure`, with its ranks raised if the screen rejects them."""
    context.state.work += 2 * tuning.SCREEN_WORK
    screen, placement = screen_of(context.spectra, structure, context.space.max_rank)
    needs = screen.needs(placement, context.objective.tol, likely=False)
    ranks = np.array([structure.ranks], float)
    if screen.passes(ranks, needs)[0]:
        return structure
    ranks = screen.repair(placement, ranks, needs)
    return structure.with_ranks(ranks[0].astype(int).tolist()).usable()


def screened_child(context: Context, rng: np.random.Generator) -> Ticket | None:
    """The best new child of a few generations that are judged by the screen, without any fit.

    It is too far from its parents to inherit cores. Without screening, it is any new child.
    """
    state, space = context.state, context.space
    if rng.random() * state.exhausted > tuning.SCREENED_PATIENCE:
        return None
    family = context.select(state.population, context.objective, rng).family
    if rng.integers(2):
        family = int(rng.integers(len(space.families)))
    screen, screening = context.screen(family), context.settings.screening
    parents = _parents(context, family, rng)
    children = (
        _evolved(context, screen, parents, rng)
        if screening
        else _children(context, list(enumerate(parents)), rng)
    )
    if too_many_to_list(context, family):  # only fits can tell placements apart: try a new one
        niches = {individual.niche for individual in state.population}
        children.sort(key=lambda c: screen.structure(c.placement, c.ranks).outline().key in niches)
    for child in children[: tuning.SCREENED_BROOD]:
        if screening:
            ((_, child),) = _judged(context, screen, [child], small=False).values()
        structure = screen.structure(child.placement, child.ranks).usable()
        if not screening:
            size = min(context.to_beat, context.leader(context.objective).params)
            size *= rng.uniform(*tuning.UNSCREENED_SIZES)
            if rng.integers(2):  # nothing has judged its ranks, so even ones are as good a guess
                structure = structure.with_ranks([min(2, space.max_rank)] * len(child.ranks))
            structure = scaled(structure, size, space, rng)
        if structure.params < context.to_beat and state.tried.get(structure.key, 0) < context.tries:
            state.exhausted = 0
            return Ticket(from_scratch(context, structure, rng), ORIGIN, family)
    state.exhausted += 1
    return None


def _parents(context: Context, family: int, rng: np.random.Generator) -> list[Chromosome]:
    """The individuals that lie in the family, best first; then good and random placements."""
    screen, space = context.screen(family), context.space
    graph, most = screen.topology, min(tuning.NEWCOMER_RANK, space.max_rank)
    known = [chromosome_in(screen, i.fitted.structure) for i in context.state.population]
    placements = list(best_placements(context, family))
    for _ in range(tuning.NEWCOMERS):
        placements.append(space.order or tuple(rng.permutation(graph.order).tolist()))
    ranks = rng.integers(1, most + 1, (len(placements), len(graph.edges))).tolist()
    new = zip(map(tuple, ranks), map(keys_of, placements), strict=True)
    return [*filter(None, known), *[Chromosome.on_graph(graph, *genes) for genes in new]]


def _evolved(
    context: Context, screen: Screen, parents: list[Chromosome], rng: np.random.Generator
) -> list[Chromosome]:
    """The children of a (mu + lambda) algorithm that are smaller than the pick, smallest first."""
    pool, born = _judged(context, screen, parents), Judged()
    for _ in range(tuning.SCREENED_GENERATIONS):
        best = sorted(pool.values(), key=lambda pair: pair[0])[: tuning.SCREENED_BROOD]
        born |= _judged(context, screen, _children(context, best, rng))
        pool |= born
    ranked = sorted(born.values(), key=lambda pair: pair[0])
    return [child for params, child in ranked if params < context.to_beat]


def _children(
    context: Context, parents: list[tuple[float, Chromosome]], rng: np.random.Generator
) -> list[Chromosome]:
    """One generation from (cost, chromosome) pairs, by tournaments, crossover and mutation."""
    costs, first = [cost for cost, _ in parents], parents[0][1]
    winners = tournaments(costs, tuning.SCREENED_BROOD, tuning.SCREENED_TOURNAMENT, rng)
    genes = [parents[i][1].genes for i in winners]
    crossed = 2 * int(tuning.SCREENED_CROSSOVER_SHARE * len(genes) / 2)
    pairs = list(zip(genes[:crossed:2], genes[1:crossed:2], strict=True))
    rows = np.array([*uniform_crossover(pairs, tuning.GENE_RATE, rng), *genes[crossed:]])
    bonds = len(first.edges)
    for row in rows:
        ranks, keys = row[:bonds], row[bonds:]
        if context.space.order is None and len(keys) > 1 and rng.random() < tuning.KEY_SHARE:
            i, j = rng.permutation(len(keys))[:2]
            keys[[i, j]] = keys[[j, i]] if rng.integers(2) else (rng.random(), keys[j])
        else:
            drawn = rng.integers(np.maximum(ranks // 2, 1), 2 * ranks + 1)
            chosen = rng.random(bonds) < max(tuning.GENE_RATE, 1 / max(bonds, 1))
            ranks[chosen] = np.minimum(drawn, context.space.max_rank)[chosen]
    return [first.with_genes(row) for row in rows.tolist()]


def _judged(
    context: Context, screen: Screen, brood: list[Chromosome], small: bool = True
) -> Judged:
    """The brood with the least ranks that pass the screen, on its `small` cuts or on all."""
    context.state.work += tuning.SCREEN_WORK * (1 + len(brood) / tuning.SCREEN_BATCH)
    placements = np.array([child.placement for child in brood], np.intp)
    needs = screen.needs(placements, context.objective.tol, likely=True, small=small)
    ranks = screen.repair(placements, np.array([child.ranks for child in brood], float), needs)
    sizes = np.where(screen.passes(ranks, needs), screen.core_sizes(placements, ranks).sum(1), inf)
    fixed = [c.with_genes([*row, *c.keys]) for c, row in zip(brood, ranks.tolist(), strict=True)]
    return {(c.placement, c.ranks): (s, c) for c, s in zip(fixed, sizes.tolist(), strict=True)}
