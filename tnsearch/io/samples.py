"""Tables of samples in files, where cells may be text as well as numbers."""

import csv
import os
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain, count
from pathlib import Path
from typing import Any, NamedTuple
from unicodedata import normalize

import numpy as np

from tnsearch.errors import InputError
from tnsearch.io.disk import PathLike, atomic, check_readable, parsing, printable
from tnsearch.io.files import format_of, read
from tnsearch.io.formats.tables import TABLE
from tnsearch.io.formats.text import MISSING, THOUSANDS, TextTable, as_text, plain_number
from tnsearch.network import Array
from tnsearch.seriation.table import FILL, Table, as_table

_ABSENT = (*MISSING, "nan", "inf", "-inf")
_RARE_REPEAT = 10  # a first row that recurs less than once in so many rows may be a header


class _Cells(NamedTuple):
    """A table as codes, so that each distinct cell is interpreted only once.

    Attributes:
        codes: (rows, columns) positions in `words`.
        lines: The line number of each row.
        words: The distinct cells, without the spaces around them.
        numeric, numbers: For each word, whether it is a number, and if so which.
    """

    codes: Array
    lines: Array
    words: list[str]
    numeric: Array
    numbers: Array

    def rows(self, which: Array | slice) -> "_Cells":
        return self._replace(codes=self.codes[which], lines=self.lines[which])

    def distinct(self, column: int) -> int:
        return len(np.unique(self.codes[:, column]))


def read_samples(path: PathLike, header: bool | None = None, key: str | None = None) -> Table:
    """Read a table with a row for each sample.

    Args:
        path: A text table, or any file of arrays.
        header: Whether the first row of a text table holds names. By default the cells decide.
        key: Which array, if the file holds several.

    Returns:
        A table with `values`, of shape (samples, variables), and the columns' `names` or None.

    Raises:
        InputError: If a value is missing, the rows are ragged, or the header is in doubt.
        OSError: If the file cannot be opened.
    """
    path = Path(path)
    check_readable(path)  # a missing file is reported as such, whatever its ending
    if format_of(path) is not TABLE or key:
        array = read(path, key).array
        if np.ma.is_masked(array):
            raise InputError(f"{printable(path.name)} declares some values missing; {FILL}")
        whole = array.dtype.kind == "f" and _is_whole(array)
        return as_table(array.astype(np.int64) if whole else array)
    with parsing(path, TABLE.title):
        return as_table(_samples(_cells(TextTable(path, text=True)), header))


def as_samples(samples: Any) -> Table:
    """Whatever a caller may pass as samples: a file's path, or a table in memory."""
    return read_samples(samples) if isinstance(samples, str | os.PathLike) else as_table(samples)


def write_samples(path: Path, table: Table) -> None:
    """Write a .csv or .tsv file atomically. Names and categories stay text in a spreadsheet."""
    with (
        atomic(path, durable=False) as scratch,
        scratch.open("w", encoding="utf-8", newline="") as file,
    ):
        delimiter = "\t" if path.suffix.lower() == ".tsv" else ","
        writer = csv.writer(file, delimiter=delimiter, lineterminator="\n")
        writer.writerows(_as_text([table.names] if table.names else []))
        rows = table.values.tolist()
        writer.writerows(rows if table.values.dtype.kind in "biuf" else _as_text(rows))


def _as_text(rows: Iterable[Iterable[Any]]) -> Iterable[list[Any]]:
    return ([as_text(c) if isinstance(c, str) else c for c in row] for row in rows)


def _cells(table: TextTable) -> _Cells:
    lines = []

    def rows() -> Iterator[list[str]]:
        for line, cells in table:
            lines.append(line)
            yield cells

    codes, words = _coded(chain.from_iterable(rows()))
    if (stripped := list(map(str.strip, words))) != words:
        merged, words = _coded(stripped)
        codes = merged[codes]
    numbers = np.array(list(map(plain_number, words)), float)  # None becomes NaN
    grid = np.asfortranarray(codes.reshape(-1, table.width))
    return _Cells(grid, np.array(lines), words, ~np.isnan(numbers), numbers)


def _coded(cells: Iterable[str]) -> tuple[Array, list[str]]:
    """Each cell's position in the list of distinct cells, and that list."""
    positions: dict[str, int] = defaultdict(count().__next__)
    return np.fromiter(map(positions.__getitem__, cells), np.int32), list(positions)


