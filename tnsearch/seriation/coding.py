"""Between the caller's values and codes, which count each column's categories from 0."""

import warnings
from dataclasses import dataclass

import numpy as np

from tnsearch.errors import InputError
from tnsearch.network import Array
from tnsearch.seriation.table import Table

MAX_CATEGORIES = 64
"""In one column. With more, whole numbers count as continuous and text is refused."""
MAX_FRACTIONS = 10
"""A column with fractions counts as continuous if it has more distinct values than this."""
_FEW_STEPS = 16  # up to this many, comparing with each is quicker than a binary search
_BLOCK_CELLS, _BLOCK_ROWS = 100_000, 256  # a block fits the cache, and has at least so many rows


@dataclass(frozen=True, eq=False)
class Coding:
    """How a table's values became codes.

    Attributes:
        categories: For each column, the sorted values that its codes stand for. A bin is
            represented by its median.
        edges: For each binned column, the least value of every bin after the first.
        names: The columns' names, or None.
    """

    categories: tuple[Array, ...]
    edges: dict[int, Array]
    names: tuple[str, ...] | None

    @property
    def sizes(self) -> Array:
        """The number of categories in each column."""
        return np.array([len(values) for values in self.categories])

    def encode(self, table: Table, skip: bool = False) -> Array:
        """The codes of further samples. Columns are matched by name where both have names.

        A row with an unknown category raises `InputError`. With `skip` it is left out with a
        warning instead, as long as another row remains.
        """
        if self.names and table.names:
            where = {name: k for k, name in enumerate(table.names)}
            if absent := [name for name in self.names if name not in where]:
                raise InputError(f"the table has no column {absent[0]!r}")
            table = table.select(np.array([where[name] for name in self.names]))
        if (width := table.values.shape[1]) != len(self.categories):
            raise InputError(f"the table has {width} columns, not {len(self.categories)}")
        codes, known = zip(*[self._codes(table, k) for k in range(width)], strict=True)
        rows, kept = np.stack(codes).T, np.all(known, axis=0)
        if kept.all():
            return rows
        k, row = np.argwhere(~np.array(known))[0]
        value = table.column(k)[row].item()
        fault = f"{table.label(k)} has the value {value!r}, which was not in training"
        if not (skip and kept.any()):
            raise InputError(fault)
        left = f"the score leaves out {np.count_nonzero(~kept):,} of {len(kept):,} rows"
        warnings.warn(f"{fault}: {left}", RuntimeWarning, stacklevel=3)
        return rows.compress(kept, axis=0)

    def _codes(self, table: Table, k: int) -> tuple[Array, Array]:
        """The codes of column `k`, and which of its values are known."""
        values, known = table.column(k), self.categories[k]
        if values.dtype.kind == "U" and known.dtype.kind != "U":
            raise InputError(f"{table.label(k)} holds text, but the model was fitted to numbers")
        if k in self.edges:
            return _rank(self.edges[k], values), np.ones(len(values), bool)
        values = values.astype(str, copy=False) if known.dtype.kind == "U" else values
        codes = _rank(known[1:], values)
        return codes, known.take(codes) == values

    def decode(self, codes: Array) -> Array:
        """The values of (samples, variables) codes; of type object if the columns' kinds differ."""
        types = {values.dtype for values in self.categories}
        alike = len({dtype.kind for dtype in types}) == 1
        table = np.empty(codes.shape, np.result_type(*types) if alike else object, order="F")
        for k, values in enumerate(self.categories):
            table[:, k] = values.take(codes[:, k])
        return table


def encode(table: Table, bins: int | None) -> tuple[Array, Coding]:
    """The (samples, variables) codes of a table, with continuous columns cut at their quantiles.

    A column of zeros and ones has both categories, even if only one occurs.
    """
    if bins is not None and bins > MAX_CATEGORIES:
        raise InputError(f"bins may be at most {MAX_CATEGORIES}, not {bins}")
    values, width = table.values, table.values.shape[1]
    if (bits := _bits(values)) is not None:
        return bits, Coding((np.arange(2).astype(values.dtype),) * width, {}, table.names)
    codes = np.empty(values.shape, np.uint8, order="F")
    categories, edges = [], {}
    for k in range(width):
        column = table.column(k)
        text = column.dtype.kind == "U"
        ranked = np.unique(column) if text else np.sort(column)
        distinct = ranked[np.append(True, ranked[1:] != ranked[:-1])]
        fractions = column.dtype.kind == "f" and (distinct != np.floor(distinct)).any()
        if len(distinct) <= (MAX_FRACTIONS if fractions else MAX_CATEGORIES):
            if _bits(distinct) is not None:
                distinct = np.arange(2).astype(column.dtype)
            codes[:, k] = _rank(distinct[1:], column)
        elif text or bins is None:
            advice = (
                f"the limit is {MAX_CATEGORIES}, so drop it or merge some"
                if text
                else "it is continuous, so give a number of bins or drop it"
            )
            raise InputError(f"{table.label(k)} has {len(distinct):,} distinct values; {advice}")
        else:
            cuts = ranked[np.ceil((len(ranked) - 1) * (np.arange(1, bins) / bins)).astype(int)]
            edges[k] = np.unique(cuts.clip(min=distinct[1]))  # no bin is empty
            codes[:, k] = _rank(edges[k], column)
            ends = np.array([0, *np.searchsorted(ranked, edges[k]), len(ranked)])
            distinct = ranked[(ends[:-1] + ends[1:] - 1) // 2]
        categories.append(distinct)
    return codes, Coding(tuple(categories), edges, table.names)


def _rank(steps: Array, values: Array) -> Array:
    """How many of the sorted `steps` each value reaches."""
    if len(steps) > _FEW_STEPS or values.dtype.kind == "U":
        return np.searchsorted(steps, values, "right").astype(np.uint8)
    return np.asarray((values >= steps[:, None]).sum(0, np.uint8))


def _bits(values: Array) -> Array | None:
    """A copy in bytes if all values are 0 or 1. Blocks of rows stay in the cache."""
    if values.dtype.kind not in "biuf":
        return None
    bits = np.empty(values.shape, bool)
    rows = _BLOCK_ROWS + _BLOCK_CELLS * len(values) // values.size
    for start in range(0, len(values), rows):
        block = values[start : start + rows]
        ones = np.equal(block, 1, out=bits[start : start + rows])
        if np.count_nonzero(ones) + np.count_nonzero(block == 0) < block.size:
            return None
    return bits.view(np.uint8)
