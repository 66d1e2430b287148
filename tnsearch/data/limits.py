"""The largest inputs that are accepted, checked from a shape before anything is allocated."""

from collections.abc import Sequence
from math import prod

import psutil

from tnsearch.errors import InputError

MAX_ENTRIES = 1 << 33
"""Of a dense array, whatever the memory: 64 GiB in double precision."""
MAX_ORDER, MAX_NETWORK_ORDER = 48, 60
"""Of an array and of a network's tensor. NumPy allows 64 axes, and contraction adds bonds."""
MEMORY_SHARE = 0.5
"""The part of the machine's memory that one dense array may take."""


def check_size(shape: Sequence[int], itemsize: int, what: str = "the array") -> None:
    """Refuse a shape that is beyond a limit, at `itemsize` bytes for each entry."""
    sizes = tuple(map(int, shape))
    entries = prod(sizes)
    if entries > MAX_ENTRIES:
        raise InputError(
            f"{what} has shape {sizes}: {entries:,} entries, and the limit is {MAX_ENTRIES:,}"
        )
    allowed = int(psutil.virtual_memory().total * MEMORY_SHARE)
    if entries * itemsize > allowed:
        raise InputError(
            f"{what} has shape {sizes} and needs {in_bytes(entries * itemsize)}; the limit is "
            f"{MEMORY_SHARE:.0%} of this machine's memory, {in_bytes(allowed)}"
        )
    _check_order(shape, MAX_ORDER, what)


def check_extent(shape: Sequence[int], order: int = MAX_ORDER, what: str = "the tensor") -> None:
    """The limits for a tensor that is never held: its indices and its size must be numbers."""
    _check_order(shape, order, what)
    if max(shape, default=0) >= 1 << 62 or prod(map(int, shape)) > 10**150:
        raise InputError(f"{what} is beyond the limits of 2^62 for an axis and 1e150 entries")


def _check_order(shape: Sequence[int], limit: int, what: str) -> None:
    if len(shape) > limit:
        raise InputError(f"{what} has order {len(shape)}, and the limit is {limit}")


def in_bytes(count: int) -> str:
    """A size for people, such as `1.5 MB`."""
    for unit, size in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if count >= size:
            return f"{count / size:.1f} {unit}"
    return f"{count} B"
