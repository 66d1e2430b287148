"""NumPy's .npy and .npz."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from os import SEEK_END
from pathlib import Path
from typing import IO
from zipfile import ZipFile

import numpy as np
from numpy.lib import format as npy

from tnsearch.data.source import Source
from tnsearch.io.formats.base import UNNAMED, Entry, Format, plain, unreadable
from tnsearch.network import Array


@contextmanager
def open_npy(path: Path) -> Iterator[dict[str, Entry]]:
    """Yield the file's one array."""
    yield {UNNAMED: _entry(lambda: path.open("rb"))}


@contextmanager
def open_npz(path: Path) -> Iterator[dict[str, Entry]]:
    """Yield the arrays by key."""
    with ZipFile(path) as archive:
        members = [name for name in archive.namelist() if name.endswith(".npy")]
        yield {name.removesuffix(".npy"): _entry(partial(archive.open, name)) for name in members}


def save_npz(path: Path, arrays: Mapping[str, Array]) -> None:
    """Like `numpy.savez`, for any keys, and with the same bytes for the same arrays."""
    with ZipFile(path, "w") as archive:
        for key, array in arrays.items():
            with archive.open(f"{key}.npy", "w", force_zip64=True) as file:
                npy.write_array(file, array, allow_pickle=False)


def _entry(opener: Callable[[], IO[bytes]]) -> Entry:
    def load() -> Array:
        with opener() as file:
            return npy.read_array(file, allow_pickle=False)

    with opener() as file:
        first = npy.read_magic(file) == (1, 0)
        shape, _, dtype = (npy.read_array_header_1_0 if first else npy.read_array_header_2_0)(file)
        if dtype.hasobject:
            size = file.seek(0, SEEK_END) // np.dtype(float).itemsize
            return unreadable("the array holds pickled objects, which are never loaded", (size,))
    return Entry(shape, dtype, load)


def _write_npy(path: Path, array: Array, source: Source) -> None:
    with path.open("wb") as file:
        npy.write_array(file, plain(array, source, "npy"), allow_pickle=False)


def _write_npz(path: Path, array: Array, source: Source) -> None:
    save_npz(path, {source.key or "data": plain(array, source, "npz")})


NPY = Format("npy", "a .npy file", (".npy",), open_npy, _write_npy)
NPZ = Format("npz", "a .npz file", (".npz",), open_npz, _write_npz)
