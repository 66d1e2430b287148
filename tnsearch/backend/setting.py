"""A setting of the whole process, which calls in several threads may need at once."""

from collections.abc import Callable
from contextlib import ExitStack
from threading import Lock


class SharedSetting:
    """A context that is in force from the first thread's entry to the last one's exit.

    Args:
        change: Makes the setting, and pushes what undoes it on the stack that it is given.
    """

    def __init__(self, change: Callable[[ExitStack], None]) -> None:
        self._change, self._undo, self._lock, self._users = change, ExitStack(), Lock(), 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._change(self._undo)
            self._users += 1

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._undo.close()
