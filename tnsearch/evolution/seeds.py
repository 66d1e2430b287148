"""The first candidates: trees by SVD, screened and uniform ranks, and greedy growth."""

from bisect import insort
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from tnsearch.bounds.screen import Screen
from tnsearch.bounds.spectra import bitmask
from tnsearch.evolution.context import Context, seed_from
from tnsearch.evolution.jobs import GrowthJob, Job
from tnsearch.evolution.moves import scaled
from tnsearch.evolution.rounding import TreeJob
from tnsearch.fitting.solve import Effort
from tnsearch.network import Edge, Groups, Structure
from tnsearch.network.topology import build_topology, walk
from tnsearch.seriation.spectral import path_order, place


def elites(context: Context, family: int) -> Groups:
    """Good placements for a family, best first: given, suggested and seriated, then improved."""
    state, space = context.state, context.space
    if family not in state.elites:
        screen, rng = context.screen(family), context.rng()
        order = screen.topology.order
        starts = [seed for seed in space.seeds if len(seed) == order]
        if space.order is None and context.settings.seriation:
            information = context.spectra.mutual_information(screen.groups)
            starts.append(tuple(place(information, screen.topology)))
        starts.append(tuple(range(order)))
        if space.order is not None:
            starts = [space.order]
        elif context.settings.screening:
            starts += [tuple(rng.permutation(order).tolist()) for _ in range(max(2, order - 6))]
            improved: list[tuple[float, tuple[int, ...]]] = []
            for start in starts:
                insort(improved, screen.improve(start, context.tol), key=lambda pair: pair[0])
                if len(improved) > 1 + len(space.seeds) and improved[0][0] == improved[1][0]:
                    break  # two descents agree
            starts = [placement for _, placement in improved]
        ranks = [2] * len(screen.topology.edges)
        distinct: dict[int, tuple[int, ...]] = {}
        for start in starts:
            distinct.setdefault(screen.structure(start, ranks).key, start)
        state.elites[family] = tuple(distinct.values())
    return state.elites[family]


def _tree_job(context: Context, structure: Structure, tree: Sequence[Edge]) -> Job:
    """SVDs along `tree`. The structure's other bonds stay at rank 1."""
    goal, target, first = context.goal, context.target, not context.state.front
    tol, most = context.tol, context.space.max_rank
    room = max(tol**2 - target.least_error**2, 0.0) ** 0.5 if target.least_error else tol
    effort = Effort(0, 0.0, room / 3, tol, loss=0.0 if first else context.aim.loss)
    rungs = 6 if goal.entries < 20_000 else 12
    if target.large:
        effort, rungs = replace(effort, enough=room / 1.5), 4
    if target.large and first and goal.tol is None:
        # Gram matrices resolve no lower error, yet find an exact fit. Noise is of no use.
        effort, most = replace(effort, enough=1e-6, wanted=0.3), min(most, 512)
    if target.incomplete:
        effort = replace(effort, shrink=context.shrink)
    used = {(min(edge), max(edge)) for edge in tree}
    caps = structure.with_ranks([most if edge in used else 1 for edge in structure.edges])
    rungs *= first or not goal.tol
    return TreeJob(caps, effort, 0, context.space.free, goal=goal, rungs=rungs)


def _along(context: Context, screen: Screen, order: Sequence[int]) -> Job:
    """A tensor train with the modes in this order, or the nearest thing that the graph holds."""
    topology = screen.topology
    tree = topology.spanning_tree()
    placement = context.space.order or order
    if context.space.order is None and set(topology.slots) == {1} and tree:
        cores = [tree[0][0], *[child for _, child in tree]]
        placement = [order[cores.index(core)] for core in range(len(cores))]
    return _tree_job(context, screen.structure(placement, [1] * len(topology.edges)), tree)


