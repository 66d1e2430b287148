"""tnsearch as a method, and the two published genetic algorithms as settings of it."""

from typing import Any

import tnsearch
from problems.measure import Array
from problems.methods.found import Found

MAX_RANK = 7
"""The authors' highest rank."""
PLAIN = {"seriation": False, "screening": False, "inheritance": False}
"""The options under which the search is the paper's own genetic algorithm."""


def searched(x: Array, tol: float, seed: int, topology: str = "ring", **options: Any) -> Found:
    """The pick of a search in this process."""
    result = tnsearch.search(x, topology, tol=tol, seed=seed, workers=0, **options)
    last = result.generations[-1]
    generation = next(
        row.generation
        for row in result.generations
        if row.best_params == last.best_params and row.best_error <= max(tol, last.best_error)
    )
    return Found(result.network.cores, result.network.labels, result.fits, generation + 1)


def plain_ga(x: Array, tol: float, seed: int, **options: Any) -> Found:
    """The paper's: a rank for each bond of a ring, and a random key for each mode."""
    return searched(x, tol, seed, "ring", **PLAIN, max_rank=MAX_RANK, **options)


def tnga(x: Array, tol: float, seed: int, **options: Any) -> Found:
    """Li and Sun's (2020): a rank for each pair of cores."""
    order = range(x.ndim)
    return searched(x, tol, seed, "complete", **PLAIN, max_rank=MAX_RANK, order=order, **options)
