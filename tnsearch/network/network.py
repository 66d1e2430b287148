"""A network: a structure with numbers in its cores."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod

from tnsearch.backend.device import Array, device_of
from tnsearch.network.pairing import pairing
from tnsearch.network.plan import Plan, Term, replay
from tnsearch.network.structure import Groups, Structure


@dataclass(frozen=True, eq=False)
class Network:
    """Cores whose contraction is a tensor.

    Attributes:
        structure: The ranks and the placement of modes.
        cores: One array for each core, with the shape `structure.core_shapes[k]`.
    """

    structure: Structure
    cores: tuple[Array, ...]

    @property
    def labels(self) -> Groups:
        """A label for each axis of each core. Those below the order are modes, the rest bonds."""
        return self.structure.labels

    @property
    def params(self) -> int:
        return self.structure.params

    def contract(self) -> Array:
        """The dense tensor, of shape `structure.shape`."""
        structure = self.structure
        plan = Plan(dict(enumerate(structure.shape + structure.ranks)))
        terms = {1 << v: plan.term(labels) for v, labels in enumerate(structure.labels)}
        small = prod(structure.shape) <= 20_000 and not structure.loops  # any order will do
        halves = pairing(structure.outline() if small else structure)
        for node in sorted(halves):
            a, b = halves[node]
            terms[node] = plan.pair(terms[a], terms[b])
        return evaluate(plan, self.cores, terms[max(terms)], range(structure.order))


def contract(arrays: Sequence[Array], labels: Sequence[Sequence[int]], out: Sequence[int]) -> Array:
    """Like `einsum`, for any number of labels. Each is on two arrays, or on one and in `out`."""
    sizes = {
        name: size
        for array, names in zip(arrays, labels, strict=True)
        for name, size in zip(names, array.shape, strict=True)
    }
    plan = Plan(sizes, device=device_of(arrays[0]))
    return evaluate(plan, arrays, plan.contract([plan.term(names) for names in labels]), out)


def evaluate(plan: Plan, arrays: Sequence[Array], result: Term, out: Sequence[int]) -> Array:
    """Run a plan once, and give its result with the axes `out`."""
    read = plan.view(result, plan.term(out).labels, tuple(plan.sizes[name] for name in out))
    registers = plan.registers(arrays)
    replay(plan.steps, registers)
    return read(registers) if plan.steps else read(registers) * 1  # never a view of an input
