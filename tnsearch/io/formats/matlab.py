"""MATLAB's .mat files, in MATLAB's axis order. Version 7.3 is HDF5; writing gives version 5."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from tnsearch.data.source import Source
from tnsearch.errors import InputError
from tnsearch.io.formats.base import Entry, Format, plain
from tnsearch.io.formats.hdf5 import datasets
from tnsearch.network import Array

_CLASSES = {
    "double": "float64",
    "single": "float32",
    "logical": "bool",
    "char": "str",
    **{f"{sign}int{bits}": f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)},
}
_LARGEST = 1 << 31  # bytes in one variable of a version 5 file


@contextmanager
def open_mat(path: Path) -> Iterator[dict[str, Entry]]:
    """Yield the variables by name."""
    from scipy.io import matlab

    if matlab.matfile_version(path)[0] == 2:
        with datasets(path) as found:
            yield {name: _entry(data) for name, data in found.items() if not name.startswith("#")}
        return

    def load(name: str, dtype: np.dtype[Any]) -> Any:
        array = matlab.loadmat(path, variable_names=[name])[name]  # may be in a narrower type
        return array if array.dtype.kind == "c" else array.astype(dtype, copy=False)

    yield {
        name: Entry(shape, _dtype(kind), partial(load, name, _dtype(kind)))
        for name, shape, kind in matlab.whosmat(path)
    }


def _dtype(kind: str) -> np.dtype[Any]:
    return np.dtype(_CLASSES.get(kind, "object"))


def _entry(data: Any) -> Entry:
    def load() -> Array:
        array: Array = data[...].T
        return array["real"] + 1j * array["imag"] if array.dtype.names else array

    shape = (0, 0) if data.attrs.get("MATLAB_empty") else data.shape[::-1]
    return Entry(shape, _dtype(np.bytes_(data.attrs.get("MATLAB_class", b"")).decode()), load)


def save_mat(path: Path, variables: Mapping[str, Any]) -> None:
    """Write variables to a version 5 file."""
    from scipy.io import savemat

    savemat(path, variables, appendmat=False)


def _write(path: Path, array: Array, source: Source) -> None:
    array = plain(array, source, "mat")
    if array.nbytes >= _LARGEST:
        raise InputError("a version 5 .mat file holds less than 2 GiB; write a .h5 file")
    name = re.sub(r"^[^a-z]+", "", re.sub(r"\W", "_", source.key or "", flags=re.A), flags=re.I)
    save_mat(path, {name[:63] or "data": array})


MAT = Format("mat", "a MATLAB file", (".mat",), open_mat, _write)
