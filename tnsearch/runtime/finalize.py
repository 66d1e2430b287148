"""From the engine's networks to the caller's: scale, layout, precision and measured errors."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import combinations
from math import inf, prod
from time import monotonic

import numpy as np

from tnsearch.data.observed import Entries
from tnsearch.data.source import Data
from tnsearch.evolution.engine import Engine
from tnsearch.evolution.space import Space
from tnsearch.fitting.fitter import Fitted
from tnsearch.fitting.gauge import balance
from tnsearch.fitting.multistart import refit
from tnsearch.fitting.targets.normalize import Normalized
from tnsearch.network import Groups, Network, Structure
from tnsearch.network.fusion import fuse
from tnsearch.objective.front import non_dominated
from tnsearch.result.outcome import pick_of
from tnsearch.result.point import Point
from tnsearch.result.result import Result
from tnsearch.runtime.checkpoint.record import Record
from tnsearch.runtime.problem import Problem
from tnsearch.seriation.spectral import path_order

_SPEED = 5e9  # multiply-adds in a second, for an estimate
_VERIFIED = 1 << 26  # entries that may be read to measure the front, unless it has few points


def point_of(subject: Normalized, network: Network, fuses: bool, bounds: Sequence[float]) -> Point:
    """A network of the target as one of the caller's array, with its error measured again.

    Single-precision input gets such cores, unless that takes the error past one of `bounds`.
    """
    data, structure = subject.data, network.structure
    if subject.tensorization is not None:
        structure = replace(structure, tensorization=subject.tensorization)
    cores = [core.astype(subject.target.dtype, copy=False) for core in network.cores]
    wide = Network(structure, balance(cores, subject.scale))
    wide = fuse(wide) if fuses else wide
    if not subject.single:
        return Point(wide, data.error_of(wide))
    with np.errstate(all="ignore"):
        narrow = Network(wide.structure, tuple(core.astype(data.dtype) for core in wide.cores))
        point = Point(narrow, data.error_of(narrow))
    broken = not np.isfinite(point.error) or any(point.error > bound for bound in bounds)
    return Point(wide, data.error_of(wide)) if broken else point


def result_of(
    problem: Problem,
    engine: Engine,
    record: Record,
    why: str,
    until: float = inf,
    refit_until: float = inf,
) -> Result:
    """The result so far. Past the moment `until`, no more than the pick is finished.

    Its fit to the held-out entries too is given up at `refit_until`.
    """
    subject, goal, state = problem.subject, problem.goal, engine.state
    pick = engine.pick
    finished: dict[Point, Fitted] = {}
    others = [fitted for fitted in state.front if fitted is not pick]
    if isinstance(subject.data, Data):  # each point takes a pass over the array
        others = others[:: -(-len(others) // max(5, _VERIFIED // goal.entries)) or 1]
    for fitted in [pick, *others]:
        if fitted is pick or monotonic() < until:
            finished[_finished(problem, fitted, fitted.network)] = fitted
    points = list(finished)
    if goal.validated:
        points = _with_refit(problem, finished, refit_until)
    if problem.own:
        structure = replace(problem.own.structure, tensorization=subject.tensorization)
        points.append(Point(Network(structure, problem.own.cores), 0.0))
    unmet = goal.tol is not None and not any(goal.met(0, point.error) for point in points)
    if unmet and why == "incompressible" and problem.space.free and isinstance(subject.data, Data):
        points.append(_itself(subject.data))
    front = non_dominated(points)
    by_svd = subject.target.decomposable and _starts_with_train(problem.space)
    shape = subject.target.shape
    groups: Groups = tuple((mode,) for mode in range(len(shape)))
    if problem.fuses:
        groups = tuple(sorted(filter(None, pick.structure.modes), key=min))
    spare = min(until - monotonic(), max(0.2, record.seconds / 20))
    cheap = len(groups) > 1 and _information_cost(shape, groups) <= spare * _SPEED
    information = engine.mutual_information(groups) if cheap else None
    result = Result(
        front=tuple(front),
        pick=pick_of(goal, front),
        goal=goal,
        topology=problem.topology_name,
        fits=state.fits,
        stop_reason=why,
        lower_bound=engine.lower_bound,
        seed=problem.options.seed,
        seconds=record.seconds,
        source=subject.data.source,
        history=tuple(record.history),
        generations=tuple(record.generations),
        baseline=tuple(state.baseline) if by_svd else (),
        mutual_information=information,
        seriation=None if information is None else tuple(path_order(information)),
    )
    return with_data(result, subject)


def with_data(result: Result, subject: Normalized) -> Result:
    """The result with the observed entries, if there were others."""
    data = subject.data
    if not isinstance(data, Entries):
        return result
    return replace(result, coverage=data.coverage(), data=data)


def _itself(data: Data) -> Point:
    """The network of one core that holds the array."""
    structure = Structure(data.shape, (tuple(range(len(data.shape))),), (), ())
    return Point(Network(structure, (np.array(data.array, order="C"),)), 0.0)


def _finished(problem: Problem, fitted: Fitted, network: Network) -> Point:
    goal = problem.goal
    bounds = [bound for bound in (goal.tol, goal.exact) if bound and fitted.error <= bound]
    point = point_of(problem.subject, network, problem.fuses, bounds)
    return replace(point, held_out_error=float(fitted.error)) if goal.validated else point


def _with_refit(problem: Problem, finished: dict[Point, Fitted], until: float) -> list[Point]:
    """The points, with the winner fitted to all observed entries unless `until` passes first.

    Smaller ones that fit those entries better only overfit, and would push it off the front.
    """

    def check() -> None:
        if monotonic() > until:
            raise TimeoutError

    points, target = list(finished), problem.subject.target
    winner = points.pop(pick_of(problem.goal, points))
    fitted = finished[winner]
    with suppress(TimeoutError):
        network = refit(target, fitted.network, fitted.shrink, fitted.error, check)
        winner = _finished(problem, fitted, network)
    return [winner, *[p for p in points if p.params > winner.params or p.error > winner.error]]


def _information_cost(shape: Sequence[int], groups: Groups) -> int:
    size, sizes = prod(shape), [prod(shape[mode] for mode in group) for group in groups]
    rows = [min(a * b, size // (a * b)) for a, b in combinations([1, *sizes], 2)]
    return sum((count + 50) * size + 10 * count**3 for count in rows)


def _starts_with_train(space: Space) -> bool:
    """Whether the engine's first answer is TT-SVD with the modes in the given order."""
    if space.free:
        return True
    topology = space.families[0][0]
    tree = topology.spanning_tree()
    cores = [tree[0][0], *[child for _, child in tree]] if tree else [0]
    if set(topology.slots) != {1} or [parent for parent, _ in tree] != cores[:-1]:
        return False
    chain = cores if space.order is None else [space.order[core] for core in cores]
    return space.order is None or sorted(chain) in (chain, chain[::-1])
