"""What every kind of file provides."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from math import inf, prod
from pathlib import Path
from typing import Any

import numpy as np

from tnsearch.data.source import Source
from tnsearch.errors import InputError
from tnsearch.network import Array

UNNAMED = ""
"""The key of the array in a kind of file that holds only one."""


@dataclass(frozen=True)
class Entry:
    """An array in a file, known from its header and not yet loaded.

    Attributes:
        shape, dtype: As stored.
        load: Reads the values. They are masked where the file declares them missing.
        names, details: Give the source's `mode_names` and `details`.
        auxiliary: Read only when asked for by key, like the coordinates of a field.
        hidden: For what cannot be read, how many numbers it may hold.
    """

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    load: Callable[[], Array]
    names: tuple[str, ...] | None = None
    details: Callable[[], dict[str, Any]] = dict
    auxiliary: bool = False
    hidden: float = 0


def unreadable(fault: str, shape: tuple[int, ...] | None = None) -> Entry:
    """An entry whose `load` raises `InputError(fault)`. Without a shape it may be of any size."""

    def load() -> Array:
        raise InputError(fault)

    return Entry(shape or (), np.dtype(object), load, hidden=prod(shape) if shape else inf)


@dataclass(frozen=True)
class Format:
    """A kind of file.

    Attributes:
        kind: The source's `kind`.
        title: For messages, such as "a NumPy file".
        suffixes: Its file endings, in lower case.
        open: Lists the file's arrays by key. They can be loaded until the context ends.
        write: Writes one array, which may be masked, with whatever the source knows about it.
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
    """`stored` if the source is of this kind of file, else the values given. Holes are NaN."""
    if source.kind == kind:
        array = np.ma.MaskedArray(stored(np.asarray(array), source.dtype), np.ma.getmask(array))
    return with_nan(array)


def with_nan(array: Array) -> Array:
    """A plain array with NaN where `array` is masked. Integers then become floats."""
    if not np.ma.is_masked(array):
        return np.asarray(array)
    wide = (
        array.astype(np.result_type(array.dtype, np.float32))
        if array.dtype.kind in "biu"
        else array
    )
    return np.ma.filled(wide, np.nan)
