"""The networks that no other beats on both size and error."""

from collections.abc import Sequence
from math import log

from tnsearch.fitting.fitter import Fitted
from tnsearch.objective.goal import Goal

MAX_POINTS = 32


def points(front: Sequence[Fitted]) -> list[tuple[int, float]]:
    return [(fitted.params, fitted.error) for fitted in front]


def extended(front: Sequence[Fitted], new: Sequence[Fitted], goal: Goal) -> list[Fitted]:
    """The front with `new` added, smallest first.

    Exact fits count as equally good. Where points crowd, some go, but never an end or the pick.
    """
    kept: list[Fitted] = []
    floor = min(goal.exact, goal.tol or goal.exact)
    for fitted in sorted([*front, *new], key=lambda fitted: (fitted.params, fitted.error)):
        if not kept or max(fitted.error, floor) < kept[-1].error:
            kept.append(fitted)
    while len(kept) > MAX_POINTS:
        pick = goal.pick(points(kept))
        inner = [i for i in range(1, len(kept) - 1) if i != pick]
        del kept[min(inner, key=lambda i: log(kept[i + 1].params / kept[i - 1].params))]
    return kept
