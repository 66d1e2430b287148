"""Text tables of numbers, as people and spreadsheets save them."""

import csv
import re
import warnings
from array import array as packed
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from tnsearch.data.limits import in_bytes
from tnsearch.data.source import Source
from tnsearch.errors import InputError
from tnsearch.io.formats.base import UNNAMED, Entry, Format
from tnsearch.network import Array

MAX_TABLE_BYTES = 1_000_000_000

Row = tuple[int, list[str]]
"""A line number and the line's cells."""

MISSING = ("na", "n/a", "#n/a", "null", "none", "-", "?")
_SNIFFED = 2000  # lines
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")  # 1.234: a fraction, or a thousand?


@contextmanager
def open_table(path: Path, gaps: bool = False) -> Iterator[dict[str, Entry]]:
    """With `gaps`, cells that are empty or marked as missing are NaN."""
    table, details = _parse(*read_lines(path), gaps)
    yield {UNNAMED: Entry(table.shape, table.dtype, lambda: table, details=lambda: details)}


def read_lines(path: Path) -> tuple[list[str], str]:
    """A table's lines, and the delimiter between its cells."""
    if (size := path.stat().st_size) > MAX_TABLE_BYTES:
        limit = in_bytes(MAX_TABLE_BYTES)
        raise InputError(f"a text table may have {limit}, not {in_bytes(size)}; save it as .npy")
    try:
        lines = path.read_text("utf-8-sig").replace("\N{MINUS SIGN}", "-").split("\n")
    except UnicodeDecodeError:
        raise InputError("the text is not UTF-8; save the table as CSV UTF-8") from None
    return lines, _delimiter(lines, path.suffix.lower())


def _delimiter(lines: Sequence[str], suffix: str) -> str:
    """Told from the lines that hold only numbers, since titles and names hold anything."""
    filled = (re.sub(r"(?i)\bn/?an?\b", "0", line.strip()) for line in lines[:_SNIFFED])
    numeric = (line for line in filled if re.fullmatch(r'[-+.,;"\s]*\d[-+.,;"\d\seE]*', line))
    sample = max(islice(numeric, 100), key=lambda line: "\t" in line, default=None)
    sample = sample or next((line.strip() for line in reversed(lines) if line.strip()), "")
    sample = re.sub(r'"[^"]*"', "0", sample)  # a quoted cell may hold any delimiter
    if "\t" in sample:
        return "\t"
    if ";" in sample:
        return ";"
    if suffix == ".tsv" and re.fullmatch(r"[-+]?\d+,\d+", sample):  # one column, decimal commas
        return "\t"
    spaced = re.search(r"\d +[-+.\d]", sample) and ("," not in sample or suffix != ".csv")
    return " " if spaced else ","


def _all_rows(lines: Sequence[str], delimiter: str) -> Iterator[Row]:
    text = (line.lstrip(" ") + "\n" for line in lines)
    reader = csv.reader(text, delimiter=delimiter, skipinitialspace=True)
    return ((reader.line_num, cells) for cells in reader)


def split_rows(lines: Sequence[str], delimiter: str) -> Iterator[Row]:
    """The rows that are not empty, without the empty cells at their ends."""
    for line, cells in _all_rows(lines, delimiter):
        while cells and not cells[-1].strip():
            cells.pop()
        if cells:
            yield line, cells


def _is_gap(cell: str) -> bool:
    return cell.strip().lower() in ("", *MISSING)


