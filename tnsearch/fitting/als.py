"""Alternating least squares on any graph, from normal equations.

A core A, as a matrix of modes by bonds, solves A G = B. G is the Gram matrix of the rest of the
network and B is the data contracted with it. Both are passed down the binary tree of `pairing`,
so a sweep contracts the whole data twice, whatever the order. Where taking a core out splits the
graph, G is a Kronecker product and is never formed.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import Any

import numpy as np

from tnsearch.backend.device import Device, host, norm
from tnsearch.fitting import tuning
from tnsearch.fitting.svd import shifted_solver
from tnsearch.network import Array, Network, Structure
from tnsearch.network.pairing import Halves, bottom_up, pairing, sweep_tree
from tnsearch.network.plan import Plan, Step, Term, View, replay

_Environment = tuple[list[Term], list[Term]]
"""The data contracted with the cores outside a node, and the factors of their Gram matrix."""

_SOLVE_CALLS, _FACTOR_CALLS = 4, 8
"""The cost model's calls for updating a core, and for each Kronecker factor of its Gram matrix."""
_CHOLESKY_OVERHEAD = 800
"""The rows by which a small Cholesky factorization seems larger than it is, in the cost model."""


@dataclass
class _SweepState:
    """What the compiled steps read, and the fall from the target's squared norm that they write."""

    relax: float = 1.0
    ridge: float = 0.0
    gain: float = 0.0


