"""Which placements of modes on a graph give the same structures."""

from collections import Counter
from collections.abc import Sequence

from tnsearch.network.structure import Edge


def slot_orbits(slots: Sequence[int], edges: Sequence[Edge]) -> list[list[int]]:
    """For each slot, the later slots that an automorphism fixing all earlier ones can send it to.

    A slot is a place for one mode. Core v has `slots[v]` of them, and `edges` join the cores. By
    the orbit-stabilizer theorem the graph has prod(1 + len(orbit)) distinct actions on its slots,
    and each class of equivalent placements has exactly one member in which every slot holds a
    lower mode than its whole orbit.
    """
    order = sum(slots)
    hosts = [order + v for v, count in enumerate(slots) for _ in range(count)]
    near: list[set[int]] = [set() for _ in range(order + len(slots))]
    for a, b in [*enumerate(hosts), *[(order + u, order + v) for u, v in edges]]:
        near[a].add(b)
        near[b].add(a)

    def refine(colours: list[int]) -> list[int]:
        while True:
            finer = [
                hash((c, *sorted([colours[w] for w in near[v]]))) for v, c in enumerate(colours)
            ]
            if len(set(finer)) == len(set(colours)):
                return finer
            colours = finer

    def individualize(colours: list[int], vertex: int) -> list[int]:
        return refine([hash((c, v == vertex)) for v, c in enumerate(colours)])

    def alike(one: list[int], other: list[int]) -> bool:
        """Whether an automorphism takes one refined colouring to the other."""
        counts = Counter(one)
        if counts != Counter(other):
            return False
        vertex = next((v for v, c in enumerate(one) if counts[c] > 1), None)
        if vertex is None:
            return True
        fixed = individualize(one, vertex)
        return any(
            alike(fixed, individualize(other, w)) for w, c in enumerate(other) if c == one[vertex]
        )

    orbits = []
    colours = refine([int(v < order) for v in range(len(near))])
    for slot in range(order):
        similar = [w for w in range(slot + 1, order) if colours[w] == colours[slot]]
        fixed = individualize(colours, slot) if similar else colours
        orbits.append([w for w in similar if alike(fixed, individualize(colours, w))])
        colours = fixed
    return orbits
