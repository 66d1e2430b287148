"""Checks on a regression's rows, targets and options."""

from typing import Any

import numpy as np

from tnsearch.data.limits import MAX_ORDER
from tnsearch.errors import InputError
from tnsearch.models.checks import real
from tnsearch.network import Array
from tnsearch.runtime.options import whole

LARGEST = 1e300
"""Differences of values beyond this would overflow."""


def _real(name: str, values: Any) -> Array:
    array = real(name, values)
    if max(array.max(), -array.min()) > LARGEST:
        raise InputError(f"{name} has a value beyond {LARGEST:g}: scale it down")
    return array


def names_of(x: Any) -> tuple[str, ...] | None:
    """A data frame's column names."""
    return tuple(map(str, x.columns)) if hasattr(x, "columns") else None


def check_names(x: Any, fitted: tuple[str, ...] | None) -> None:
    """Refuse a data frame whose columns are not those of the one that was fitted."""
    for k, (name, wanted) in enumerate(zip(names_of(x) or (), fitted or (), strict=False)):
        if name != wanted:
            raise InputError(f"column {k} of x is {name!r}, and the model was fitted on {wanted!r}")


def as_rows(x: Any, columns: int | None = None) -> Array:
    """Check that `x` is a matrix of real numbers, with so many `columns` if they are given."""
    rows = _real("x", x)
    if rows.ndim != 2:
        raise InputError(f"x must have shape (rows, columns), not {rows.shape}")
    if columns not in (None, rows.shape[1]):
        raise InputError(f"x has {rows.shape[1]} columns, and the model was fitted on {columns}")
    if rows.shape[1] > MAX_ORDER:
        raise InputError(f"x has {rows.shape[1]:,} columns, and the limit is {MAX_ORDER}")
    return rows


def as_pairs(x: Any, y: Any, columns: int | None = None) -> tuple[Array, Array]:
    """Check `x` as `as_rows` does, and that `y` has one real number for each row."""
    rows, targets = as_rows(x, columns), _real("y", y)
    if targets.shape not in ((len(rows),), (len(rows), 1)):
        raise InputError(
            f"y must have one value for each of {len(rows):,} rows, not {targets.shape}"
        )
    if len(rows) < 2:
        raise InputError("x has one row, and at least 2 are needed")
    return rows, targets.ravel()


def grid_shape(size: Any, columns: int) -> tuple[int, ...]:
    """The number of inducing points along each column, from the option `grid_size`."""
    sizes = list(size) if np.iterable(size) and not isinstance(size, str) else [size] * columns
    if len(sizes) != columns:
        raise InputError(f"grid_size lists {len(sizes)} sizes, and x has {columns} columns")
    return tuple(whole("grid_size", value, 2) for value in sizes)