def _samples(cells: _Cells, header: bool | None) -> Table:
    top, names = cells.codes[0], None
    if _has_header(cells) if header is None else header:
        names, cells = [_plain(cells.words[code]) for code in top], cells.rows(np.s_[1:])
        if len(repeats := cells.lines[(cells.codes == top).all(1)]):
            raise InputError(
                f"line {repeats[0]} repeats the header; delete it, or say there is none"
            )
    if not len(cells.lines):
        raise InputError("the table has a header but no samples")
    # Data frames save their row labels in a first column without a name.
    skip = int(bool(names and not names[0] and cells.distinct(0) == len(cells.lines)))
    typed = [_column(cells, k) for k in range(skip, len(top))]
    alike = len({column.dtype.kind for column in typed}) == 1
    values = np.array(typed, None if alike else object).T
    return Table(values, tuple(names[skip:]) if names else None)


def _has_header(cells: _Cells) -> bool:
    """Whether the first row holds names: text above numbers, or cells that never recur."""
    top, below = cells.codes[0], cells.rows(np.s_[1:])
    same = below.codes == top
    repeats = same.all(1)
    if (
        0 < _RARE_REPEAT * repeats.sum() < len(repeats)
    ):  # files that were joined repeat their header
        below, same = below.rows(~repeats), same[~repeats]
    words, rows, recurs = [cells.words[code] for code in top], len(same), same.any(0)
    text = ~cells.numeric[top] & [word.lower() not in _ABSENT for word in words]
    if rows and (text & cells.numeric[below.codes].all(0)).sum() > recurs.sum():
        return True
    new = [not recurs[k] and (text[k] or 2 * below.distinct(k) <= rows) for k in range(len(top))]
    if len(top) > 2 and new[-1] and words == list(map(str, range(len(top)))):
        return True  # as data frames name their columns by default
    if len(set(words)) < len(top) or 2 * sum(new) < len(top):
        return False
    if all(text) and all(new):
        return True
    raise InputError(
        f"line {cells.lines[0]} may hold names or a sample; say whether there is a header"
    )


def _column(cells: _Cells, number: int) -> Array:
    """Numbers if all cells are, else text. Stray text among numbers is a fault, not a category."""
    codes = cells.codes[:, number]
    numeric = cells.numeric[codes]
    if numeric.all():
        values = cells.numbers[codes]
        return values.astype(np.int64) if _is_whole(values) else values
    used, numbers = np.unique(codes), np.count_nonzero(numeric)
    for code in used[~cells.numeric[used]].tolist():
        word = cells.words[code]
        if not word or (numbers and word.lower() in _ABSENT):
            fault = f"the value is missing; {FILL}"
        elif THOUSANDS.fullmatch(word):
            fault = f"{word[:40]!r} is not a plain number; save it without thousands separators"
        elif numbers and numbers == len(codes) - 1:
            fault = f"{word[:40]!r} is the only text in a column of numbers"
        else:
            continue
        line = cells.lines[np.argmax(codes == code)]
        raise InputError(f"line {line}, column {number + 1}: {fault}")
    categories = [_plain(cells.words[code]) for code in used.tolist()]
    _warn_of_near_duplicates(categories, number)
    return np.array(categories).take(np.searchsorted(used, codes))


def _warn_of_near_duplicates(categories: Iterable[str], number: int) -> None:
    """Warn of categories that look alike: slips of typing, or on purpose, like AA and Aa."""
    seen: dict[str, str] = {}
    for text in categories:
        twin = seen.setdefault(normalize("NFKC", text).casefold().rstrip("."), text)
        if twin != text:
            pair = f"{twin[:40]!r} and {text[:40]!r}"
            warnings.warn(f"column {number + 1}: {pair} count as two categories", stacklevel=1)
            return


def _is_whole(values: Array) -> bool:
    return bool((values == values.round()).all() and abs(values).max() < 2**53)


def _plain(cell: str) -> str:
    """With one form of accents and spaces, and no apostrophe before a formula."""
    cell = " ".join(normalize("NFC", cell).split())
    return cell[1:] if as_text(cell[1:]) == cell else cell
