"""Where the jobs of a search run. A job's outcome is the same everywhere."""

import os
import pickle
import re
import sys
import warnings
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import cache
from time import perf_counter
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from threadpoolctl import ThreadpoolController

from tnsearch.backend.cores import available_cores
from tnsearch.errors import InputError
from tnsearch.evolution.jobs import Outcome
from tnsearch.evolution.state import Ticket
from tnsearch.fitting.svd import lapack
from tnsearch.fitting.targets.base import Check, Target
from tnsearch.runtime.ray.messages import Batch, Census, Connected, Done, Request, Returned

if TYPE_CHECKING:
    from tnsearch.runtime.ray.link import Link

WARM_UP = 1.0
"""Seconds for which an automatic search runs alone before it considers Ray."""

PAYBACK = 10.0
"""Seconds that must be left for Ray to repay its start."""

SHORTEST_JOB = 0.004
"""Jobs that are shorter on average gain nothing from being sent away."""

MOST_SHARED = 100_000_000
"""Bytes of a target beyond which workers' copies would cost more memory than they are worth."""

PATIENCE = 60.0
"""Seconds to wait for Ray, and again for its first worker."""

_TICK = 0.05


@cache
def _blas() -> Any:
    lapack("posv", np.dtype(float))  # SciPy has its own BLAS, which must be loaded to be limited
    return ThreadpoolController()


def one_blas_thread() -> AbstractContextManager[object]:
    """Limit BLAS to one thread, from now until the context ends. Threads change its rounding."""
    limit: AbstractContextManager[object] = _blas().limit(limits=1, user_api="blas")
    return limit


def warm_allocator() -> None:
    """Free one large, untouched block, after which glibc keeps smaller ones for reuse.

    Otherwise each temporary of a fit goes back to the kernel, and its pages fault in again: a
    fifth of a fit's time on a photo.
    """
    np.empty(31 << 20, np.uint8)


class Executor:
    """Runs jobs in this process. Use it inside `one_blas_thread`, as the workers do.

    Attributes:
        workers: How many worker processes take jobs; 0 while they run in this process.
        lost: Workers lost so far.
        last_seconds: How long the job of the last outcome ran.
    """

    def __init__(self, target: Target) -> None:
        self._target = target
        self.workers = 0
        self.lost = 0
        self.last_seconds = 0.0

    def __enter__(self) -> Self:
        warm_allocator()
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """End whatever was started."""

    def outcome(self, tickets: Sequence[Ticket], check: Check) -> Outcome:
        """Start those of the tickets that have not been started, and return the first's outcome.

        Args:
            tickets: Jobs with consecutive numbers. Earlier ones are no longer wanted.
            check: Called often. It raises to abandon the wait.
        """
        start = perf_counter()
        outcome = tickets[0].job.run(self._target, check)
        self.last_seconds = perf_counter() - start
        return outcome


class RayExecutor(Executor):
    """Runs jobs on Ray's workers, and in this process whenever there are none.

    It waits for the first worker, and raises if Ray cannot be had. From then on, no loss ends
    the search.
    """

    def __init__(self, target: Target, request: Request) -> None:
        super().__init__(target)
        self._request = request
        self._link: Link | None = None
        self._launched = self._connected = False
        self._waiting = True
        self._deadline = 0.0
        self._sent = range(0)
        self._oldest = 0
        self._replies: dict[int, Done | Returned] = {}

    def outcome(self, tickets: Sequence[Ticket], check: Check) -> Outcome:
        number = self._oldest = tickets[0].number
        next_look = perf_counter() + _TICK

        def look() -> None:
            nonlocal next_look
            check()
            if perf_counter() > next_look:
                self._tend(tickets[1:], 0)
                next_look = perf_counter() + _TICK

        self._tend(tickets, 0)
        while number not in self._replies and self._expects(number):
            check()
            self._tend(tickets, _TICK)
        self._sent = range(max(number + 1, self._sent.start), self._sent.stop)
        reply = self._replies.pop(number, None)
        if isinstance(reply, Done):
            outcome: Outcome = pickle.loads(reply.outcome)
            self.last_seconds = reply.seconds
            return outcome
        if reply is not None:
            _warn(f"a fit failed on Ray ({reply.why}), so it runs in this process")
        return super().outcome(tickets, look)

    def _expects(self, number: int) -> bool:
        """Whether to wait for this job. A search's first one runs while a local Ray starts."""
        early = number == 0 and self._request.address is None
        return self.workers > 0 or (self._waiting and not early)

    def _due(self) -> Request | None:
        """What to ask of Ray, if the time has come."""
        return self._request

    def _tend(self, tickets: Sequence[Ticket], timeout: float) -> None:
        """Start Ray when it is due, hand over new jobs and take in the broker's messages."""
        try:
            if not self._launched and (request := self._due()):
                self._launch(request)
            if (link := self._link) is None:
                return
            self._send(link, tickets)
            while (message := link.receive(timeout)) is not None:
                self._take(link, message)
                timeout = 0
            if self._waiting and perf_counter() > self._deadline:
                if not self._connected:
                    raise TimeoutError(f"Ray did not answer within {PATIENCE:.0f} s")
                self._stop_waiting(f"no Ray worker started within {PATIENCE:.0f} s")
        except (OSError, InputError) as error:
            if self._fatal(error):
                raise
            self.close()
            self.workers, self.lost, self._waiting = 0, self.lost + self.workers, False
            _warn(f"{error}; the search carries on in this process")

    def _fatal(self, error: Exception) -> bool:
        return self._waiting or isinstance(error, InputError)

    def _launch(self, request: Request) -> None:
        from tnsearch.runtime.ray.link import Link  # short searches need not load it

        self._launched, self._deadline = True, perf_counter() + PATIENCE
        self._link = Link(request)

    def close(self) -> None:
        link, self._link = self._link, None
        if link is not None:
            link.close()

    def _send(self, link: "Link", tickets: Sequence[Ticket]) -> None:
        if self.workers and (new := [t for t in tickets if t.number not in self._sent]):
            jobs = {t.number: pickle.dumps(t.job, pickle.HIGHEST_PROTOCOL) for t in new}
            self._sent = range(tickets[0].number, tickets[-1].number + 1)
            link.send(Batch(jobs, self._sent))

    def _take(self, link: "Link", message: object) -> None:
        match message:
            case Done(number) | Returned(number) if number >= self._oldest:
                self._replies[number] = message
            case Census(workers, lost):
                self.workers, self.lost, self._waiting = workers, lost, False
            case Connected(free_cpus):
                self._connected, self._deadline = True, perf_counter() + PATIENCE
                link.send(self._target.bare())  # without its caches
                if free_cpus < 1 and self._request.address is not None:
                    self._stop_waiting("the Ray cluster has no free CPU")

    def _stop_waiting(self, why: str) -> None:
        self._waiting = False
        _warn(f"{why}; fits run in this process until a worker joins")


