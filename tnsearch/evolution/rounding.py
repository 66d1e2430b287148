"""Jobs that give networks of many sizes, by cutting one down."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass, replace
from math import prod

import numpy as np

from tnsearch.evolution.jobs import Job
from tnsearch.evolution.moves import scaled
from tnsearch.evolution.space import Space
from tnsearch.fitting.fitter import Fitted, Fitter
from tnsearch.fitting.inherit import truncate
from tnsearch.fitting.svd import tails
from tnsearch.network import Array, Structure
from tnsearch.objective.goal import Goal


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
    for _ in range(4):
        reach = sums[last] + (0.998 * tol**2 - error(last) ** 2) / slope
        guess = min(high - 1, int(np.searchsorted(sums, reach, "right")) - 1)
        if guess <= low or path[guess].params > 0.997 * path[low].params:
            break
        rise, run = error(guess) ** 2 - error(last) ** 2, sums[guess] - sums[last]
        slope, last = min(1.0, max(0.05, rise / (run or 1.0))), guess
        low, high = (guess, high) if error(guess) <= tol else (low, guess)
    return low


def _bracket(tree: Fitted, path: list[Structure], tol: float) -> tuple[int, int]:
    """An index of the descent that is likely within `tol`, and a later one that cannot be.

    A tree's squared error lies between the largest of its bonds' tails and their sum.
    """
    dropped = _dropped(tree, path)
    within = int(np.count_nonzero(dropped.sum(1) < 0.85 * tol**2))
    possible = int(np.count_nonzero(dropped.max(1) * (1 - tol**2) < 1.2 * tol**2))
    return max(0, within - 1), max(1, possible)


def _within(path: list[Structure], size: float) -> int:
    """The index of the first structure that is no larger than `size`, or else of the last."""
    return min(len(path) - 1, bisect_left(path, -size, key=lambda structure: -structure.params))


@dataclass(frozen=True, eq=False, kw_only=True)
class TreeJob(Job):
    """Decompose along a tree by SVDs, and round it to the goal and to a ladder of other sizes.

    The structure's ranks are caps. `effort.enough` is the error that the SVDs may leave.
    """

    goal: Goal
    rungs: int

    def _run(self, fitter: Fitter) -> None:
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
            low *= not fitter.target.large and goal.met(0, error(low))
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
        sizes += [] if chosen is None else [path[chosen].params / 1.6]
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
            self._improve(fitter, top, path[chosen].params, [path[chosen + 1 : high]])

    def _improve(
        self, fitter: Fitter, top: Fitted, size: int, ladders: list[list[Structure]]
    ) -> None:
        """Try smaller ranks with a fit, which does better than cutting every bond at once."""
        tol = self.goal.tol or self.goal.exact
        effort = replace(self.effort, sweeps=1, enough=tol, wanted=tol)
        for ladder in ladders + _classic(top, tol):
            smaller, step = [rung for rung in ladder if rung.params < size], 1
            while step <= len(smaller):
                fitted = fitter.fit(smaller[step - 1].usable(), top.network, effort)
                if fitted is None or fitted.error > tol:
                    break
                fitter.keep(fitted)
                size, step = fitted.params, step + 1 + step // 2


def _classic(tree: Fitted, tol: float) -> list[list[Structure]]:
    """The ranks that TT-SVD picks, falling: under one cap, and for one error on every bond."""
    left = [tails(weights)[1:] for weights in tree.weights]
    limit = 1.2 * tol**2 / max(1 - tol**2, 1e-9)
    least = [1 + int(np.count_nonzero(tail > limit)) for tail in left]
    caps = range(max(tree.structure.ranks, default=0), max(least, default=1) - 1, -1)
    capped = [[min(cap, len(tail)) for tail in left] for cap in caps]
    levels = limit * (2 * len(left) + 2) ** np.linspace(-1, 0, 24)
    even = np.transpose([1 + (tail[:, None] > levels).sum(0) for tail in left]).tolist()
    return [
        [tree.structure.with_ranks(ranks) for ranks in dict.fromkeys(map(tuple, ladder))]
        for ladder in (capped, even)
    ]


@dataclass(frozen=True, eq=False, kw_only=True)
class LadderJob(Job):
    """Fill in the front: prune the parent step by step, and grow it twice, with short fits."""

    space: Space

    def _run(self, fitter: Fitter) -> None:
        assert self.parent is not None
        start = Fitted.gauged(self.parent, 0.0)
        rung: Fitted | None = start
        for _ in range(2):
            if rung is not None:
                wider = scaled(rung.structure, 1.5 * rung.params, self.space, fitter.rng)
                rung = fitter.fit(wider, rung.network, replace(self.effort, enough=0.0, wanted=1.0))
                fitter.keep(rung)
        rung = start
        while rung is not None and max(rung.structure.ranks, default=1) > 1:
            path = _descent(rung)
            smaller = path[_within(path, rung.params / 1.5)]
            rung = fitter.fit(smaller.usable(), rung.network, replace(self.effort, wanted=1.0))
            fitter.keep(rung)


@dataclass(frozen=True, eq=False, kw_only=True)
class TrimJob(Job):
    """Spend the slack between a network's error and `effort.wanted` on lower ranks.

    Attributes:
        rate: How much the log of the size falls as the log of the error rises.
    """

    start: Fitted
    rate: float

    def _run(self, fitter: Fitter) -> None:
        best, tol, rate = self.start, self.effort.wanted, self.rate
        for _ in range(4):
            path = _descent(best)
            size = best.params * max(0.6, (best.error / (0.997 * tol)) ** rate)
            smaller = path[max(0, _within(path, size) - 1)].usable()
            if smaller.params >= best.params:
                return
            fitted = fitter.fit(smaller, best.network, self.effort)
            fitter.keep(fitted)
            if fitted is not None and fitted.error <= tol:
                best = fitted
            else:
                rate /= 2
