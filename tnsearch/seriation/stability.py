"""Whether other samples of the same source would give the same order."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from tnsearch.network import Array
from tnsearch.seriation.fiedler import TIE, groups
from tnsearch.seriation.graphs import Graph
from tnsearch.seriation.placement import Placer
from tnsearch.seriation.spectral import embedding, laplacian

AGREEMENT = 0.9
"""The least agreement of a stable order, and the least retained gain of an ambiguous one."""

Verdict = Literal["stable", "ambiguous", "unstable", "weak"]


@dataclass(frozen=True)
class Stability:
    """A verdict on the spectral order, with its evidence. The last three need resamples.

    Attributes:
        verdict: "stable"; "ambiguous" if other orders are as good; "unstable" if noise decides;
            "weak" if no pair of variables is clearly dependent.
        reason: The same in a sentence.
        gap: In the plain Laplacian, from the last eigenvalue that the order uses to the next.
        noise: The median Frobenius norm of a resample's change to that Laplacian.
        agreement: The mean correlation of the pairs' distances with those in a resample's order.
        retained: The mean share of the gain over a random order that a resample's order keeps.
    """

    verdict: Verdict
    reason: str
    gap: float
    noise: float | None = None
    agreement: float | None = None
    retained: float | None = None


def assess(graph: Graph, placer: Placer, order: Array, resamples: Iterable[Graph]) -> Stability:
    """Judge the spectral `order` by the gap, and by the orders of resampled graphs."""
    similarity, links = graph.similarity, graph.links
    used = 1 if placer.path else 2
    active = np.flatnonzero(similarity.any(1))
    values = embedding(similarity[np.ix_(active, active)])[0] if len(active) else np.zeros(0)
    gap = float(values[used] - values[used - 1]) if len(values) > used else 0.0
    if not links.any():
        return Stability("weak", "no pair of variables is dependent beyond sampling noise", gap)
    if len(values) <= used:
        return Stability("stable", "so few variables are dependent that there is no choice", gap)
    trials = [_compare(graph, placer, order, other) for other in resamples]
    noise = agreement = retained = None
    if trials:
        noise = float(np.median([trial[0] for trial in trials]))
        agreement, retained = map(float, np.mean(trials, axis=0)[1:])

    def verdict(word: Verdict, reason: str) -> Stability:
        return Stability(word, reason, gap, noise, agreement, retained)

    separate = sum(len(group) > 1 for group in groups(links))
    if retained is not None and agreement is not None and max(retained, agreement) < AGREEMENT:
        return verdict("unstable", "resamples give other and worse orders; more samples may help")
    if separate > 1:
        return verdict("ambiguous", f"{separate} independent groups may come in any sequence")
    if gap <= TIE * values[-1]:
        return verdict("ambiguous", "an eigenvalue is repeated, so other orders are as good")
    if noise is None or agreement is None:
        return verdict("stable", f"by the gap alone, if the noise is below {gap / 2**0.5:.3g}")
    if noise <= gap / 2**0.5:
        return verdict("stable", "the sampling noise is within the spectral gap")
    if agreement >= AGREEMENT:
        return verdict("stable", "resamples give nearly the same order")
    return verdict("ambiguous", "resamples give other orders that are nearly as good")


def _compare(graph: Graph, placer: Placer, order: Array, other: Graph) -> tuple[float, ...]:
    """The noise, agreement and retained gain of one resample."""
    similarity, count = graph.similarity, len(order)
    orders = order, placer.spectral(other)
    active = np.flatnonzero(similarity.any(1))
    pairs = active[np.array(np.triu_indices(len(active), 1))]
    first, second = (placer.distances[tuple(np.argsort(each)[pairs])] for each in orders)
    varied = first.std() and second.std()
    random = similarity.sum() * (placer.distances**2).sum() / (2 * count * (count - 1))
    ours, theirs = (random - placer.cost(similarity, each) for each in orders)
    return (
        float(np.linalg.norm(laplacian(other.similarity - similarity))),
        np.corrcoef(first, second)[0, 1] if varied else float(np.array_equal(first, second)),
        theirs / ours if ours > TIE * random else 1.0,
    )
