"""Rounding: jobs that give networks of many sizes by truncating the bonds of one."""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from math import prod

import numpy as np

from tnsearch.evolution.genes import scaled
from tnsearch.evolution.jobs import Job, Step, refits
from tnsearch.evolution.space import Space
from tnsearch.fitting.fitter import Fitted, Fitter
from tnsearch.fitting.inherit import truncate
from tnsearch.fitting.svd import tails
from tnsearch.network import Array, Structure
from tnsearch.objective.goal import Goal

LADDER_STEP = 1.6
"""The ratio of sizes on a ladder. Lower fills in the front more finely, with more fits."""
LADDER_GROWTHS = 2
"""The rungs above a ladder's start. Each costs more than all before it."""
TAIL_BRACKET = 0.85, 1.2
"""Factors on the goal's RSE that widen the bracket from the bonds' tails, which are not exact."""
SECANT_STEPS = 4
"""The most errors measured to round a large tensor. More come closer to the goal, more slowly."""
SECANT_TARGET = 0.998
"""The share of the goal's RSE that they aim at, so that most land within it."""
SECANT_MIN_SAVING = 0.003
"""A step that would save less of the size is not worth a pass over the tensor."""
SECANT_MIN_SLOPE = 0.05
"""Keeps a flat secant from reaching too far."""
REFIT_REACH = 1.2
"""Refitting rarely shrinks a rounded tree by more than this factor."""
TT_SVD_LEVELS = 24
"""The errors for each bond that are tried. More match a tuned TT-SVD more surely."""


def _descent(fitted: Fitted) -> list[Structure]:
    """Ever smaller structures, each without the components that gave least for their size."""
    structure = fitted.structure
    ranks, sizes = list(structure.ranks), [prod(shape) for shape in structure.core_shapes]
    weights = [w.tolist() for w in fitted.weights]
    edges, path = structure.edges, [structure]
    while live := [k for k, rank in enumerate(ranks) if rank > 1]:
        k = min(
            live,
            key=lambda k: (
                weights[k][ranks[k] - 1] * ranks[k] / (sizes[edges[k][0]] + sizes[edges[k][1]])
            ),
        )
        for v in edges[k]:
            sizes[v] -= sizes[v] // ranks[k]
        ranks[k] -= 1
        path.append(structure.with_ranks(ranks))
    return path


def _dropped(tree: Fitted, path: list[Structure]) -> Array:
    """The share of the squared norm that each structure drops on each bond."""
    ranks = np.array([structure.ranks for structure in path], int)
    dropped = np.zeros((len(path), 1 + len(tree.weights)))
    for bond, weights in enumerate(tree.weights):
        dropped[:, bond] = tails(weights)[ranks[:, bond]]
    return dropped


def _interpolated(
    tree: Fitted,
    path: list[Structure],
    error: Callable[[int], float],
    low: int,
    high: int,
    tol: float,
) -> int:
    """A late index between the two that is within `tol`, from only a few errors.

    The squared error is nearly linear in the sum of what is dropped, so secants close in fast.
    """
    sums, last, slope = _dropped(tree, path).sum(1), low, 1.0
    for _ in range(SECANT_STEPS):
        reach = sums[last] + (SECANT_TARGET * tol**2 - error(last) ** 2) / slope
        guess = min(high - 1, int(np.searchsorted(sums, reach, "right")) - 1)
        if guess <= low or path[guess].params > (1 - SECANT_MIN_SAVING) * path[low].params:
            break
        rise, run = error(guess) ** 2 - error(last) ** 2, sums[guess] - sums[last]
        slope, last = min(1.0, max(SECANT_MIN_SLOPE, rise / (run or 1.0))), guess
        low, high = (guess, high) if error(guess) <= tol else (low, guess)
    return low


def _bracket(tree: Fitted, path: list[Structure], tol: float) -> tuple[int, int]:
    """An index of the descent that is likely within `tol`, and a later one that cannot be.

    A tree's squared error lies between the largest of its bonds' tails and their sum.
    """
    dropped = _dropped(tree, path)
    within = int(np.count_nonzero(dropped.sum(1) < TAIL_BRACKET[0] * tol**2))
    possible = int(np.count_nonzero(dropped.max(1) * (1 - tol**2) < TAIL_BRACKET[1] * tol**2))
    return max(0, within - 1), max(1, possible)


def _within(path: list[Structure], size: float) -> int:
    """The index of the first structure that is no larger than `size`, or else of the last."""
    return min(len(path) - 1, bisect_left(path, -size, key=lambda structure: -structure.params))


