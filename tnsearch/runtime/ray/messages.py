"""What a search and its broker tell each other. Jobs and outcomes pass through as pickles."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Request:
    """The search's first message.

    Attributes:
        address: The cluster to join, or None to start Ray on this machine.
        most: A cap on the workers, or None.
        least: Workers to ask for at once. More are added when more jobs are outstanding.
        nbytes: The size of the target.
        runtime_env: Ray's runtime environment for the workers.
        gpus: The GPUs of this machine, or 0 if the workers need none.
    """

    address: str | None
    most: int | None
    least: int
    nbytes: int
    runtime_env: dict[str, object] | None = None
    gpus: int = 0


@dataclass(frozen=True)
class Batch:
    """New jobs by number. `window` spans all jobs whose outcomes are still wanted."""

    jobs: dict[int, bytes]
    window: range


@dataclass(frozen=True)
class Connected:
    """Ray is up, and the broker expects the target next."""

    free_cpus: float


@dataclass(frozen=True)
class Census:
    """Workers that take jobs now, and workers lost so far."""

    workers: int
    lost: int


@dataclass(frozen=True)
class Done:
    """A job's outcome, and how long it ran."""

    number: int
    outcome: bytes
    seconds: float


@dataclass(frozen=True)
class Returned:
    """A job that the workers could not finish."""

    number: int
    why: str
