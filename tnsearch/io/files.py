"""Reading arrays from files, and writing reconstructions back."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import prod
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np

from tnsearch.data.arrays import as_array, check_header, working_dtype
from tnsearch.data.masks import as_masked, picture_mask
from tnsearch.data.source import Data, Source, array_source, value_range
from tnsearch.errors import InputError, unknown
from tnsearch.io.disk import PathLike, atomic, parsing, printable
from tnsearch.io.formats.base import UNNAMED, Entry, Format
from tnsearch.io.formats.hdf5 import HDF5, NETCDF
from tnsearch.io.formats.images import IMAGE, resized, to_grey
from tnsearch.io.formats.matlab import MAT
from tnsearch.io.formats.numpy_files import NPY, NPZ
from tnsearch.io.formats.tables import TABLE, open_table
from tnsearch.io.formats.weights import SAFETENSORS
from tnsearch.network import Array

FORMATS = (NPY, NPZ, IMAGE, MAT, HDF5, NETCDF, SAFETENSORS, TABLE)
_LISTED = 20  # keys in an error message


def read(
    path: PathLike,
    key: str | None = None,
    grey: bool = False,
    resize: int | Sequence[int] | None = None,
    *,
    mask: Any = None,
    missing: Any = None,
) -> Data:
    """Read one array from a file.

    Args:
        path: The file. Its ending tells its kind.
        key: Which array, if the file holds several.
        grey: Turn an image into its luma.
        resize: Scale an image to (height, width), or to a square of this side.
        mask: True where an entry is observed, or a file with such a mask. It applies last.
        missing: "nan" takes NaN, NetCDF's fill values and a table's empty or NA cells for missing
            entries. Or the opposite of a mask: flags, or their file, True where one is missing.

    Returns:
        (array, source). With `mask` or `missing` the array is masked, and holds 0 where it is.

    Raises:
        InputError: If the file is damaged, too large or not numeric, or an option does not apply.
        OSError: If it cannot be opened.

    Example:
        >>> from tempfile import TemporaryDirectory
        >>> with TemporaryDirectory() as folder:
        ...     path = Path(folder, "rain.csv")
        ...     _ = path.write_text("May;June\\n1,5;2\\n3;NA\\n")
        ...     array, source = read(path, missing="nan")
        >>> array.tolist(), source.details["columns"]
        ([[1.5, 2.0], [3.0, None]], ['May', 'June'])
    """
    path = Path(path)
    path.open("rb").close()  # a missing file is reported as such, whatever its ending
    form = format_of(path)
    size = None if resize is None else _size(resize)
    named = isinstance(missing, str) and not Path(missing).suffix
    mask, missing = _mask(mask), missing if named else _mask(missing)
    with parsing(path, form.title):
        if (grey or size) and form is not IMAGE:
            raise InputError("grey and resize apply only to images")
        gaps = form is TABLE and (mask is not None or missing is not None)
        with open_table(path, gaps) if gaps else form.open(path) as entries:
            key = _choose(entries, key)
            entry = entries[key]
            check_header(entry.shape, entry.dtype)
            array, names, details = entry.load(), entry.names, entry.details()
        if grey and names:
            array, names = to_grey(array, names)
        if size and names:
            array = resized(array, names, size)
        if mask is None and missing is None:
            array, _ = as_array(array)
        else:
            array, _ = as_masked(array, mask, missing, _has_channels(names))
    span = value_range(array)
    source = Source(form.kind, path.name, key or None, entry.dtype.name, span, names, details)
    return Data(array, source)


def as_data(x: Any, mask: Any = None) -> Data:
    """An array from `Data`, a file's path, or anything array-like; masked if any is hidden."""
    if isinstance(x, str | os.PathLike):
        return read(x, mask=mask)
    given, source = x if isinstance(x, Data) else (x, None)
    if mask is None and not np.ma.is_masked(given):
        array, names = as_array(given)
        return Data(array, source or array_source(array, names))
    channels = source is not None and _has_channels(source.mode_names)
    array, names = as_masked(given, _mask(mask), None, channels)
    source = source and replace(source, value_range=value_range(array))
    return Data(array, source or array_source(array, names))


def write(path: PathLike, array: Array, source: Source | None = None) -> None:
    """Write an array atomically.

    Args:
        path: The file. Its ending tells its kind.
        array: The values.
        source: From `read`. If it is of the same kind, the file gets its key, names and value type.

    Raises:
        InputError: If the ending is unknown, or that kind of file cannot hold the array.
    """
    form = format_of(Path(path))
    with atomic(path, durable=False) as scratch:
        form.write(scratch, np.asarray(array), source or Source())


def format_of(path: Path) -> Format:
    """The kind of file that this ending names."""
    by_suffix = {suffix: form for form in FORMATS for suffix in form.suffixes}
    if path.suffix.lower() not in by_suffix:
        raise unknown("file ending", path.suffix, by_suffix)
    return by_suffix[path.suffix.lower()]


def _choose(entries: Mapping[str, Entry], key: str | None) -> str:
    """The key asked for, or that of the file's only array of more than one number."""
    if list(entries) == [UNNAMED]:
        if key:
            raise InputError(f"the file holds one unnamed array, so key {key!r} does not apply")
        return UNNAMED
    arrays = {
        name: entry
        for name, entry in entries.items()
        if working_dtype(entry.dtype) is not None and prod(entry.shape) > 1 and not entry.auxiliary
    }
    if key is None and 1 in (len(arrays), len(entries)):
        return next(iter(arrays or entries))
    for name in (key, key and key.removeprefix("/")):
        if name is not None and name in entries:
            return name
    if not arrays:
        raise InputError("the file holds no array of numbers")
    listed = [f"'{printable(name)}' {entry.shape}" for name, entry in arrays.items()]
    more = f" and {len(listed) - _LISTED:,} more" if len(listed) > _LISTED else ""
    fault = "the file holds several arrays" if key is None else f"there is no array {key!r}"
    raise InputError(f"{fault}; choose a key from {', '.join(listed[:_LISTED])}{more}")


def _size(resize: Any) -> tuple[int, ...]:
    size = tuple(resize) if np.iterable(resize) else (resize, resize)
    if len(size) != 2 or not all(isinstance(n, Integral) and int(n) > 0 for n in size):
        raise InputError(f"resize takes a side or (height, width) in pixels, not {resize!r}")
    return tuple(map(int, size))


def _mask(mask: Any) -> Any:
    """The mask itself, if it is in a file."""
    if not isinstance(mask, str | os.PathLike):
        return mask
    array, source = read(mask)
    return picture_mask(array, _has_channels(source.mode_names)) if source.image else array


def _has_channels(names: tuple[str, ...] | None) -> bool:
    return names is not None and names[-1:] == ("channel",)