def _given(context: Context, family: int) -> list[Job]:
    screen = context.screen(family)
    order = screen.topology.order
    orders = [range(order), *[seed for seed in context.space.seeds if len(seed) == order]]
    return [_along(context, screen, placement) for placement in orders]


def _seriated(context: Context, family: int) -> list[Job]:
    """A train through the modes in the best order known, or the nearest thing to it."""
    screen, best = context.screen(family), elites(context, family)[0]
    ones = [1] * len(screen.topology.edges)
    return [_tree_job(context, screen.structure(best, ones), screen.topology.spanning_tree())]


def _tree(context: Context, family: int) -> list[Job]:
    screen = context.screen(family)
    topology = screen.topology
    if topology.loops and context.settings.seriation and context.space.order is None:
        return [
            _along(context, screen, path_order(context.spectra.mutual_information(screen.groups)))
        ]
    ones = [1] * len(topology.edges)
    best = elites(context, family)[:2]
    return [_tree_job(context, screen.structure(p, ones), topology.spanning_tree()) for p in best]


def _clusters(context: Context, family: int) -> list[Job]:
    """The tree made by joining, again and again, the two branches that together need least."""
    screen, spectra, tol = context.screen(family), context.spectra, context.aim.tol
    modes = list(screen.groups)
    branches = {v: bitmask(group) for v, group in enumerate(modes)}
    edges: dict[Edge, int] = {}

    def need(pair: Edge) -> tuple[float, float]:
        mask = branches[pair[0]] | branches[pair[1]]
        known = len(spectra.energies(mask))
        return spectra.need(mask, tol / 2) if known else spectra.rows(mask), spectra.entropy(mask)

    while len(branches) > 2:
        u, v = min(combinations(branches, 2), key=need)
        edges[u, len(modes)] = edges[v, len(modes)] = 1
        branches[len(modes)] = branches.pop(u) | branches.pop(v)
        modes.append(())
    edges.update(dict.fromkeys(combinations(branches, 2), 1))
    structure = Structure(spectra.shape, tuple(modes), tuple(edges), tuple(edges.values()))
    return [_tree_job(context, structure, structure.edges)]


def _screened(context: Context, family: int) -> list[Job]:
    """The cheapest ranks that pass the screen, at the aim's error or exactly."""
    screen, rng, aim = context.screen(family), context.rng(), context.aim
    placements = np.array(elites(context, family)[:2]).repeat(8, axis=0)
    starts = rng.integers(1, 5, (len(placements), len(screen.topology.edges)))
    starts[::8] = 1
    jobs = []
    for tol in dict.fromkeys([aim.fixed_tol or context.goal.exact, aim.tol]):
        if tol != aim.tol and not screen.deficient(placements):
            continue
        needs = screen.needs(placements, tol, likely=True)
        ranks = screen.repair(placements, starts.clip(max=screen.max_rank), needs)
        row = int(screen.core_sizes(placements, ranks).sum(1).argmin())
        structure = screen.structure(placements[row], ranks[row]).usable()
        if structure.params < (context.to_beat if tol == aim.tol else context.goal.entries):
            jobs.append(context.cold(structure, rng))
    return jobs


def size_for(context: Context, structure: Structure) -> float:
    """The size at which to try a new structure. Loops need about half of what a tree does."""
    leader, target = context.leader, context.target
    if context.goal.validated and not context.aim.fixed_tol:
        return float(max(leader.params, (leader.params * target.fitted_entries / 4) ** 0.5))
    shrinks = context.aim.fixed_tol and structure.loops and not leader.structure.loops
    early = context.state.record.get("uniform", (0, 0))[1] < 2
    return context.aim.size(leader.params, leader.error) * (0.5 if shrinks and early else 1.0)


