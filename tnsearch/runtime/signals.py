"""SIGINT and SIGTERM as a flag, so that a search can stop where its state is consistent."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType


@contextmanager
def deferred_signals() -> Iterator[list[int]]:
    """Yield the signals caught so far, a list that grows. Only the main thread catches any.

    A second Ctrl-C raises at once. After the block the earlier handlers are back, and a SIGTERM is
    passed on to its own, which by default ends the process.
    """
    caught: list[int] = []

    def catch(number: int, frame: FrameType | None) -> None:
        if number == signal.SIGINT and number in caught:
            raise KeyboardInterrupt
        caught.append(number)

    main = threading.current_thread() is threading.main_thread()
    numbers = [n for n in (signal.SIGINT, signal.SIGTERM) if signal.getsignal(n) is not None]
    earlier = {number: signal.signal(number, catch) for number in numbers if main}
    try:
        yield caught
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
        if signal.SIGTERM in caught:
            signal.raise_signal(signal.SIGTERM)
