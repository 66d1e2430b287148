"""Which rows and columns of a text table are labels, and not data."""

import re
from collections.abc import Sequence

import numpy as np

from tnsearch.errors import InputError
from tnsearch.io.formats.text import is_gap, number
from tnsearch.network import Array

_NAMES = re.compile(
    r"(?i)(unnamed: 0|#|id|index|idx|no|nr|row|sample|step|t|time|timestamp|date|datetime|year|"
    r"month|week|day|hour|jahr|datum|zeit|wavelength|wavenumber|frequency)([\W_]\D*)?"
)
"""Names under which a first column usually holds labels. `day_1` is one of a series instead."""
_SUMMARY = re.compile(r"(?i)\s*((grand )?totals?|sum|summe|gesamt|mean|average|all)\W*")
_QUANTITY = re.compile(r"[^\w]*\d[\d.,'\s]*\D{0,4}")  # 1,095.86, $5 or 12 %: a value, not a label
_EVEN, _SORTED = 4, 8  # so many values are rarely evenly spaced, or sorted, by chance
_SPACING = 0.05  # the share by which even steps may differ, once they are rounded
_ALIKE = 0.8  # the share of a line's steps that go another's way, where the two are alike
_FAR = 10  # a line's median distance from the next, over the largest such among the others


def text_columns(rows: Sequence[Sequence[str]]) -> int:
    """How many leading columns hold only text. The first row may be a header with gaps."""
    for k, (top, *cells) in enumerate(zip(*rows, strict=True)):
        if not (cells and all(map(_is_text, cells)) and (_is_text(top) or _is_empty(top))):
            return k
    return 0


def has_header(line: int, rows: Sequence[Sequence[str]], labels: int) -> bool:
    """Whether the first of `rows` is certainly a data frame's default header: 0, 1, 2 and so on.

    Raises:
        InputError: If it may be.
    """
    corner = int(_is_empty(rows[0][0]))
    top, *rest = [[cell.strip() for cell in row[max(labels, corner) :]] for row in rows]
    if not rest or not top or top != list(map(str, range(len(top)))):
        return False
    # Data frames write every float with a mark, and the numbers of their header without.
    floats = not any(cell.lstrip("-").isdigit() for row in rest for cell in row)
    if corner or (floats and len(top) > 2):
        return True
    if floats or (len(top) > 2 and not _is_even(_values(rest[0]))):
        raise _header_doubt(line)
    return False


def check_first_row(line: int, table: Array) -> None:
    """Raise `InputError` if the first row may be a header of numbers."""
    if _stands_apart(table[:, 1:] if np.isnan(table[0, 0]) else table):
        raise _header_doubt(line)


def check_last_row(labels: Sequence[str]) -> None:
    """Raise `InputError` if the last row's `labels` call it a summary of the others."""
    for label in filter(_SUMMARY.fullmatch, labels):
        raise InputError(
            f"the last row, {label!r}, may sum up the others; delete it, or give "
            f"--labels {len(labels)} to fit it"
        )


def has_index(name: str | None, table: Array, skipped: int) -> bool:
    """Whether the first column, called `name`, is certainly a data frame's index.

    It follows `skipped` columns of text.

    Raises:
        InputError: If it may hold labels.
    """
    if table.shape[1] < 2:
        return False
    if name == "" and not skipped and len(np.unique(table[:, 0])) == len(table):
        return True
    if name == "" or _NAMES.fullmatch(name or "") or _stands_apart(table.T):
        raise InputError(
            f"column {skipped + 1}{f' ({name[:40]!r})' if name else ''} may hold labels or data; "
            f"give --labels {skipped + 1} to leave it out or --labels {skipped} to fit it "
            "(labels= in read)"
        )
    return False


def _header_doubt(line: int) -> InputError:
    return InputError(
        f"line {line} may be a header or data; give --header or --no-header (header= in read)"
    )


def _stands_apart(lines: Array) -> bool:
    """Whether the first line is sorted as labels are, in a way that the others are not."""
    first, others = lines[0], lines[1:]
    steps = np.diff(first)
    if not len(others) or not steps.any() or not ((steps >= 0).all() or (steps <= 0).all()):
        return False
    if len(first) >= _EVEN and _is_even(first) and 2 * _is_even(others).sum() < len(others):
        return True
    if len(first) >= _SORTED and steps.all():
        # In smooth data, the next line would nearly follow the first.
        alike = (np.sign(np.diff(others)) == np.sign(steps)).mean(axis=1)
        if alike[0] < _ALIKE and alike.max() < 1:
            return True
    distances = np.median(np.nan_to_num(abs(np.diff(lines, axis=0))), axis=1)
    return len(first) > 2 and bool(distances[0] / _FAR > distances[1:].max(initial=0) > 0)


def _is_even(lines: Array) -> Array:
    """For each line, whether it rises or falls in equal steps. Gaps do not count against it."""
    steps = np.ma.masked_invalid(np.diff(lines))
    mean = steps.mean(-1, keepdims=True)
    found: Array = np.ma.filled((abs(steps - mean) < _SPACING * abs(mean)).all(-1), False)
    return found


def _values(cells: Sequence[str]) -> Array:
    return np.array(list(map(number, cells)), float)


def _is_empty(cell: str) -> bool:
    return cell.strip() in ("", "nan")


def _is_text(cell: str) -> bool:
    return number(cell) is None and not is_gap(cell) and not _QUANTITY.fullmatch(cell.strip())
