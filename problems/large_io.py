"""Time and memory of reading, tensorizing and saving a 1 GB array, beside plain NumPy.

It needs 3 GB of memory and 2 GB in the temporary folder.
"""

import tempfile
import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from problems.table import Row, Setup, Table, grouped
from tnsearch import io
from tnsearch.data.tensorize import layout

SHAPES = ((16384, 8192), (11587, 11587))  # 2^27 doubles; a prime side, which is padded
QUICK_SHAPES = ((64, 32), (53, 53))
REPEATS = 3


def plain_numpy(path: Path, out: Path) -> None:
    """The yardstick: a load and one transposed copy."""
    np.ascontiguousarray(np.load(path).T)


def tensorize(how: str, path: Path, out: Path) -> None:
    array, source = io.read(path)
    split = layout(array.shape, how).tensorization
    assert split is not None
    io.write(out, split.apply(array), source)


def measure(job: Callable[[Path, Path], None], path: Path) -> tuple[float, int]:
    """The least seconds of a few runs, and the peak bytes allocated in one more."""
    out = path.with_name("out.npy")
    seconds = []
    for _ in range(REPEATS):
        start = time.perf_counter()
        job(path, out)
        seconds.append(time.perf_counter() - start)
        out.unlink(missing_ok=True)
    tracemalloc.start()
    job(path, out)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    out.unlink(missing_ok=True)
    return min(seconds), peak


def _cells(setup: Setup) -> list[Row]:
    return [
        {"rows": rows, "columns": columns, "job": job, "seed": 0}
        for rows, columns in (QUICK_SHAPES if setup.quick else SHAPES)
        for job in ("NumPy", "auto", "vdt")
    ]


def _compute(setup: Setup, rows: int, columns: int, job: str, seed: int) -> Row:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "x.npy"
        np.save(path, np.random.default_rng(seed).random((rows, columns)))
        seconds, peak = measure(plain_numpy if job == "NumPy" else partial(tensorize, job), path)
        return {"seconds": seconds, "memory": peak / path.stat().st_size}


def _summary(cells: list[Row]) -> list[Row]:
    return [
        {"Shape": f"{rows}x{columns}"}
        | {c["job"]: f"{c['seconds']:.2f} s, memory {c['memory']:.1f}" for c in group}
        for (rows, columns), group in grouped(cells, "rows", "columns").items()
    ]


TABLES = {
    "large-io": Table(
        "reading, tensorizing and saving a 1 GB array, beside NumPy",
        _cells,
        _compute,
        _summary,
        timed=True,
        needs=(),
    )
}
