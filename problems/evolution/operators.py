"""What the population and crossover are worth, at equal CPU time."""

from dataclasses import replace
from statistics import geometric_mean
from unittest.mock import patch

from problems.evolution import inputs
from problems.evolution.trace import size_at, trace
from problems.photos import PHOTOS
from problems.table import Row, Setup, Table, grouped
from tnsearch.evolution import policy

SECONDS = 6, 20
PICTURES, SEEDS = 4, 2

_DEFAULT = policy.APPROXIMATE
_MUTATIONS = {name: odds for name, odds in _DEFAULT.operators.items() if "mutation" in name}
_SEARCHES = {
    "default": (_DEFAULT, 8),
    "no crossover": (replace(_DEFAULT, operators=_MUTATIONS), 8),
    "a population of one": (replace(_DEFAULT, parents=1), 1),
}


def _cells(setup: Setup) -> list[Row]:
    return [
        {"search": search, "name": name, "seed": seed}
        for search in _SEARCHES
        for name in inputs.photos(setup, False)[:PICTURES]
        for seed in range(1 if setup.quick else SEEDS)
    ]


def _run(setup: Setup, search: str, name: str, seed: int) -> Row:
    x, tol = inputs.load(setup, name)
    changed, population = _SEARCHES[search]
    with patch.object(policy, "APPROXIMATE", changed):
        seconds = 0.1 if setup.quick else SECONDS[-1]
        return trace(x, seconds, tol=tol, seed=seed, population=population)


def _summary(cells: list[Row]) -> list[Row]:
    groups = grouped(cells, "search")
    rows = []
    for (search,), group in groups.items():
        pairs = list(zip(group, groups["default",], strict=True))
        ratios = {at: [size_at(a, at) / size_at(b, at) for a, b in pairs] for at in SECONDS}
        last = ratios[SECONDS[-1]]
        rows.append(
            {"Search": search}
            | {f"At {at} s": f"{geometric_mean(values):.3f}" for at, values in ratios.items()}
            | {"Range": f"{min(last):.2f} to {max(last):.2f}"}
            | {"Larger in": f"{sum(ratio > 1 for ratio in last)} of {len(last)}"}
        )
    return rows


TABLES = {"operators": Table(__doc__ or "", _cells, _run, _summary, needs=PHOTOS)}
