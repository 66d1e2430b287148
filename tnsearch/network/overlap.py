"""Contractions of one network with another over their modes."""

from collections.abc import Sequence
from functools import lru_cache
from math import prod

from tnsearch.backend.device import Array
from tnsearch.network.network import Network, evaluate
from tnsearch.network.pairing import pairing
from tnsearch.network.plan import Plan, Term
from tnsearch.network.structure import Edge, Structure
from tnsearch.network.topology import walk

MAX_GRAM_WORK = 0.05


@lru_cache(maxsize=64)
def sites(guest: Structure, host: Structure) -> tuple[list[int], dict[int, tuple[int, int]]]:
    """Lay one structure over another.

    Returns the guest's cores at each of the host's, as bit masks, and a pairing of the host's
    cores that is cheap for the bonds of both.
    """
    holder = {mode: v for v, modes in enumerate(host.modes) for mode in modes}
    home = {i: holder[modes[0]] for i, modes in enumerate(guest.modes) if modes}
    for root in list(home):  # an internal core goes with a neighbour
        for parent, child in walk(len(guest.modes), guest.edges, root):
            home.setdefault(child, home[parent])
    homes = [home.get(i, 0) for i in range(len(guest.modes))]
    links = [*zip(host.edges, host.ranks, strict=True)]
    links += [((homes[u], homes[v]), r) for (u, v), r in zip(guest.edges, guest.ranks, strict=True)]
    links += [
        ((homes[i], holder[m]), guest.shape[m]) for i, ms in enumerate(guest.modes) for m in ms
    ]
    ranks: dict[Edge, int] = {}
    for (u, v), rank in links:
        if u != v:
            ranks[min(u, v), max(u, v)] = ranks.get((min(u, v), max(u, v)), 1) * rank
    both = Structure((), ((),) * len(host.modes), tuple(ranks), tuple(ranks.values()))
    guests = [sum(1 << i for i, at in enumerate(homes) if at == v) for v in range(len(host.modes))]
    return guests, pairing(both)


def _compile(bra: Structure, ket: Structure, kept: Sequence[int]) -> tuple[Plan, Term, list[int]]:
    """The plan, its result, and the labels of the `kept` modes: the ket's, then the bra's."""
    shift = ket.order + len(ket.ranks)
    plan = Plan(dict(enumerate(ket.shape + ket.ranks + bra.shape + bra.ranks)))
    kets = [plan.term(labels) for labels in ket.labels]
    bras = [
        plan.term([n + shift if n >= bra.order or n in kept else n for n in labels])
        for labels in bra.labels
    ]
    guests, halves = sites(bra, ket)
    terms = {
        1 << v: [term, *[other for i, other in enumerate(bras) if guests[v] >> i & 1]]
        for v, term in enumerate(kets)
    }
    for node, (a, b) in sorted(halves.items()):
        terms[node] = plan.parts(terms[a] + terms[b])
    return plan, plan.contract(terms[max(terms)]), [*kept, *[mode + shift for mode in kept]]


def inner(bra: Network, ket: Network) -> complex:
    """The sum over all entries of conj(bra) * ket."""
    plan, result, _ = _compile(bra.structure, ket.structure, ())
    return complex(evaluate(plan, [*ket.cores, *[core.conj() for core in bra.cores]], result, ()))


def reduced_gram(network: Network, modes: Sequence[int]) -> Array | None:
    """The Gram matrix of the unfolding with these modes as rows, unless it is too costly."""
    rows = prod(network.structure.shape[mode] for mode in modes)
    plan, result, labels = _compile(network.structure, network.structure, modes)
    if rows > 1024 or plan.work(network.cores[0].dtype) > MAX_GRAM_WORK:
        return None
    cores = [*network.cores, *[core.conj() for core in network.cores]]
    return evaluate(plan, cores, result, labels).reshape(rows, rows)