@dataclass(frozen=True, eq=False, kw_only=True)
class TreeJob(Job):
    """Decompose along a tree by SVDs, and round it to the goal and to a ladder of other sizes.

    The structure's ranks are caps. `effort.enough` is the error that the SVDs may leave.

    Attributes:
        goal: What to round to.
        rungs: How many other sizes to keep, from the largest down to rank 1.
        to_beat: The size of the best network so far. A tree far above it is not refitted.
    """

    goal: Goal
    rungs: int
    to_beat: float

    def _run(self, fitter: Fitter) -> None:
        fitter.target = fitter.target.compressed(self.effort.loss, self.structure.modes)
        top = Fitted.gauged(fitter.decompose(self.structure, self.effort), 0.0)
        path = _descent(top)
        errors: dict[int, float] = {}

        def error(i: int) -> float:
            if i not in errors:
                errors[i] = fitter.error(truncate(top.network, path[i].ranks))
            return errors[i]

        goal = self.goal
        if goal.tol is not None:
            low, high = _bracket(top, path, goal.tol or goal.exact)
            low = low if not fitter.target.large and goal.met(0, error(low)) else 0
            if fitter.target.large:
                chosen = _interpolated(top, path, error, low, high, goal.tol or goal.exact)
            else:
                miss = bisect_left(
                    range(high), True, low + 1, key=lambda i: not goal.met(0, error(i))
                )
                chosen = miss - 1
        elif goal.max_params is not None:
            chosen = _within(path, goal.max_params)
        else:
            chosen = None
        sizes = [*np.geomspace(path[0].params, path[-1].params, self.rungs).round()]
        sizes += [] if chosen is None else [path[chosen].params / LADDER_STEP]
        if fitter.target.large and chosen is not None:  # a rung that saves nothing takes seconds
            sizes = [size for size in sizes if size < goal.entries]
        marks = {_within(path, size) for size in sizes}
        for i in sorted(marks if chosen is None else marks | {chosen}):
            ranks = path[i].usable().ranks
            if ranks == path[i].ranks and not self.free:
                weights = tuple(w[:rank] for w, rank in zip(top.weights, ranks, strict=True))
                fitter.keep(Fitted(truncate(top.network, ranks), error(i), weights=weights))
            else:
                fitter.keep(fitter.simplify(truncate(top.network, path[i].ranks), error(i)))
        if goal.tol is not None and chosen is not None and not fitter.target.large:
            size = path[chosen].params
            if size < REFIT_REACH * self.to_beat:
                self._refit_smaller(fitter, top, min(size, self.to_beat), path[chosen + 1 : high])

    def _refit_smaller(
        self, fitter: Fitter, top: Fitted, size: float, rest: list[Structure]
    ) -> None:
        """Try ranks below `size` with a fit, which does better than cutting every bond at once."""
        tol = self.goal.tol or self.goal.exact
        effort = replace(self.effort, sweeps=1, enough=tol, wanted=tol)
        for ladder in [rest, *_tt_svd_ranks(top, tol)]:
            smaller = [rung for rung in ladder if rung.params < size]
            steps = ((rung.usable(), top.network) for rung in _thinned(smaller))
            for fitted in refits(fitter, top, partial(_next_only, steps), effort, tol):
                fitter.keep(fitted)
                size = fitted.params


def _next_only(steps: Iterator[Step], _: Fitted) -> Iterator[Step]:
    return islice(steps, 1)


def _thinned(ladder: list[Structure]) -> Iterator[Structure]:
    """The rungs, in ever longer strides."""
    place = 1
    while place <= len(ladder):
        yield ladder[place - 1]
        place += 1 + place // 2


def _tt_svd_ranks(tree: Fitted, tol: float) -> list[list[Structure]]:
    """The ranks that TT-SVD picks, falling: under one cap, and for one error on every bond."""
    left = [tails(weights)[1:] for weights in tree.weights]
    limit = TAIL_BRACKET[1] * tol**2 / max(1 - tol**2, 1e-9)
    least = [1 + int(np.count_nonzero(tail > limit)) for tail in left]
    caps = range(max(tree.structure.ranks, default=0), max(least, default=1) - 1, -1)
    capped = [[min(cap, len(tail)) for tail in left] for cap in caps]
    levels = limit * (2 * len(left) + 2) ** np.linspace(-1, 0, TT_SVD_LEVELS)
    even = np.transpose([1 + (tail[:, None] > levels).sum(0) for tail in left]).tolist()
    return [
        [tree.structure.with_ranks(ranks) for ranks in dict.fromkeys(map(tuple, ladder))]
        for ladder in (capped, even)
    ]


@dataclass(frozen=True, eq=False, kw_only=True)
class LadderJob(Job):
    """Fill in the front: grow the parent a few times, and prune it to rank 1, with short fits.

    Attributes:
        space: The space that the ranks must stay in.
    """

    space: Space

    def _run(self, fitter: Fitter) -> None:
        def larger(now: Fitted) -> Iterator[Step]:
            size = LADDER_STEP * now.params
            yield scaled(now.structure, size, self.space, fitter.rng), now.network

        def smaller(now: Fitted) -> Iterator[Step]:
            if len(path := _descent(now)) > 1:
                yield path[_within(path, now.params / LADDER_STEP)].usable(), now.network

        assert self.parent is not None
        start, effort = Fitted.gauged(self.parent, 0.0), replace(self.effort, wanted=1.0)
        up = islice(refits(fitter, start, larger, replace(effort, enough=0.0)), LADDER_GROWTHS)
        fitter.found += chain(up, refits(fitter, start, smaller, effort))
