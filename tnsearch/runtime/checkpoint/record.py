"""What a run has to show for its time."""

from dataclasses import dataclass, field

from tnsearch.evolution.state import State

_MAX_HISTORY = 1000


@dataclass
class Record:
    """All that a checkpoint holds.

    Attributes:
        state: The engine's, or None before there is an engine.
        seconds: Wall-clock time of the search, summed over resumptions.
        history: (fits, seconds, params, error) at each change of the pick.
    """

    state: State | None = None
    seconds: float = 0.0
    history: list[tuple[int, float, int, float]] = field(default_factory=list)

    def note(self, fits: int, params: int, error: float) -> None:
        """Add the pick to the history if it is new. A long history loses every other entry."""
        if not self.history or self.history[-1][2:] != (params, error):
            if len(self.history) >= _MAX_HISTORY:
                del self.history[1::2]
            self.history.append((fits, self.seconds, params, error))
