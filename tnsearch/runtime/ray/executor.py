"""Executors that run a search's jobs on Ray."""

import pickle
import sys
import warnings
from collections.abc import Sequence
from time import perf_counter
from typing import TYPE_CHECKING

from tnsearch.backend.cores import available_cores
from tnsearch.errors import InputError
from tnsearch.evolution.jobs import Outcome
from tnsearch.evolution.state import Ticket
from tnsearch.fitting.targets.base import Check, Target
from tnsearch.runtime.executor import Executor
from tnsearch.runtime.ray.messages import Batch, Connected, Done, Failed, Request, WorkerCount

if TYPE_CHECKING:
    from tnsearch.runtime.ray.link import Link

WARM_UP = 1.0
"""Seconds for which an automatic search runs alone before it considers Ray."""
MIN_REMAINING = 10.0
"""Seconds that must be left for Ray to repay its start."""
SHORTEST_JOB = 0.004
"""Jobs that are shorter on average gain nothing from being sent away."""
MAX_TARGET_BYTES = 100_000_000
"""Bytes of a target beyond which workers' copies would cost more memory than they are worth."""
START_TIMEOUT = 60.0
"""Seconds to wait for Ray, and again for its first worker."""

_POLL_INTERVAL = 0.05  # seconds; also the longest that a signal waits to be noticed


class RayExecutor(Executor):
    """Runs jobs on Ray's workers, and in this process whenever there are none.

    It waits for the first worker, and raises `OSError` if Ray cannot be started or joined as
    `request` asks. After that, losing workers or Ray itself only gives a warning.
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
        self._replies: dict[int, Done | Failed] = {}

    def outcome(self, tickets: Sequence[Ticket], check: Check) -> Outcome:
        number = self._oldest = tickets[0].number
        next_poll = perf_counter() + _POLL_INTERVAL

        def check_and_poll() -> None:
            nonlocal next_poll
            check()
            if perf_counter() > next_poll:
                self._poll(tickets[1:], 0)
                next_poll = perf_counter() + _POLL_INTERVAL

        self._poll(tickets, 0)
        early = number == 0 and self._request.address is None  # it runs while a local Ray starts
        while number not in self._replies and (self.workers or (self._waiting and not early)):
            check()
            self._poll(tickets, _POLL_INTERVAL)
        self._sent = range(max(number + 1, self._sent.start), self._sent.stop)
        reply = self._replies.pop(number, None)
        if isinstance(reply, Done):
            outcome: Outcome = pickle.loads(reply.outcome)
            self.last_seconds = reply.seconds
            return outcome
        if reply is not None:
            _warn(f"a fit failed on Ray ({reply.why}), so it runs in this process")
        return super().outcome(tickets, check_and_poll)

    def _launch_request(self) -> Request | None:
        """What to ask of Ray, or None if it should not start yet."""
        return self._request

    def _poll(self, tickets: Sequence[Ticket], timeout: float) -> None:
        """Start Ray when it is due, hand over new jobs and take in the broker's messages."""
        try:
            if not self._launched and (request := self._launch_request()):
                from tnsearch.runtime.ray.link import Link  # short searches need not load it

                self._launched, self._deadline = True, perf_counter() + START_TIMEOUT
                self._link = Link(request)
            if (link := self._link) is None:
                return
            self._send(link, tickets)
            while (message := link.receive(timeout)) is not None:
                self._handle(link, message)
                timeout = 0
            if self._waiting and perf_counter() > self._deadline:
                if not self._connected:
                    raise TimeoutError(f"Ray did not answer within {START_TIMEOUT:.0f} s")
                self._stop_waiting(f"no Ray worker started within {START_TIMEOUT:.0f} s")
        except (OSError, InputError) as error:
            if self._fatal(error):
                raise
            self.close()
            self.workers, self.lost, self._waiting = 0, self.lost + self.workers, False
            _warn(f"{error}; the search carries on in this process")

    def _fatal(self, error: Exception) -> bool:
        return self._waiting or isinstance(error, InputError)

    def close(self) -> None:
        link, self._link = self._link, None
        if link is not None:
            link.close()

    def _send(self, link: "Link", tickets: Sequence[Ticket]) -> None:
        if self.workers and (new := [t for t in tickets if t.number not in self._sent]):
            jobs = {t.number: pickle.dumps(t.job, pickle.HIGHEST_PROTOCOL) for t in new}
            self._sent = range(tickets[0].number, tickets[-1].number + 1)
            link.send(Batch(jobs, self._sent))

    def _handle(self, link: "Link", message: object) -> None:
        match message:
            case Done(number) | Failed(number) if number >= self._oldest:
                self._replies[number] = message
            case WorkerCount(workers, lost):
                self.workers, self.lost, self._waiting = workers, lost, False
            case Connected(free_cpus):
                self._connected, self._deadline = True, perf_counter() + START_TIMEOUT
                link.send(self._target.bare())  # without its caches
                if free_cpus < 1 and self._request.address is not None:
                    self._stop_waiting("the Ray cluster has no free CPU")

    def _stop_waiting(self, why: str) -> None:
        self._waiting = False
        _warn(f"{why}; fits run in this process until a worker joins")


class AutoExecutor(RayExecutor):
    """Begins in this process, and starts Ray in the background if `expected_seconds` repay it."""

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

    def _launch_request(self) -> Request | None:
        elapsed = perf_counter() - self._start
        # A search that has far outlasted its expected time is not taken to be near its end.
        near_the_end = abs(self._expected - elapsed) < MIN_REMAINING
        if elapsed < WARM_UP or near_the_end or self._job_seconds < SHORTEST_JOB * self._jobs:
            return None
        if self._request.address is not None:
            return self._request
        cores = min(available_cores(), self._request.gpus or sys.maxsize)
        cores = 1 if self._request.nbytes > MAX_TARGET_BYTES else cores
        self._launched = cores == 1
        return self._request._replace(most=cores, least=2) if cores > 1 else None

    def _fatal(self, error: Exception) -> bool:
        return False


def _warn(message: str) -> None:
    warnings.warn(message, RuntimeWarning, stacklevel=2)
