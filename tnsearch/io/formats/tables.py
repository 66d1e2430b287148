"""Text tables as arrays of numbers."""

import csv
import warnings
from array import array as packed
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from tnsearch.data.source import Source
from tnsearch.errors import InputError
from tnsearch.io.formats.base import UNNAMED, Entry, Format
from tnsearch.io.formats.text import TextTable, as_text, is_gap, number
from tnsearch.network import Array


@contextmanager
def open_table(path: Path, gaps: bool = False) -> Iterator[dict[str, Entry]]:
    """Yield the file's one array. With `gaps`, empty cells and those marked missing are NaN."""
    table = TextTable(path, gaps=gaps)
    array = _numbers(table)
    _warn_of_labels(array, table.header)
    columns = [name.strip() for name in table.header] if len(table.header) == table.width else None
    details = {"columns": columns, "delimiter": table.delimiter, "decimal": table.decimal}
    yield {UNNAMED: Entry(array.shape, array.dtype, lambda: array, details=lambda: details)}


def _numbers(table: TextTable) -> Array:
    values = packed("d")
    for line, cells in table:
        pointed = [cell.replace(",", ".") for cell in cells] if table.decimal == "," else cells
        try:
            values.extend(map(float, pointed))
        except ValueError:
            column = list(map(number, cells)).index(None)
            cell = cells[column].strip()
            fault = f"{cell[:40]!r} is not a plain number" if cell else "the cell is empty"
            advice = "; to complete the table, give --missing nan" * is_gap(cell)
            raise InputError(f"line {line}, column {column + 1}: {fault}{advice}") from None
    return np.frombuffer(values).reshape(-1, table.width)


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