class AutoExecutor(RayExecutor):
    """Begins in this process, and moves to Ray without a pause if the search will repay that."""

    def __init__(self, target: Target, request: Request, expected_seconds: float) -> None:
        super().__init__(target, request)
        self._waiting = False
        self._expected, self._start = expected_seconds, perf_counter()
        self._jobs, self._job_seconds = 0, 0.0

    def outcome(self, tickets: Sequence[Ticket], check: Check) -> Outcome:
        outcome = super().outcome(tickets, check)
        self._jobs += 1
        self._job_seconds += self.last_seconds
        return outcome

    def _due(self) -> Request | None:
        elapsed = perf_counter() - self._start
        near_the_end = abs(self._expected - elapsed) < PAYBACK  # far past it, the guess was wrong
        if elapsed < WARM_UP or near_the_end or self._job_seconds < SHORTEST_JOB * self._jobs:
            return None
        if self._request.address is not None:
            return self._request
        cores = min(available_cores(), self._request.gpus or sys.maxsize)
        cores = 1 if self._request.nbytes > MOST_SHARED else cores
        self._launched = cores == 1
        return replace(self._request, most=cores, least=2) if cores > 1 else None

    def _fatal(self, error: Exception) -> bool:
        return False


def _warn(message: str) -> None:
    warnings.warn(message, RuntimeWarning, stacklevel=2)


def open_executor(
    target: Target, workers: int | Literal["auto"], address: str | None, expected_seconds: float
) -> Executor:
    """The executor for a search. Nothing starts until an outcome is asked for.

    Args:
        workers: How many worker processes to use; 0 runs the jobs in this process. With "auto",
            one for each outstanding job, as far as there are cores.
        address: The Ray cluster to use. Without it: the one that the caller is connected to, or
            else RAY_ADDRESS, or else a Ray of our own on this machine.
        expected_seconds: How long the search should take on one core.
    """
    if workers == 0:
        if address is not None:
            raise InputError("workers=0 runs in this process, so it cannot go with an address")
        return Executor(target)
    count = None if workers == "auto" else workers
    request = Request(None, count, count or 1, target.nbytes, gpus=target.device.gpus())
    ray = sys.modules.get("ray")
    if address is None and ray is not None and ray.is_initialized():
        context = ray.get_runtime_context()
        request = replace(
            request, address=context.gcs_address, runtime_env=dict(context.runtime_env)
        )
    elif (address := address or os.environ.get("RAY_ADDRESS") or "local") != "local":
        return RayExecutor(target, replace(request, address=checked_address(address)))
    if count is None:
        return AutoExecutor(target, request, expected_seconds)
    return RayExecutor(target, request)


def checked_address(address: str) -> str:
    match = re.fullmatch(r"([\w.-]+|\[[0-9a-fA-F:]+\]):(\d+)", address)
    if address != "auto" and not (match and 0 < int(match[2]) < 1 << 16):
        raise InputError(
            f"a Ray address is the head's HOST:PORT (usually port 6379) or 'auto', not {address!r}"
        )
    return address