class Als(ABC):
    """A sweep compiled for one structure, and the cores that it improves. See `Sweeper`.

    A subclass says how its target is passed down the tree, then calls `_compile`.

    Args:
        structure: The structure to fit.
        dtype: The type to compute in.
        halves: The tree that a sweep follows.
        device: Where it runs.
    """

    def __init__(
        self,
        structure: Structure,
        dtype: np.dtype[Any],
        halves: Halves,
        device: Device,
    ) -> None:
        self._device = device
        self._structure, self._dtype, self._halves = structure, dtype, halves
        sizes = structure.shape + structure.ranks
        self._shift = len(sizes)  # a bond's label in the conjugate layer, less its own
        self._plan = plan = Plan(dict(enumerate(sizes + sizes)), replayed=True, device=device)
        self._state = _SweepState()
        self._kets = {1 << v: plan.term(labels) for v, labels in enumerate(structure.labels)}
        self._root = (1 << len(structure.modes)) - 1
        self._grams: dict[int, list[Term]] = {}
        self._registers: list[Any] = []
        self._energy = 1.0
        self.floor = tuning.ERROR_FLOOR_EPS * float(np.finfo(dtype).eps)

    @abstractmethod
    def _contract_inside(self, node: int) -> None:
        """Compile the contraction of a node's own cores, and their Gram matrix `_grams[node]`."""

    @abstractmethod
    def _absorb(self, data: list[Term], node: int) -> list[Term]:
        """Compile the contraction of the (conjugate) data with a set of cores."""

    def _right_hand_side(self, data: list[Term], node: int) -> Term:
        """Compile B for a leaf, from the data contracted with all other cores."""
        return self._plan.contract(data)

    def _compile(self, data: list[Term]) -> None:
        plan = self._plan
        refresh: dict[int, list[Step]] = {self._root: []}
        for node in bottom_up(self._halves)[:-1]:
            first = len(plan.steps)
            self._contract_inside(node)
            refresh[node] = plan.steps[first:]
        self._prologue, plan.steps = plan.steps, []

        def absorb(outside: _Environment, node: int) -> _Environment:
            return self._absorb(outside[0], node), plan.parts(outside[1] + self._grams[node])

        def update(outside: _Environment, leaf: int) -> None:
            wanted = self._right_hand_side(outside[0], leaf)
            self._update(self._kets[leaf], wanted, outside[1], leaf == self._last())

        root: _Environment = data, []
        sweep_tree(self._halves, root, absorb, update, lambda n: plan.steps.extend(refresh[n]))
        self._steps, plan.steps = plan.steps, []
        self.work, self.peak = plan.work(self._dtype), plan.peak

    def _load(self, network: Network, *inputs: Array) -> None:
        arrays = [*network.astype(self._dtype).cores, *inputs]
        self._registers = self._plan.registers([self._device.put(array) for array in arrays])
        replay(self._prologue, self._registers)

    def sweep(self, relax: float = 1.0, ridge: float = 0.0) -> float:
        """Update every core once, and return the squared error. See `Sweeper.sweep`."""
        self._state.relax, self._state.ridge = relax, ridge
        replay(self._steps, self._registers)
        return self._energy - self._state.gain

    def network(self) -> Network:
        """The current cores, in NumPy."""
        pairs = zip(self._registers, self._structure.core_shapes, strict=False)
        cores = tuple(np.ascontiguousarray(host(core)).reshape(shape) for core, shape in pairs)
        return Network(self._structure, cores)

    def _doubled(self, ket: Term) -> list[Term]:
        """A term contracted with its conjugate over its modes, or the two if they are smaller."""
        plan, order = self._plan, self._structure.order
        height = plan.size([name for name in ket.labels if name < order])
        bra = plan.conjugate(ket) if self._dtype.kind == "c" else ket
        labels = tuple([name if name < order else name + self._shift for name in ket.labels])
        layers = [ket, Term(bra.slot, labels)]
        width = plan.size(ket.labels) // height
        apart = 2 * height <= width and (height > 1 or width**2 > tuning.MAX_OUTER_PRODUCT)
        return layers if apart else [plan.pair(*layers)]

    def _last(self) -> int:
        """The leaf that a sweep updates last."""
        node = self._root
        while node in self._halves:
            node = self._halves[node][1]
        return node

    def _update(self, core: Term, data: Term, gram: list[Term], last: bool) -> None:
        """Compile the solve for one core. The `last` of a sweep also measures the error."""
        plan, state = self._plan, self._state
        blocks = [tuple([name for name in core.labels if name in part.labels]) for part in gram]
        modes = tuple([name for name in core.labels if name < self._structure.order])
        layout = sum(blocks, modes)
        widths = [plan.size(block) for block in blocks]
        entries = plan.size(layout)
        read_core, read_data = (plan.view(term, layout, (entries,)) for term in (core, data))
        read_grams = [
            plan.view(part, block + tuple([name + self._shift for name in block]), (width, width))
            for part, block, width in zip(gram, blocks, widths, strict=True)
        ]
        write = plan.view(Term(0, layout), core.labels, (entries,))
        divide, vecdot = shifted_solver(self._device, self._dtype), self._device.xp.vecdot
        limits = np.finfo(self._dtype)
        # Rounding is magnified by the product of the factors' condition numbers.
        factors = max(1, sum(width > 1 for width in widths))
        damping, tiny = (
            (tuning.DAMPING_EPS * float(limits.eps)) ** (1 / factors),
            float(limits.tiny),
        )
        share = 1.0 if factors == 1 else damping  # of the mean diagonal, beside each entry's own
        conjugate = self._dtype.kind == "c"
        slot = core.slot

        def rotate(array: Array) -> Array:
            """Bring the last block of axes to the front. After all of them, modes are last."""
            return array.T if len(widths) > 1 else array

        def restore(array: Array) -> Array:
            return array.reshape(prod(widths), -1).T.ravel() if len(widths) > 1 else array.ravel()

        def times(array: Array, grams: list[Array]) -> Array:
            for matrix in grams:
                array = rotate(array.reshape(-1, len(matrix)) @ matrix)
            return restore(array)

        def step(registers: list[Any]) -> None:
            old, wanted = read_core(registers), read_data(registers)
            if conjugate:
                wanted = wanted.conj()
            grams = [read(registers) for read in reversed(read_grams)]
            # Without a ridge, solve for the change: damping then slows a step but biases nothing.
            shrinks = state.ridge > damping
            change = wanted if shrinks else wanted - times(old, grams)
            for matrix in grams:
                change = rotate(solve(matrix, change.reshape(-1, len(matrix)), shrinks))
            change = restore(change)
            new = old + state.relax * (change - old if shrinks else change)
            if last:
                state.gain = float(vecdot(new, 2 * wanted - times(new, grams)).real)
            registers[slot] = write([new])

        def solve(matrix: Array, rows: Array, shrinks: bool) -> Array:
            """rows / matrix, damped as much as it takes to be positive definite."""
            mean = matrix.trace().real / len(matrix)
            shift = state.ridge * mean if shrinks else damping * (matrix.diagonal() + mean * share)
            for _ in range(tuning.DAMPING_TRIES):
                if (solution := divide(rows, matrix, shift + tiny)) is not None:
                    return solution
                shift = shift * tuning.DAMPING_GROWTH
            raise np.linalg.LinAlgError("the fit diverged")

        plan.steps.append(step)
        plan.calls += _SOLVE_CALLS + _FACTOR_CALLS * len(widths)
        plan.flops += sum(w * (4 * entries + w * (w + _CHOLESKY_OVERHEAD) // 4) for w in widths)
        plan.peak = max([plan.peak, *[w * w for w in widths]])


class DenseAls(Als):
    """ALS on a dense tensor.

    Attributes:
        modes: The order of the modes in which it takes the tensor.
    """

    def __init__(self, structure: Structure, dtype: np.dtype[Any], device: Device) -> None:
        super().__init__(structure, dtype, pairing(structure), device)
        plan = self._plan
        self.modes = self._modes(self._root)
        self._data = plan.term(self.modes)
        self._compile([self._data])

    def load(self, network: Network, data: Array) -> None:
        """Start from `network`, to fit `data`: flat, in the order `modes`, and on the device."""
        self._load(network)
        self.set_data(data)
        self._energy = norm(data) ** 2

    def set_data(self, data: Array) -> None:
        """Fit `data` from now on. The error that `sweep` returns no longer holds."""
        self._registers[self._data.slot] = data.conj() if self._dtype.kind == "c" else data

    @cached_property
    def _model(self) -> tuple[list[Step], View]:
        plan = self._plan
        whole = plan.contract([self._kets[half] for half in self._halves.get(self._root, (1,))])
        return plan.steps, plan.view(whole, self._data.labels, (plan.size(self._data.labels),))

    def model(self) -> Array:
        """The network's tensor, laid out like the data."""
        steps, read = self._model
        registers = self._plan.registers(self._registers)
        replay(steps, registers)
        return read(registers) if steps else read(registers) * 1  # never the core itself

    def _modes(self, node: int) -> tuple[int, ...]:
        if node not in self._halves:
            return self._structure.modes[node.bit_length() - 1]
        a, b = self._halves[node]
        return self._modes(a) + self._modes(b)

    def _contract_inside(self, node: int) -> None:
        plan, order = self._plan, self._structure.order
        halves = self._halves.get(node, ())
        if halves:
            self._kets[node] = plan.pair(self._kets[halves[0]], self._kets[halves[1]])
        ket = self._kets[node]
        width = plan.size([name for name in ket.labels if name >= order])
        height = plan.size(ket.labels) // width
        below = [term for half in halves for term in self._grams[half]]
        inner = plan.size({name for term in below for name in term.labels if name >= order})
        from_below = halves and 2 * height > width and inner < height * width * width
        self._grams[node] = plan.parts(below) if from_below else self._doubled(ket)

    def _absorb(self, data: list[Term], node: int) -> list[Term]:
        return [self._plan.pair(data[0], self._kets[node])]
