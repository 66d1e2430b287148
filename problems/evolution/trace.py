"""One search, traced in CPU time. As a script it runs on whichever tnsearch is on the path."""

import json
import sys
from math import inf
from time import process_time
from typing import Any

import numpy as np

import tnsearch


def trace(x: Any, seconds: float | None = None, **options: Any) -> dict[str, Any]:
    """Search in this process, for the default budget or for so many CPU seconds.

    Returns:
        `steps`, the (seconds, params) of each pick within `tol`; the whole search's `seconds`; and
        its `front`, as (params, error).
    """
    tnsearch.search(np.ones((2, 2, 2)), "ring", tol=0.1, workers=0)  # imports are not timed
    steps: list[tuple[float, int]] = []
    start = process_time()

    def progress(now: tnsearch.Progress) -> None:
        spent = process_time() - start
        if now.error <= (options.get("tol") or inf) and (not steps or now.params != steps[-1][1]):
            steps.append((spent, now.params))
        if spent > (seconds or inf):
            raise KeyboardInterrupt  # how a callback ends a search

    if seconds:
        options["max_fits"] = 10**9
    result = tnsearch.search(x, workers=0, progress=progress, **options)
    front = [(point.params, point.error) for point in result.front]
    return {"steps": steps, "seconds": process_time() - start, "front": front}


def size_at(run: dict[str, Any], seconds: float = inf) -> int:
    """The size that a traced search had reached by then, or else its first."""
    return int(min([run["steps"][0][1], *[size for at, size in run["steps"] if at <= seconds]]))


if __name__ == "__main__":
    json.dump(trace(np.load(sys.argv[1]), **json.loads(sys.argv[2])), sys.stdout)
