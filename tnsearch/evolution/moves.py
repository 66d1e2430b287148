"""Small changes to a fitted structure, whose children can inherit its cores."""

from collections.abc import Callable, Sequence
from math import inf, log, prod
from typing import TypeVar

import numpy as np

from tnsearch.evolution.space import Space
from tnsearch.fitting.fitter import Fitted
from tnsearch.network import Edge, Structure

T = TypeVar("T")


def _edge(u: int, v: int) -> Edge:
    return (u, v) if u < v else (v, u)


class Draft:
    """A structure being edited.

    Attributes:
        pair: Two cores whose modes or bonds were traded.
        pinned: Bonds that the move set, and that resizing leaves alone.
    """

    def __init__(self, structure: Structure, space: Space, rng: np.random.Generator) -> None:
        self.base, self.space, self.rng = structure, space, rng
        self.modes = [list(modes) for modes in structure.modes]
        self.ranks = dict(zip(structure.edges, structure.ranks, strict=True))
        self.pair: Edge | None = None
        self.pinned: set[Edge] = set()

    def choose(self, options: Sequence[T]) -> T:
        """Raises LookupError if there is nothing to choose: the move does not apply."""
        return options[int(self.rng.random() * len(options))]

    def near(self, u: int) -> list[int]:
        return [sum(edge) - u for edge in self.ranks if u in edge]

    def sizes(self) -> list[int]:
        sizes = [prod([self.base.shape[m] for m in modes]) for modes in self.modes]
        for (u, v), rank in self.ranks.items():
            sizes[u] *= rank
            sizes[v] *= rank
        return sizes

    def neighbours(self) -> Edge:
        """Two bonded cores, in either order."""
        u, v = self.choose(list(self.ranks))
        return (u, v) if self.rng.random() < 0.5 else (v, u)

    def hand_over(self, u: int, v: int, w: int, factor: int) -> None:
        """Move a factor of the rank between u and w to the bond between v and w."""
        self.ranks[_edge(v, w)] = self.ranks.get(_edge(v, w), 1) * factor
        self.ranks[_edge(u, w)] = round(self.ranks[_edge(u, w)] / factor)
        if self.ranks[_edge(u, w)] <= 1:
            del self.ranks[_edge(u, w)]

    def rejoin(self, u: int, v: int) -> None:
        """Mark two cores as traded, and set their bond so that they keep about their size."""
        self.pair, edge = (u, v), _edge(u, v)
        if edge in self.ranks:
            before = sum(prod(shape) for w, shape in enumerate(self.base.core_shapes) if w in edge)
            self.ranks[edge] = 1
            sizes = self.sizes()
            rank = before / (sizes[u] + sizes[v]) * self.rng.lognormal(0, 0.15)
            self.ranks[edge] = max(1, round(min(rank, sizes[u], sizes[v])))

    def resize(self, size: float, worth: Callable[[Edge, int], float]) -> None:
        """Grow or prune bonds towards `size` parameters.

        Args:
            worth: What the component of this number on this bond is thought to be worth.
        """
        ranks, sizes = self.ranks, self.sizes()
        growing = sum(sizes) < size
        step = 1 if growing else -1
        while True:
            total, best, best_value = sum(sizes), None, -inf
            for edge, rank in ranks.items():
                a, b = sizes[edge[0]] // rank, sizes[edge[1]] // rank
                allowed = rank < min(a, b, self.space.max_rank) if growing else rank > 1
                closer = (
                    abs(log((total + step * (a + b)) / size)) < abs(log(total / size))
                    if allowed
                    else False
                )
                if closer and edge not in self.pinned:
                    value = step * worth(edge, rank + growing) / (a + b)
                    if value > best_value:
                        best, best_value = edge, value
            if best is None:
                return
            for v in best:
                sizes[v] += step * (sizes[v] // ranks[best])
            ranks[best] += step

    def structure(self) -> Structure:
        capped = {edge: min(rank, self.space.max_rank) for edge, rank in self.ranks.items()}
        return self.base.rewired(self.modes, capped).usable()


def scaled(structure: Structure, size: float, space: Space, rng: np.random.Generator) -> Structure:
    """The structure at about `size` parameters, with its ranks in about the same proportions."""
    draft = Draft(structure, space, rng)
    start, sizes = dict(draft.ranks), draft.sizes()
    draft.resize(size, lambda e, rank: (sizes[e[0]] + sizes[e[1]]) * start[e] ** 3 / rank**4)
    return draft.structure()


def _refit(draft: Draft) -> None:
    draft.pinned = set(draft.ranks)


def _resize(draft: Draft) -> None:
    """Only the resizing that follows every move."""


def _step(draft: Draft, sign: int, bonds: int) -> None:
    for _ in range(bonds):
        edge = draft.choose([e for e, r in draft.ranks.items() if r + sign >= 1])
        rank = draft.ranks[edge]
        step = int((2 + rank // 4) ** draft.rng.random())
        draft.ranks[edge] += sign * step
        draft.pinned.add(edge)


def _swap(draft: Draft) -> None:
    holders = [v for v, modes in enumerate(draft.modes) if modes]
    u = draft.choose(holders)
    close = [v for v in draft.near(u) if v in holders]
    v = draft.choose(
        close if close and draft.rng.random() < 0.7 else [v for v in holders if v != u]
    )
    a, b = draft.modes[u], draft.modes[v]
    if draft.space.regroups and draft.rng.random() < 0.25:
        draft.modes[u], draft.modes[v] = b, a
    else:
        i, j = draft.choose(range(len(a))), draft.choose(range(len(b)))
        a[i], b[j] = b[j], a[i]
    draft.rejoin(u, v)


def _shift(draft: Draft) -> None:
    u, v = draft.neighbours()
    allowed = draft.space.free or (len(draft.modes[u]) > 1 and draft.modes[v])
    mode = draft.choose(draft.modes[u] if allowed else [])
    draft.modes[u].remove(mode)
    draft.modes[v].append(mode)
    draft.rejoin(u, v)


def _add(draft: Draft) -> None:
    cores = range(len(draft.modes))
    edge = draft.choose([(u, v) for v in cores for u in range(v) if (u, v) not in draft.ranks])
    draft.ranks[edge] = 2
    draft.pinned.add(edge)


def _drop(draft: Draft) -> None:
    edge = draft.choose([edge for edge, rank in draft.ranks.items() if 1 < rank <= 3])
    draft.ranks[edge] = 1
    draft.pinned.add(edge)


def _reroute(draft: Draft) -> None:
    u, v = draft.neighbours()
    w = draft.choose([w for w in draft.near(u) if w != v])
    rank = draft.ranks[_edge(u, w)]
    whole = draft.space.topology == "tree" or rank < 4 or draft.rng.random() < 0.35
    draft.hand_over(u, v, w, rank if whole else draft.choose([2, 2, round(rank**0.5)]))
    draft.rejoin(u, v)


def _deal(draft: Draft, u: int, v: int) -> None:
    """Give core v a random part of the modes and bonds of core u."""
    legs = [(True, m) for m in draft.modes[u]] + [(False, w) for w in draft.near(u) if w != v]
    count = draft.choose(range(1, len(legs)))
    for i in draft.rng.permutation(len(legs))[:count]:
        is_mode, leg = legs[i]
        if is_mode:
            draft.modes[u].remove(leg)
            draft.modes[v].append(leg)
        else:
            draft.hand_over(u, v, leg, draft.ranks[_edge(u, leg)])
    draft.ranks[_edge(u, v)] = 1
    draft.rejoin(u, v)


def _split(draft: Draft) -> None:
    sizes = np.array(draft.sizes(), float)
    draft.modes.append([])
    _deal(draft, int(draft.rng.choice(len(sizes), p=sizes / sizes.sum())), len(sizes))


def _merge(draft: Draft) -> None:
    u, v = draft.neighbours()
    merged = draft.base.merged(u, v)
    draft.modes = [list(modes) for modes in merged.modes]
    draft.ranks = dict(zip(merged.edges, merged.ranks, strict=True))
    draft.pair = u, v


def _redeal(draft: Draft) -> None:
    _merge(draft)
    assert draft.pair is not None
    _deal(draft, *draft.pair)


MOVES: dict[str, Callable[[Draft], None]] = {
    "refit": _refit,
    "resize": _resize,
    "grow": lambda draft: _step(draft, 1, 1),
    "prune": lambda draft: _step(draft, -1, 1),
    "grow two": lambda draft: _step(draft, 1, 2),
    "prune two": lambda draft: _step(draft, -1, 2),
    "swap": _swap,
    "shift": _shift,
    "add": _add,
    "drop": _drop,
    "reroute": _reroute,
    "split": _split,
    "merge": _merge,
    "redeal": _redeal,
}


def moves_of(space: Space) -> list[str]:
    """The moves that stay inside a space."""
    barred = set() if space.free else {"add", "reroute", "split", "merge", "redeal"}
    barred |= {"add"} if space.topology == "tree" else set()
    barred |= set() if space.regroups else {"shift"}
    barred |= set() if space.order is None else {"swap"}
    return [name for name in MOVES if name not in barred]


def child_of(
    parent: Fitted, move: str, size: float, space: Space, rng: np.random.Generator
) -> tuple[Structure, Edge | None] | None:
    """The parent after a move, resized to about `size`, and the cores that traded; or None."""
    draft = Draft(parent.structure, space, rng)
    try:
        MOVES[move](draft)
    except LookupError:
        return None
    known = {
        edge: w.tolist() for edge, w in zip(parent.structure.edges, parent.weights, strict=True)
    }
    typical = float(np.median([w[-1] for w in known.values()] or [1.0]))
    luck = dict(zip(draft.ranks, rng.lognormal(0, 0.6, len(draft.ranks)).tolist(), strict=True))
    start = dict(draft.ranks)

    def worth(edge: Edge, rank: int) -> float:
        weights = known.get(edge, [])
        if len(weights) != start[edge] or len(weights) == 1:
            weights = [typical] * start[edge]
        last = min(rank, len(weights))
        return float(luck[edge] * weights[last - 1] * (start[edge] / rank) ** 2)

    draft.resize(size, worth)
    return draft.structure(), draft.pair
