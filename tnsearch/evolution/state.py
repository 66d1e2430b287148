"""All that a search remembers. It is plain data, so a checkpoint can hold it."""

from dataclasses import dataclass, field

from tnsearch.bounds.shortlist import Entry, Shortlist
from tnsearch.evolution.jobs import Job
from tnsearch.evolution.snapshot import Snapshot
from tnsearch.fitting.fitter import Fitted
from tnsearch.network import Groups


@dataclass(frozen=True)
class Settings:
    """How the search runs.

    Attributes:
        population: How many jobs may be under way. It also sets how many members are kept.
    """

    seed: int = 0
    population: int = 8
    seriation: bool = True
    screening: bool = True
    inheritance: bool = True


@dataclass(frozen=True, eq=False)
class Ticket:
    """A job, and where it came from.

    Attributes:
        origin: The kind of seed, or the move, that made it.
        family: The index of the family that it, or its ancestor, was drawn from.
        line: The line of descent that it continues, or None if it founds one.
        entry: Its entry in the family's shortlist.
        number: Counts the jobs of a search from 0.
    """

    job: Job
    origin: str
    family: int
    line: int | None = None
    entry: Entry | None = None
    number: int = 0


@dataclass(frozen=True, eq=False)
class Member:
    """The best network of one line of descent."""

    fitted: Fitted
    family: int
    failures: int = 0


@dataclass
class State:
    """A search between two outcomes.

    Attributes:
        draws: Random generators made so far. With the seed, this is the whole random state.
        asked, fits: Jobs handed out, and jobs that came back with a network.
        work, seeding: Nominal seconds spent, in all and on seeds.
        improved: `fits` and `work` when the pick last got clearly better.
        pending: Jobs whose outcomes are awaited, in the order they will be used.
        filled: Whether `pending` has been topped up since the last outcome.
        seeds, ready: Seeds still to make, as (kind, family), and jobs made but not handed out.
        elites: For each family, the best placements known.
        tried: How often each structure's key has been fitted.
        record: For each origin, its jobs that improved a line, and all its jobs.
        barren: Rounds in a row in which the genetic algorithm had nothing smaller to offer.
        trimmed: The key of the last pick that was handed out for trimming.
        rate: The exchange rate between size and error.
        baseline: (params, error) of SVDs along the graph with the modes in the given order.
    """

    draws: int = 0
    asked: int = 0
    fits: int = 0
    work: float = 0.0
    seeding: float = 0.0
    improved: tuple[int, float] = (0, 0.0)
    pending: list[Ticket] = field(default_factory=list)
    filled: bool = False
    seeds: list[tuple[str, int]] = field(default_factory=list)
    ready: list[Ticket] = field(default_factory=list)
    front: list[Fitted] = field(default_factory=list)
    population: dict[int, Member] = field(default_factory=dict)
    elites: dict[int, Groups] = field(default_factory=dict)
    shortlists: dict[int, Shortlist] = field(default_factory=dict)
    tried: dict[int, int] = field(default_factory=dict)
    record: dict[str, tuple[int, int]] = field(default_factory=dict)
    barren: int = 0
    trimmed: int = 0
    rate: float = 1.0
    baseline: list[tuple[int, float]] = field(default_factory=list)

    def snapshot(self) -> Snapshot:
        """The part that any version of the engine can go on from."""
        parents = [member.fitted for member in self.population.values()]
        jobs = self.asked - len(self.pending)
        return Snapshot(self.front, parents, self.fits, jobs, self.work, self.baseline)
