"""What a search and its broker tell each other. Jobs and outcomes pass through as pickles."""

from typing import NamedTuple


class Request(NamedTuple):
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


class Batch(NamedTuple):
    """New pickled `jobs` by number. `window` spans all jobs whose outcomes are still wanted."""

    jobs: dict[int, bytes]
    window: range


class Connected(NamedTuple):
    """Ray is up with `free_cpus` unused, and the broker expects the target next."""

    free_cpus: float


class WorkerCount(NamedTuple):
    """The `workers` that take jobs now, and how many were `lost` so far."""

    workers: int
    lost: int


class Done(NamedTuple):
    """The pickled `outcome` of the job with this `number`, and the `seconds` that it ran."""

    number: int
    outcome: bytes
    seconds: float


class Failed(NamedTuple):
    """The `number` of a job that the workers could not finish, and `why`."""

    number: int
    why: str