def _uniform(context: Context, family: int) -> list[Job]:
    screen, rng = context.screen(family), context.rng()
    natural = context.space.order or range(screen.topology.order)
    ranks = [min(2, screen.max_rank)] * len(screen.topology.edges)
    shapes = [screen.structure(p, ranks) for p in (elites(context, family)[0], natural)]
    distinct = {shape.key: shape for shape in shapes}.values()
    return [
        context.cold(scaled(s, size_for(context, s), context.space, rng), rng) for s in distinct
    ]


def _growth(context: Context, family: int) -> list[Job]:
    screen, space = context.screen(family), context.space
    edges = screen.topology.edges
    if space.free and screen.topology.order <= 6:
        edges = build_topology("complete", screen.topology.order).edges
    start = screen.structure(elites(context, family)[0], [1] * len(screen.topology.edges))
    start = start.rewired(start.modes, dict.fromkeys(edges, 1))
    effort = context.effort(4, 1e-2, context.aim.tol)
    size, seed = int(size_for(context, start)), seed_from(context.rng())
    return [
        GrowthJob(
            start,
            effort,
            seed,
            False,
            size=size,
            max_rank=space.max_rank,
            max_work=context.budget / 150,
        )
    ]


SEEDS: dict[str, Callable[[Context, int], list[Job]]] = {
    "given": _given,
    "seriated": _seriated,
    "tree": _tree,
    "clusters": _clusters,
    "screened": _screened,
    "uniform": _uniform,
    "growth": _growth,
}


def hopeful(context: Context, job: Job) -> bool:
    """False for SVDs of a large tensor along a tree whose cuts call for far too much."""
    if not (isinstance(job, TreeJob) and context.target.sampled and context.state.front):
        return True
    caps = job.structure
    tree = [edge for edge, rank in zip(caps.edges, caps.ranks, strict=True) if rank > 1]

    def need(edge: Edge) -> int:
        side = [edge[0], *[v for _, v in walk(len(caps.modes), set(tree) - {edge}, edge[0])]]
        return context.spectra.need(sum(bitmask(caps.modes[v]) for v in side), context.tol)

    least = caps.with_ranks([need(edge) if edge in tree else 1 for edge in caps.edges])
    return least.params < 1.5 * context.to_beat


def first_family(context: Context) -> int:
    """The family whose spanning tree gives the first answer: in a free search, the train."""
    families = context.space.families
    train = build_topology("tt", len(context.space.groupings[0])), context.space.groupings[0]
    return families.index(train) if train in families else 0


def first_kind(context: Context) -> str:
    """The seed that gives the first answer. On a large tensor, a poor order costs too much."""
    space = context.space
    free = context.settings.seriation and space.order is None and not space.seeds
    ungrouped = all(len(group) == 1 for group in space.groupings[0])
    return "seriated" if context.target.sampled and free and ungrouped else "given"


def programme(context: Context) -> list[tuple[str, int]]:
    """The seeds to make after the first answer, as (kind, family), the likeliest first."""
    families = context.space.families
    loopy = [i for i, (topology, _) in enumerate(families) if topology.loops]
    trees = [i for i in range(len(families)) if i not in loopy]
    groupings = [groups for _, groups in families]
    leads = sorted(map(groupings.index, dict.fromkeys(groupings)))
    screened = [("screened", i) for i in loopy + trees if context.settings.screening]
    uniform = [("uniform", i) for i in loopy]
    by_svd = [("tree", i) for i in trees or loopy]
    by_svd += [("clusters", i) for i in leads if context.space.free]
    trains = [i for i in trees if families[i][0] == build_topology("tt", families[i][0].order)]
    by_svd += [("given", i) for i in trains or leads if i != first_family(context)]
    by_svd += [("given", first_family(context))] * (first_kind(context) != "given")
    growth = [("growth", i) for i in loopy[:1] if context.settings.inheritance]
    if context.aim.steep:
        return [*screened, ("shortlist", 0), *by_svd, *uniform, *growth]
    few = screened if len(context.space.groupings) == 1 else []
    return [*few, *uniform, *by_svd, *growth, ("shortlist", 0)]
