"""The outcome of a seriation."""

from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass
from functools import cached_property
from textwrap import fill
from typing import Any

import numpy as np

from tnsearch.network import Array, Edge
from tnsearch.seriation.graphs import Graph
from tnsearch.seriation.placement import Placer
from tnsearch.seriation.spectral import embedding
from tnsearch.seriation.stability import Stability, assess
from tnsearch.seriation.tree import spanning_tree


@dataclass(frozen=True, eq=False, repr=False)
class Seriation:
    """An order of the variables, and what it rests on. Matrices keep the caller's column order.

    Attributes:
        order: The column for each slot, so that `samples[:, order]` is the seriated table.
        spectral_order: The same before the local search; on a path, the Fiedler order.
        mutual_information: (variables, variables) in nats, or None if a similarity was given.
        names: The columns' names, or None.
        binned: The columns that were continuous.
    """

    order: Array
    spectral_order: Array
    mutual_information: Array | None
    names: tuple[str, ...] | None
    binned: tuple[int, ...]
    _graph: Graph
    _placer: Placer
    _resamples: Callable[[], Iterable[Graph]]

    @property
    def similarity(self) -> Array:
        """The weights that the order, the costs and the spectrum come from."""
        return self._graph.similarity

    @property
    def ordered_names(self) -> list[str]:
        """The name in each slot, or the column's number if there are no names."""
        return [self.names[k] if self.names else str(k) for k in self.order]

    @property
    def cost_before(self) -> float:
        """The sum over all pairs of similarity times squared distance, in the given order."""
        return self._placer.cost(self.similarity, np.arange(len(self.order)))

    @property
    def cost_spectral(self) -> float:
        """The same cost for `spectral_order`."""
        return self._placer.cost(self.similarity, self.spectral_order)

    @property
    def cost_after(self) -> float:
        """The same cost for `order`."""
        return self._placer.cost(self.similarity, self.order)

    @property
    def spectrum(self) -> Array:
        """All eigenvalues of the Laplacian, ascending from 0."""
        return self._eigen[0]

    @property
    def embedding(self) -> Array:
        """A row for each variable and a column for each eigenvector, from the Fiedler vector on.

        Variables that share nothing, such as constant columns, sit at the origin.
        """
        return self._eigen[1]

    @cached_property
    def _eigen(self) -> tuple[Array, Array]:
        count, active = len(self.order), np.flatnonzero(self.similarity.any(1))
        values, vectors = np.zeros(count), np.zeros((count, count - 1))
        if found := max(len(active) - 1, 0):
            values[-found:], vectors[active, :found] = embedding(
                self.similarity[np.ix_(active, active)], self._placer.normalized
            )
        return values.clip(min=0), vectors

    @cached_property
    def tree(self) -> list[Edge]:
        """The (parent, child) edges of the tree that keeps the most information."""
        shared = self.mutual_information
        return spanning_tree(self.similarity if shared is None else shared)

    @cached_property
    def stability(self) -> Stability:
        """Whether other samples would give the same order. It is computed on first use."""
        return assess(self._graph, self._placer, self.spectral_order, self._resamples())

    def summary(self) -> dict[str, Any]:
        """Return everything but the full matrices, as plain data for JSON."""
        return {
            "order": self.order.tolist(),
            "ordered_names": self.ordered_names,
            "spectral_order": self.spectral_order.tolist(),
            "cost_before": self.cost_before,
            "cost_spectral": self.cost_spectral,
            "cost_after": self.cost_after,
            "spectrum": self.spectrum.tolist(),
            "embedding": self.embedding[:, :2].tolist(),
            "tree": self.tree,
            "binned": self.binned,
            "stability": asdict(self.stability),
        }

    def __repr__(self) -> str:
        return f"Seriation(order={self.order!r}, cost_after={self.cost_after:.6g})"

    def __str__(self) -> str:
        def listed(columns: Iterable[int]) -> str:
            return ", ".join(repr(self.names[k]) if self.names else str(k) for k in columns)

        stability = self.stability
        evidence = [f"{k} {v:.3g}" for k, v in asdict(stability).items() if isinstance(v, float)]
        rows = {
            "order": listed(self.order),
            "cost": f"{self.cost_before:.4g} as given, {self.cost_spectral:.4g} spectral, "
            f"{self.cost_after:.4g} in this order",
            "spectrum": ", ".join(f"{value:.3g}" for value in self.spectrum[:6])
            + ", ..." * (len(self.order) > 6),
            "stability": f"{stability.verdict}: {stability.reason} ({', '.join(evidence)})",
            "binned": listed(self.binned),
        }
        return "\n".join(
            fill(text, 100, initial_indent=f"{name:11}", subsequent_indent=" " * 11)
            for name, text in rows.items()
            if text
        )
