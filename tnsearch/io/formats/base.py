"""What every kind of file provides."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from tnsearch.data.source import Source
from tnsearch.network import Array

UNNAMED = ""
"""The key of the array in a kind of file that holds only one."""


@dataclass(frozen=True)
class Entry:
    """An array in a file, known from its header and not yet loaded.

    Attributes:
        shape, dtype: As stored.
        load: Reads the values.
        names, details: Give the source's `mode_names` and `details`.
        auxiliary: Read only when asked for by key, like the coordinates of a field.
    """

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    load: Callable[[], Array]
    names: tuple[str, ...] | None = None
    details: Callable[[], dict[str, Any]] = dict
    auxiliary: bool = False


@dataclass(frozen=True)
class Format:
    """A kind of file.

    Attributes:
        kind: The source's `kind`.
        title: For messages, such as "a NumPy file".
        suffixes: Its file endings, in lower case.
        open: Lists the file's arrays by key. They can be loaded until the context ends.
        write: Writes one array, with whatever the source knows about it.
    """

    kind: str
    title: str
    suffixes: tuple[str, ...]
    open: Callable[[Path], AbstractContextManager[dict[str, Entry]]]
    write: Callable[[Path, Array, Source], None]


def stored(array: Array, dtype: str | None) -> Array:
    """The array in the type that it was read from, rounded and clipped to that type's range."""
    target = np.dtype(dtype or array.dtype)
    if array.dtype == target or array.dtype.kind == "c":
        return array
    if target.kind == "b":
        return array > 0.5
    if target.kind in "iu":
        low, high = np.iinfo(target).min, np.iinfo(target).max
        top = high if target.itemsize < 8 else np.nextafter(float(high), 0)
        array = np.rint(array, dtype=np.float64).clip(low, top)
    elif target == np.float16:
        array = array.clip(np.finfo(np.float16).min, np.finfo(np.float16).max)
    return array.astype(target)


def plain(array: Array, source: Source, kind: str) -> Array:
    """`stored` if the source is of this kind of file; other kinds get the values as they are."""
    return stored(array, source.dtype) if source.kind == kind else array
