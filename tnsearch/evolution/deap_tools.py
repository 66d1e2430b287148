"""DEAP's fitness and operators, as pure functions of a NumPy generator. DEAP appears only here."""

import random
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from math import log
from types import SimpleNamespace

import numpy as np
from deap import base, tools

_LOCK = threading.RLock()
_LEAST = 1e-300  # stands in for an RSE of 0, whose logarithm is needed


class Fitness(base.Fitness):  # type: ignore[misc]
    """(compression ratio, RSE): the first is maximized, the second minimized."""

    weights = (1.0, -1.0)


@contextmanager
def _seeded(rng: np.random.Generator) -> Iterator[None]:
    """Seed the `random` module, which DEAP draws from, and give the caller's state back after."""
    with _LOCK:
        state = random.getstate()
        random.seed(int(rng.integers(2**63)))
        try:
            yield
        finally:
            random.setstate(state)


def tournaments(
    costs: Sequence[float], count: int, size: int, rng: np.random.Generator
) -> list[int]:
    """The indices of `count` winners, each the least costly of `size` random entrants."""
    entrants = [SimpleNamespace(index=i, fitness=-cost) for i, cost in enumerate(costs)]
    with _seeded(rng):
        return [winner.index for winner in tools.selTournament(entrants, count, size)]


def nsga2(fitnesses: Sequence[Fitness], count: int) -> list[int]:
    """The indices of the `count` survivors of NSGA-II (Deb et al., 2002), in rising order.

    Crowding is measured between logarithms, since a front spans several decades.
    """
    entrants = [
        SimpleNamespace(index=i, fitness=Fitness([log(max(v, _LEAST)) for v in fitness.values]))
        for i, fitness in enumerate(fitnesses)
    ]
    return sorted(survivor.index for survivor in tools.selNSGA2(entrants, count, nd="log"))


def uniform_crossover(
    pairs: Sequence[tuple[list[float], list[float]]], rate: float, rng: np.random.Generator
) -> list[list[float]]:
    """Two children for each pair of gene lists. Each gene changes sides with probability `rate`."""
    with _seeded(rng):
        return [child for a, b in pairs for child in tools.cxUniform(list(a), list(b), rate)]
