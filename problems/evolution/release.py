"""The default search against that of release 0.1.0, which is taken from this clone's history."""

import json
import os
import subprocess
import sys
from pathlib import Path
from statistics import geometric_mean
from tempfile import TemporaryDirectory

import numpy as np

from problems.evolution import inputs, trace
from problems.measure import Array
from problems.table import Row, Setup, Table, grouped

COMMIT = "a398871"
SEEDS = 3
LONG = 10
"""A long search has this many times the CPU time of the default one."""
LONG_PHOTOS = 3


def _released(x: Array, **options: object) -> Row:
    clone = Path(__file__).parents[2]
    with TemporaryDirectory() as folder:
        files = subprocess.check_output(["git", "archive", COMMIT, "tnsearch"], cwd=clone)
        subprocess.run(["tar", "-x", "-C", folder], input=files, check=True)
        np.save(path := Path(folder, "x.npy"), x)
        command = [sys.executable, "-P", trace.__file__, str(path), json.dumps(options)]
        return dict(
            json.loads(subprocess.check_output(command, env=os.environ | {"PYTHONPATH": folder}))
        )


def _pair(setup: Setup, name: str, group: str, seed: int, long: bool = False) -> Row:
    x, tol = inputs.load(setup, name)
    if setup.quick:  # a clone may have no history, so the search is set against itself
        run = trace.trace(x, tol=tol, seed=seed, max_fits=6)
        return {"old": run, "new": run}
    new = trace.trace(x, tol=tol, seed=seed)
    if long:
        new = trace.trace(x, LONG * new["seconds"], tol=tol, seed=seed)
    return {"old": _released(x, tol=tol, seed=seed), "new": new}


def _cells(setup: Setup) -> list[Row]:
    return [
        {"name": name, "group": f"{title}, {'tuned on' if tuned else 'held out'}", "seed": seed}
        for tuned in (False, True)
        for title, names in (("Photos", inputs.photos), ("Tensors", inputs.tensors))
        for name in names(setup, tuned)
        for seed in range(1 if setup.quick else SEEDS)
    ]


def _long_cells(setup: Setup) -> list[Row]:
    names = inputs.photos(setup, False)[:LONG_PHOTOS]
    return [{"name": name, "group": name, "seed": 0, "long": True} for name in names]


def _ratio(cell: Row, share: float | None = None) -> float:
    """Our size over the release's last, at this share of its time, or else at our end."""
    seconds = share * cell["old"]["seconds"] if share else cell["new"]["seconds"]
    return trace.size_at(cell["new"], seconds) / trace.size_at(cell["old"])


def _row(title: str, cells: list[Row]) -> Row:
    def mean(group: list[Row], share: float | None = None) -> float:
        return geometric_mean(_ratio(cell, share) for cell in group)

    times = [cell["new"]["seconds"] / cell["old"]["seconds"] for cell in cells]
    return {
        "Inputs": title,
        "At a tenth": f"{mean(cells, 0.1):.3f}",
        "At a fifth": f"{mean(cells, 0.2):.3f}",
        "At the end": f"{mean(cells):.3f}",
        "Worst input": f"{max(map(mean, grouped(cells, 'name').values())):.3f}",
        "Worst run": f"{max(map(_ratio, cells)):.3f}",
        "Time": f"{geometric_mean(times):.2f}",
    }


def _summary(cells: list[Row]) -> list[Row]:
    groups = [(title, group) for (title,), group in grouped(cells, "group").items()]
    return [_row(title, group) for title, group in [*groups, ("All", cells)]]


TABLES = {
    "release": Table(
        "the default search against 0.1.0's", _cells, _pair, _summary, needs=inputs.NEEDS
    ),
    "release-long": Table(
        "ten times the default budget against 0.1.0's default",
        _long_cells,
        _pair,
        _summary,
        needs=inputs.NEEDS,
    ),
}
