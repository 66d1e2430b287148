"""Good placements of the modes on a family's graph, from seriation and the cut bounds."""

from bisect import insort
from collections.abc import Sequence

import numpy as np

from tnsearch.bounds.screen import Screen
from tnsearch.evolution import tuning
from tnsearch.evolution.chromosome import Chromosome
from tnsearch.evolution.context import Context
from tnsearch.network import Groups, Structure
from tnsearch.seriation.spectral import place


def best_placements(context: Context, family: int) -> Groups:
    """The placements of a family, best first: given, suggested and seriated, then improved."""
    known = context.state.placements
    if family not in known:
        screen = context.screen(family)
        order, distinct = context.space.order, dict[int, tuple[int, ...]]()
        for placement in [order] if order else _searched(context, screen):
            ranks = [2] * len(screen.topology.edges)
            distinct.setdefault(screen.structure(placement, ranks).key, placement)
        known[family] = tuple(distinct.values())
    return known[family]


def _searched(context: Context, screen: Screen) -> list[tuple[int, ...]]:
    rng, order, suggested = context.rng(), screen.topology.order, context.space.seeds
    starts = [seed for seed in suggested if len(seed) == order]
    if context.settings.seriation:
        information = context.spectra.mutual_information(screen.groups)
        starts.append(tuple(place(information, screen.topology)))
    starts.append(tuple(range(order)))
    if not context.settings.screening:
        return starts
    restarts = max(tuning.PLACEMENT_RESTARTS, order - tuning.EASY_ORDER)
    starts += [tuple(rng.permutation(order).tolist()) for _ in range(restarts)]
    improved: list[tuple[float, tuple[int, ...]]] = []
    for start in starts:
        insort(improved, screen.improve(start, context.tol), key=lambda pair: pair[0])
        if len(improved) > 1 + len(suggested) and improved[0][0] == improved[1][0]:
            break  # two descents agree
    return [placement for _, placement in improved]


def keys_of(placement: Sequence[int]) -> tuple[float, ...]:
    """Keys between 0 and 1 that sort the modes into this placement."""
    return tuple(((np.argsort(placement) + 0.5) / len(placement)).tolist())


def chromosome_in(screen: Screen, structure: Structure) -> Chromosome | None:
    """The structure's chromosome with a key for each group, if it lies in the screen's family."""
    group_of = {mode: i for i, group in enumerate(screen.groups) for mode in group}
    placement = list(dict.fromkeys(group_of[m] for modes in structure.modes for m in modes))
    if len(structure.edges) != len(screen.topology.edges):
        return None
    if screen.structure(placement, structure.ranks).key != structure.key:
        return None
    return Chromosome.on_graph(screen.topology, structure.ranks, keys_of(placement))
