"""Any function over many items, on the same Ray workers that a search uses."""

import pickle
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future
from contextlib import closing
from dataclasses import dataclass
from typing import Any, TypeVar

from tnsearch.backend.cores import available_cores
from tnsearch.errors import InputError
from tnsearch.runtime.options import whole
from tnsearch.runtime.ray.address import cluster_address
from tnsearch.runtime.ray.executor import START_TIMEOUT
from tnsearch.runtime.ray.link import Link
from tnsearch.runtime.ray.messages import Batch, Connected, Done, Failed, Request, WorkerCount

T = TypeVar("T")
R = TypeVar("R")

CLUSTER_WORKERS = 256
"""How many workers to ask of a cluster by default. Each request is kept open until it is met."""


@dataclass(frozen=True)
class _Call:
    """A job whose target is the pickled function."""

    item: object

    def run(self, target: bytes, check: object) -> object:
        return pickle.loads(target)(self.item)


def ray_map(
    function: Callable[[T], R],
    items: Iterable[T],
    workers: int | None = None,
    address: str | None = None,
) -> Generator[tuple[int, Future[R]], None, None]:
    """Call `function` on each item on Ray, and yield (index, finished future) as calls end.

    If a call raises, or takes three workers down, its future raises a `RuntimeError` and the other
    calls go on. Ray starts at the first `next`, and ends with the generator.

    Args:
        function: Pickled by name, so workers must be able to import it. Each has one BLAS thread
            and a working directory of its own.
        items: The arguments, one for each call. They must be picklable.
        workers: The most calls at a time. By default one for each core, or up to 256 on a cluster.
        address: The Ray cluster to use. Without it: RAY_ADDRESS, or else a Ray on this machine.

    Raises:
        InputError: An argument cannot be used.
        OSError: Ray cannot be reached or was lost, or has had no worker for a minute.
    """
    cluster = cluster_address(address)
    if workers is None:
        workers = CLUSTER_WORKERS if cluster else available_cores()
    most = whole("workers", workers)
    if getattr(function, "__module__", None) == "__main__":
        raise InputError("workers cannot import a function of __main__: move it to a module")
    try:
        target = pickle.dumps(function)
        jobs = {index: pickle.dumps(_Call(item)) for index, item in enumerate(items)}
    except (pickle.PicklingError, AttributeError, TypeError) as error:
        raise InputError(f"the function and the items must be picklable: {error}") from error
    return _results(Request(cluster, min(most, len(jobs)), 1, len(target)), target, jobs)


def _results(
    request: Request, target: bytes, jobs: dict[int, bytes]
) -> Generator[tuple[int, Future[Any]], None, None]:
    if not jobs:
        return
    left, working = len(jobs), 0
    with closing(Link(request)) as link:
        while left:
            future: Future[Any] = Future()
            match link.receive(START_TIMEOUT):
                case Connected():
                    link.send(target)
                    link.send(Batch(jobs, range(len(jobs))))
                case WorkerCount(count):
                    working = count
                case Done(index, outcome):
                    future.set_result(pickle.loads(outcome))
                case Failed(index, why):
                    future.set_exception(RuntimeError(why))
                case None if not working:
                    raise TimeoutError(f"Ray has had no worker for {START_TIMEOUT:.0f} s")
            if future.done():
                left -= 1
                yield index, future
