"""Checks on the options and data that several models take."""

from contextlib import suppress
from numbers import Real
from typing import Any

import numpy as np

from tnsearch.data.arrays import as_array, fault_of
from tnsearch.errors import InputError, OptionTypeError
from tnsearch.network import Array
from tnsearch.runtime.options import whole
from tnsearch.seriation.coding import Coding, encode
from tnsearch.seriation.table import Table


def share(name: str, value: Any) -> float:
    """Check that the option `name` is a number from 0 to below 1, and return it."""
    if isinstance(value, bool) or not isinstance(value, Real):
        raise OptionTypeError(f"{name} must be a number, not {value!r}")
    if value < 0 or not value < 1:
        raise InputError(f"{name} must be from 0 to below 1, not {value}")
    return float(value)


def real(name: str, values: Any) -> Array:
    """Check that the argument `name` holds finite real numbers, and return them as float64."""
    if hasattr(values, "columns") and np.asarray(values).dtype == object:  # such as bool beside int
        with suppress(ValueError, TypeError):
            values = np.asarray(values).astype(float)
    try:
        array, _ = as_array(values)
    except InputError as error:
        raise InputError(f"{name}: {fault_of(error)}") from None
    except TypeError as error:
        raise OptionTypeError(f"{name}: {error}") from None
    if array.dtype.kind == "c":
        raise InputError(f"{name} is complex, where real numbers are needed")
    return array.astype(float, copy=False)


def coded(table: Table, bins: int | None) -> tuple[Array, Coding]:
    """A table's codes, once `bins` is checked."""
    return encode(table, None if bins is None else whole("bins", bins, 2))
