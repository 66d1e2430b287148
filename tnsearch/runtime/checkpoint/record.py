"""What a checkpoint holds."""

from dataclasses import dataclass, field
from statistics import median

from tnsearch.evolution.snapshot import Snapshot
from tnsearch.evolution.state import State
from tnsearch.fitting.fitter import Fitted
from tnsearch.result.generation import Generation

_MAX_HISTORY = 1000  # enough for a plot, and keeps checkpoints small
_MAX_GENERATIONS = 10_000  # hours of search


@dataclass
class Record:
    """The progress of a run.

    Attributes:
        state: The engine's exact state; a snapshot, if another version of the engine saved it; or
            None before there is an engine.
        seconds: Wall-clock time of the search, summed over resumptions.
        history: (fits, seconds, params, error) at each change of the pick.
        generations: Each generation at its end, or at the latest outcome.
    """

    state: State | Snapshot | None = None
    seconds: float = 0.0
    history: list[tuple[int, float, int, float]] = field(default_factory=list)
    generations: list[Generation] = field(default_factory=list)

    @property
    def snapshot(self) -> Snapshot:
        """The part of `state` that does not depend on the engine's version."""
        if isinstance(self.state, State):
            return self.state.snapshot()
        return self.state or Snapshot([], [], 0, 0, 0.0, [])

    def note(self, state: State, pick: Fitted) -> None:
        """Bring the history and the last generation up to date with an outcome.

        A list that has grown too long loses every other entry.
        """
        history, generations, best = self.history, self.generations, (pick.params, pick.error)
        if not history or history[-1][2:] != best:
            history.append((state.fits, self.seconds, *best))
        if generations and generations[-1].generation == state.generation:
            generations.pop()
        networks = [individual.fitted for individual in state.population] or [pick]
        medians = float(median(n.params for n in networks)), median(n.error for n in networks)
        generations.append(Generation(state.generation, state.fits, self.seconds, *best, *medians))
        for entries, most in ((history, _MAX_HISTORY), (generations, _MAX_GENERATIONS)):
            if len(entries) > most:
                del entries[1:-1:2]
