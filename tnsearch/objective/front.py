"""The networks that no other beats on both size and error."""

from collections.abc import Callable, Iterable, Sequence
from math import log
from operator import attrgetter
from typing import TypeVar

from tnsearch.network import Approximation
from tnsearch.objective.goal import Goal

MAX_POINTS = 32
"""The points kept with a goal. More make `select` finer, and checkpoints and results larger."""
MAX_POINTS_WHOLE_FRONT = 96
"""The same with no goal, where the front is the answer: neighbours differ by about 7% in size."""
SPARSE_RATIO = 5
"""At this compression ratio points lie twice as far apart, since they save little and are large."""

A = TypeVar("A", bound=Approximation)


def non_dominated(
    networks: Iterable[A],
    floor: float = 0.0,
    keep: A | None = None,
    size: Callable[[A], int] = attrgetter("params"),
) -> list[A]:
    """The Pareto front, smallest first.

    Args:
        networks: The candidates.
        floor: Errors below this count as equal.
        keep: One of the candidates, which stays even if another dominates it.
        size: The measure of size.
    """
    front: list[A] = []
    for network in sorted(networks, key=lambda network: (size(network), network.error)):
        if not front or network is keep or max(network.error, floor) < front[-1].error:
            front.append(network)
    return front


def extended(front: Sequence[A], new: Sequence[A], goal: Goal) -> list[A]:
    """`front` with `new` added, smallest first.

    Exact fits count as equally good. Where points crowd, some go, but never an end or the pick.
    """
    kept = non_dominated([*front, *new], min(goal.exact, goal.tol or goal.exact), size=goal.size)
    while len(kept) > (MAX_POINTS_WHOLE_FRONT if goal.whole_front else MAX_POINTS):
        points = goal.points(kept)
        pick = goal.pick(points)
        gaps = {
            i: log(points[i + 1][0] / points[i - 1][0]) / (1 + SPARSE_RATIO * size / goal.entries)
            for i, (size, _) in enumerate(points[1:-1], 1)
            if i != pick
        }
        del kept[min(gaps, key=gaps.__getitem__)]
    return kept
