"""Results on stdout; progress and messages on stderr; and the exit codes."""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from math import inf
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import tnsearch

DONE, BAD_INPUT, NOT_MET, INTERRUPTED = 0, 2, 3, 130
LOG_INTERVAL = 5.0
"""Seconds between lines of progress in a log."""


def say(message: str) -> None:
    """One line on stderr, with any control codes in it shown as escapes."""
    from tnsearch.io.disk import printable

    print(printable(message), file=sys.stderr, flush=True)


def present(result: "tnsearch.Result", path: Path, as_json: bool) -> None:
    """Print the result on stdout: as text, or as JSON with the `path` where it is kept."""
    print(json.dumps({**result.summary(), "path": str(path)}) if as_json else result, flush=True)


@contextmanager
def progress(run: Path) -> Iterator[Callable[["tnsearch.Progress"], None]]:
    """Yield a search's callback, which draws a bar on a terminal and writes lines in a log."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    console = Console(stderr=True)
    bar = Progress(
        TimeElapsedColumn(),
        BarColumn(20),
        TaskProgressColumn(),
        TextColumn("{task.description}"),
        console=console,
        transient=True,
        refresh_per_second=4,
        disable=not console.is_interactive,
    )
    task = bar.add_task("first fit", total=None)
    logged = -inf

    def report(now: "tnsearch.Progress") -> None:
        nonlocal logged
        text = f"{now.params:,} params, error {now.error:.4g}, fit {now.fits:,}"
        text += f", generation {now.generation:,}"
        text += f", {now.workers} workers" * bool(now.workers)
        text += f", {now.lost} lost" * bool(now.lost)
        bar.update(task, description=text, total=1, completed=now.fraction)
        if logged == -inf:
            say(f"Run folder: {run}")
        if now.seconds >= logged + LOG_INTERVAL:
            logged = now.seconds
            if bar.disable:
                say(f"{now.seconds:7.1f} s {now.fraction:4.0%}  {text}")

    with bar:
        yield report
