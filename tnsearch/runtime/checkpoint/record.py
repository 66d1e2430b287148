"""What a checkpoint holds."""

from dataclasses import dataclass, field

from tnsearch.evolution.snapshot import Snapshot
from tnsearch.evolution.state import State
from tnsearch.result.generation import Generation

_MAX_HISTORY = 1000  # enough for a plot, and keeps checkpoints small


@dataclass
class Record:
    """The progress of a run.

    Attributes:
        state: The engine's exact state; a snapshot, if another version of the engine saved it; or
            None before there is an engine.
        seconds: Wall-clock time of the search, summed over resumptions.
        history: (fits, seconds, params, error) at each change of the pick.
        generations: The generations that have ended.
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

    def note(self, fits: int, params: int, error: float) -> None:
        """Add the pick to the history if it is new. A long history loses every other entry."""
        if not self.history or self.history[-1][2:] != (params, error):
            if len(self.history) >= _MAX_HISTORY:
                del self.history[1::2]
            self.history.append((fits, self.seconds, params, error))
