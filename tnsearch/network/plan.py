"""Contractions, compiled once into reshapes and matrix products and then replayed."""

from collections.abc import Callable, Iterable, Sequence
from itertools import combinations
from math import prod
from operator import matmul, mul
from typing import Any, NamedTuple

import numpy as np

from tnsearch.backend.cost import CALL, COPY, FLOP
from tnsearch.backend.device import CPU, Array, Device, permuter

Step = Callable[[list[Any]], None]
"""One operation of a plan. It reads and writes the registers."""
View = Callable[[list[Any]], Array]
"""Reads one term from the registers, in a fixed layout."""

SHORT_RUN = 16
"""NumPy transposes one run of the last axis at a time. A replayed plan gathers shorter runs
through a stored index instead. Higher saves more of those calls, and builds more indices."""
MAX_GATHER = 1 << 19
"""The entries of the largest array that is gathered. Higher keeps larger indices in memory."""
MIN_BATCH_WIDTH = 16
"""The columns from which a stacked product replaces a transposition. Lower makes thin products."""
OPERAND_FLOPS = 8
"""The multiply-adds that a product's read or write of one entry is worth, in the cost model."""


class Term(NamedTuple):
    """An array that exists only when the plan runs.

    Attributes:
        slot: Its register.
        labels: A label for each axis of size above 1.
    """

    slot: int
    labels: tuple[int, ...]


class Plan:
    """A straight-line program over a list of registers.

    Axes of size 1 carry no label. A register holds its term's entries in C order, in any shape.

    Args:
        sizes: The size of each label.
        replayed: Whether it will run many times, so that storing indices pays.
        device: Where it will run.

    Attributes:
        steps: Run each on the registers, in order.
        slots: The number of registers.
        flops, copies, calls: What the steps cost: multiply-adds, entries moved, NumPy calls.
        peak: Entries of the largest intermediate.
    """

    def __init__(self, sizes: dict[int, int], replayed: bool = False, device: Device = CPU) -> None:
        self.sizes, self._gathers = sizes, replayed and device == CPU
        self._permute = permuter(device)
        self.steps: list[Step] = []
        self.slots = self.flops = self.copies = self.calls = self.peak = 0

    def size(self, labels: Iterable[int]) -> int:
        """The entries of an array with these `labels`."""
        return prod(map(self.sizes.__getitem__, labels))

    def work(self, dtype: np.dtype[Any]) -> float:
        """Nominal seconds for one run in `dtype`."""
        weight = dtype.itemsize / 8 * (2 if dtype.kind == "c" else 1)
        return self.calls * CALL + self.flops * FLOP * weight + self.copies * COPY

    def term(self, labels: Iterable[int]) -> Term:
        """A new register, for an array with these `labels`. Inputs must be declared first."""
        self.slots += 1
        return Term(self.slots - 1, tuple([name for name in labels if self.sizes[name] > 1]))

    def view(self, term: Term, labels: tuple[int, ...], shape: tuple[int, ...]) -> View:
        """Reads `term` with its axes in the order of `labels`, reshaped to `shape`."""
        slot = term.slot
        self.calls += 1
        if labels == term.labels:
            return lambda registers: registers[slot].reshape(shape)
        whole = tuple([self.sizes[name] for name in term.labels])
        axes, permute = tuple(map(term.labels.index, labels)), self._permute

        def moved(array: Array) -> Array:
            return permute(array.reshape(whole), axes).reshape(shape)

        split = len(axes) - axes[0]
        if labels[split:] + labels[:split] == term.labels and self.size(labels[:split]) == shape[0]:
            return lambda registers: moved(registers[slot])  # BLAS takes a transpose as it is
        entries = prod(shape)
        self.copies += entries
        run, axis = 1, len(axes) - 1
        while run == 1 or (axis >= 0 and axes[axis] + 1 == axes[axis + 1]):
            run, axis = run * whole[axes[axis]], axis - 1
        if not (self._gathers and run < SHORT_RUN and entries <= MAX_GATHER):
            return lambda registers: moved(registers[slot])
        block = run if axes[-1] == len(axes) - 1 else 1  # entries that stay side by side
        index: Array | None = None

        def gathered(registers: list[Any]) -> Array:
            nonlocal index
            if index is None:
                index = moved(np.arange(entries)).reshape(-1)[::block] // block
            rows: Array = registers[slot].reshape(-1, block).take(index, axis=0, mode="wrap")
            return rows.reshape(shape)

        return gathered

    def pair(self, a: Term, b: Term) -> Term:
        """Contract `a` and `b` over shared labels, moving the larger as little as possible."""
        if self.size(a.labels) < self.size(b.labels):
            a, b = b, a
        shared = tuple([name for name in a.labels if name in b.labels])
        rows = tuple([name for name in a.labels if name not in shared])
        columns = tuple([name for name in b.labels if name not in shared])
        m, k, n = self.size(rows), self.size(shared), self.size(columns)
        start = a.labels.index(shared[0]) if shared else 0
        before, after = rows[:start], rows[start:]
        if before and self.size(after) >= MIN_BATCH_WIDTH and a.labels == before + shared + after:
            left = self.view(b, columns + shared, (n, k))
            right = self.view(a, a.labels, (self.size(before), k, self.size(after)))
            out = self.term(before + columns + after)
        else:
            left = self.view(a, rows + shared, (m, k))
            right = self.view(b, shared + columns, (k, n))
            out = self.term(rows + columns)
        slot, product = out.slot, matmul if k > 1 else mul

        def step(registers: list[Any]) -> None:
            registers[slot] = product(left(registers), right(registers))

        self.steps.append(step)
        self.calls += 1
        self.flops += m * n * k + OPERAND_FLOPS * (m * n + k * (m + n))
        self.peak = max(self.peak, m * n)
        return out

    def conjugate(self, term: Term) -> Term:
        """The complex conjugate of `term`."""
        out = self.term(term.labels)

        def step(registers: list[Any]) -> None:
            registers[out.slot] = registers[term.slot].conj()

        self.steps.append(step)
        self.copies += self.size(term.labels)
        return out

    def parts(self, terms: Sequence[Term]) -> list[Term]:
        """Contract `terms`, cheapest pair first, into one term for each connected part."""
        left = list(terms)
        while len(left) > 1:
            pairs = [
                (self.size({*a.labels, *b.labels}), a, b)
                for a, b in combinations(left, 2)
                if not set(a.labels).isdisjoint(b.labels)
            ]
            if not pairs:
                break
            _, a, b = min(pairs)
            left.remove(a)
            left.remove(b)
            left.append(self.pair(a, b))
        return left

    def contract(self, terms: Sequence[Term]) -> Term:
        """Contract `terms` into one."""
        out, *others = self.parts(terms)
        for other in others:
            out = self.pair(out, other)
        return out

    def registers(self, inputs: Sequence[Array]) -> list[Any]:
        """Registers whose first entries are `inputs`."""
        return [*inputs, *[None] * (self.slots - len(inputs))]


def replay(steps: Iterable[Step], registers: list[Any]) -> None:
    """Run `steps` in order, on `registers`."""
    for step in steps:
        step(registers)
