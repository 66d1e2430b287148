"""Kill searches with SIGKILL at random moments, resume them, and compare with unbroken ones."""

import subprocess
import sys
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from numpy.typing import NDArray

import tnsearch
from problems.table import Row, Setup, Table

KILLS = 50

Case = tuple[NDArray[Any], dict[str, Any]]

_CHILD = """
import ast, sys, tnsearch
source, options, folder = sys.argv[1:]
try:
    tnsearch.resume(folder)
except (tnsearch.InputError, FileNotFoundError):  # killed before the folder became a run
    tnsearch.search(source, run_dir=folder, workers=0, **ast.literal_eval(options))
"""


def cases() -> list[Case]:
    """A padded matrix with a free graph, a complex tensor on a ring, and a single-precision one."""
    rng = np.random.default_rng(0)
    rows, columns = np.ogrid[:61, :64]
    matrix = np.sin(rows * columns / 150) + 0.05 * rng.normal(size=(61, 64))
    index = np.indices((4,) * 6)
    smooth = 1 / (1 + (index * np.roll(index, 2, axis=0)).sum(0))
    return [
        (matrix, {"tol": 0.15, "max_fits": 200}),
        (np.exp(9j * smooth), {"topology": "ring", "max_params": 300, "max_fits": 200}),
        (smooth.astype(np.float32), {"penalty": 50, "max_fits": 200}),
    ]


def fingerprint(result: tnsearch.Result) -> tuple[object, ...]:
    """Every bit of a result that does not depend on the clock."""
    front = [
        (point.structure, point.error, [core.tobytes() for core in point.network.cores])
        for point in result.front
    ]
    history = [(fits, params, error) for fits, _, params, error in result.history]
    course = history, [replace(row, seconds=0) for row in result.generations]
    return front, course, result.pick, result.fits, result.stop_reason, result.lower_bound


def run_and_kill(case: Case, folder: Path, seconds: float) -> bool:
    """Start or resume a search in a new process. Returns whether it had to be killed."""
    source = folder.with_suffix(".npy")
    np.save(source, case[0])
    command = [sys.executable, "-c", _CHILD, str(source), repr(case[1]), str(folder)]
    with suppress(subprocess.TimeoutExpired):  # on which `run` sends SIGKILL
        subprocess.run(command, timeout=seconds, check=True)
        return False
    return True


def _stage(folder: Path) -> str:
    if not (folder / "run.json").exists():
        return "before the folder was a run"
    return "after a checkpoint" if any(folder.glob("state-*")) else "before the first checkpoint"


def _compute(setup: Setup, seed: int) -> Row:
    """The quick form kills one short search once, and then lets it finish."""
    rng = np.random.default_rng(seed)
    trials = [(x, given | {"max_fits": 10}) for x, given in cases()[2:]] if setup.quick else cases()
    references = [fingerprint(tnsearch.search(x, workers=0, **given)) for x, given in trials]
    stages: Counter[str] = Counter()
    runs = early = 0
    for case, reference in cycle(zip(trials, references, strict=True)):
        if stages.total() >= (1 if setup.quick else KILLS):
            break
        with TemporaryDirectory() as scratch:
            folder, seconds = Path(scratch) / "run", rng.uniform(0, 1)
            while run_and_kill(case, folder, seconds):
                stages[_stage(folder)] += 1
                early += seconds < 1
                seconds = 600 if setup.quick else rng.uniform(0, 2.5)
            runs += 1
            if fingerprint(tnsearch.load(folder)) != reference:
                raise RuntimeError(f"a resumed run differs from the unbroken one: {case[1]}")
    return {"runs": runs, "early": early, "stages": dict(stages)}


def _summary(cells: list[Row]) -> list[Row]:
    return [
        {
            "Kills": sum(cell["stages"].values()),
            "In a process's first second": cell["early"],
            "Runs equal to the unbroken one": f"{cell['runs']} of {cell['runs']}",
        }
        for cell in cells
    ]


TABLES = {
    "resume": Table(
        "searches killed at random moments and resumed, against unbroken ones",
        lambda setup: [{"seed": 0}],
        _compute,
        _summary,
        timed=True,
        needs=(),
    )
}