def _parse(lines: Sequence[str], delimiter: str, gaps: bool) -> tuple[Array, dict[str, Any]]:
    """Leading rows without a number are titles, and the last of them is the header."""
    header: list[str] = []
    top = 0
    for line, cells in split_rows(lines, delimiter):
        if any(is_number(c.replace(",", ".")) or c.strip().lower() in MISSING for c in cells):
            first, width = line, len(cells)
            break
        top, header = line, cells
    else:
        raise InputError("the table has no row of numbers")
    if gaps:
        widths = {line: len(cells) for line, cells in split_rows(lines, delimiter) if line > top}
        width, last = max(len(header) * (delimiter != " "), *widths.values()), max(widths)

    def body() -> Iterator[Row]:
        if not gaps:
            yield from (row for row in split_rows(lines, delimiter) if row[0] >= first)
            return
        # A row of empty cells keeps its place. In a single column, that is a blank line.
        for line, cells in _all_rows(lines, delimiter):
            if top < line <= last and (cells or (width == 1 and line > first)):
                yield line, ["nan" if _is_gap(cell) else cell for cell in cells[:width] or [""]]

    # Names may hold spaces, so with spaces between cells the header proves nothing.
    if len(header) not in (0, 1, width) and delimiter != " ":
        raise InputError(f"line {first} has {width} values, but the header has {len(header)} names")
    decimal = decimal_mark(lines, body(), delimiter)
    values = packed("d")
    for line, cells in body():
        if len(cells) != width:
            other = "the table" if gaps else f"line {first}"
            raise InputError(f"line {line} has {len(cells)} values, but {other} has {width}")
        numbers = [cell.replace(",", ".") for cell in cells] if decimal == "," else cells
        try:
            values.extend(map(float, numbers))
        except ValueError:
            column = next(k for k, cell in enumerate(numbers) if not is_number(cell))
            cell = cells[column].strip()
            fault = f"{cell[:40]!r} is not a plain number" if cell else "the cell is empty"
            advice = "; to complete the table, give --missing nan" * _is_gap(cell)
            raise InputError(f"line {line}, column {column + 1}: {fault}{advice}") from None
    table = np.frombuffer(values).reshape(-1, width)
    _warn_of_labels(table, header)
    columns = [name.strip() for name in header] if len(header) == width else None
    details = {"columns": columns, "delimiter": delimiter, "decimal": decimal}
    return table, details


def _warn_of_labels(table: Array, header: Sequence[str]) -> None:
    """Data frames and spreadsheets save their labels around an empty corner."""
    labels = table[:, 0] if header else table[1:, 0]
    corner = not header[0].strip() if header else np.isnan(table[0, 0])
    if corner and len(labels) > 2 and (labels[1:] > labels[:-1]).all():
        warnings.warn(
            "the table's corner is empty and its first column rises: labels are read as data, "
            "so save it without any",
            stacklevel=1,
        )


def decimal_mark(lines: Sequence[str], rows: Iterator[Row], delimiter: str) -> str:
    """The one mark that the rows' numbers use. Only the delimiter's usual mark needs no proof."""
    usual, other = (",", ".") if delimiter == ";" else (".", ",")
    sign = '"' if other == delimiter else other  # only a quoted cell can hold the delimiter
    if not any(sign in line for line in lines):
        return usual
    examples: dict[str, str] = {}
    proved = False
    for line, cells in rows:
        text = "".join(cells)
        for mark in (usual, other):
            if mark in text and (mark not in examples or (mark == other and not proved)):
                for cell in cells:
                    if mark in cell and is_number(cell.replace(",", ".")):
                        examples.setdefault(mark, f"{cell.strip()!r} on line {line}")
                        proved |= mark == other and not _GROUPED.fullmatch(cell.strip())
    advice = "save the table with commas between cells, decimal points and no thousands separators"
    if len(examples) == 2:
        raise InputError(f"{' and '.join(examples.values())} use different marks; {advice}")
    if other in examples and not proved:
        raise InputError(f"{other!r} may mark decimals or thousands in {examples[other]}; {advice}")
    return other if proved else usual


def is_number(cell: str) -> bool:
    try:
        float(cell)
    except ValueError:
        return False
    return True


def as_text(cell: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running text as a formula."""
    return "'" * cell.startswith(("=", "+", "-", "@")) + cell


def _write(path: Path, array: Array, source: Source) -> None:
    if array.ndim > 2 or array.dtype.kind == "c":
        raise InputError(f"a {array.dtype} array of shape {array.shape} does not fit a table")
    style = source.details if path.suffix == source.suffix else {}
    delimiter = style.get("delimiter", "\t" if path.suffix == ".tsv" else ",")
    decimal = style.get("decimal", ".")
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter=delimiter, lineterminator="\n")
        if columns := source.details.get("columns"):
            writer.writerow(map(as_text, columns))
        for row in array.reshape(len(array), -1):
            writer.writerow(str(value).replace(".", decimal) for value in row)


TABLE = Format(
    "table", "a text table", (".csv", ".tsv", ".txt", ".dat", ".data"), open_table, _write
)
