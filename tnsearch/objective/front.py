"""The networks that no other beats on both size and error."""

from collections.abc import Iterable, Sequence
from math import log
from typing import Protocol, TypeVar

from tnsearch.fitting.fitter import Fitted
from tnsearch.objective.goal import Goal

MAX_POINTS = 32


class Scored(Protocol):
    """A network's size and error."""

    @property
    def params(self) -> int: ...

    @property
    def error(self) -> float: ...


S = TypeVar("S", bound=Scored)


def non_dominated(networks: Iterable[S], floor: float = 0.0, keep: S | None = None) -> list[S]:
    """The Pareto front, smallest first.

    Args:
        networks: The candidates.
        floor: Errors below this count as equal.
        keep: One of the candidates, which stays even if another dominates it.
    """
    front: list[S] = []
    for network in sorted(networks, key=lambda network: (network.params, network.error)):
        if not front or network is keep or max(network.error, floor) < front[-1].error:
            front.append(network)
    return front


def points(front: Sequence[Fitted]) -> list[tuple[int, float]]:
    return [(fitted.params, fitted.error) for fitted in front]


def extended(front: Sequence[Fitted], new: Sequence[Fitted], goal: Goal) -> list[Fitted]:
    """The front with `new` added, smallest first.

    Exact fits count as equally good. Where points crowd, some go, but never an end or the pick.
    """
    kept = non_dominated([*front, *new], min(goal.exact, goal.tol or goal.exact))
    while len(kept) > MAX_POINTS:
        pick = goal.pick(points(kept))
        inner = [i for i in range(1, len(kept) - 1) if i != pick]
        del kept[min(inner, key=lambda i: log(kept[i + 1].params / kept[i - 1].params))]
    return kept
