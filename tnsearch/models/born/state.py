"""What a Born machine has learnt, and the file that holds it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from msgspec import Meta, Struct, convert

from tnsearch.io.archive import open_archive, save_archive
from tnsearch.io.disk import PathLike
from tnsearch.io.schema import Index
from tnsearch.models.born.mps import draw, log_probability
from tnsearch.network import Array, Network, Structure
from tnsearch.seriation.coding import Coding

KIND, VERSION = "Born machine", 1


@dataclass(frozen=True, eq=False)
class Fitted:
    """A canonical matrix product state, mixed with a uniform distribution.

    Attributes:
        cores: Each of shape (categories, left rank, right rank).
        order: The column on each core.
        coding: How the columns' values became codes.
        smoothing: The weight of the uniform distribution.
        history: The KL divergence from the training samples, at the start and after each sweep.
    """

    cores: tuple[Array, ...]
    order: Array
    coding: Coding
    smoothing: float
    history: list[float]

    def log_probability(self, ordered: Array) -> Array:
        """The log-probabilities of codes in the order of the cores."""
        born = log_probability(self.cores, ordered)
        if not self.smoothing:
            return born
        uniform = np.log(self.smoothing) - np.log(self.coding.sizes).sum()
        return np.asarray(np.logaddexp(np.log1p(-self.smoothing) + born, uniform))

    def score(self, codes: Array) -> Array:
        """The log-probabilities of codes in the caller's order."""
        return self.log_probability(codes[:, self.order])

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        """Draw `count` rows of codes, in the caller's order."""
        codes = draw(self.cores, count, rng)[:, np.argsort(self.order)]
        uniform = rng.random(count) < self.smoothing
        codes[uniform] = rng.integers(self.coding.sizes, size=codes[uniform].shape)
        return codes


class _Stored(Struct):
    options: dict[str, Any]
    order: list[Index]
    names: tuple[str, ...] | None
    categories: list[list[bool | int | float | str]]
    edges: dict[Index, list[int | float]]
    smoothing: Annotated[float, Meta(ge=0, lt=1)]
    history: list[float]


def save_fitted(path: PathLike, state: Fitted, options: Mapping[str, Any]) -> None:
    """Write a model file. Each core is a network of its own, since their order is limited."""
    meta = {
        "options": options,
        "order": state.order,
        "names": state.coding.names,
        "categories": state.coding.categories,
        "edges": state.coding.edges,
        "smoothing": state.smoothing,
        "history": state.history,
    }
    cores = [Network(Structure(c.shape, ((0, 1, 2),), (), ()), (c,)) for c in state.cores]
    save_archive(path, KIND, VERSION, meta, cores)


def load_fitted(path: PathLike, options: Sequence[str]) -> tuple[Fitted, dict[str, Any]]:
    """Read the state and the named options. Raises `InputError` unless the parts fit together."""
    with open_archive(path, KIND, VERSION) as (meta, networks):
        stored = convert(meta, _Stored, str_keys=True)
        edges = {column: np.array(values) for column, values in stored.edges.items()}
        coding = Coding(tuple(map(np.array, stored.categories)), edges, stored.names)
        cores, order = tuple(network.cores[0] for network in networks), np.array(stored.order)
        ranks = [1, *[core.shape[2] for core in cores[:-1]], 1]
        shapes = list(zip(coding.sizes[order], ranks, ranks[1:], strict=False))
        if sorted(order) != list(range(len(coding.sizes))) or shapes != [c.shape for c in cores]:
            raise ValueError("its cores do not match its columns")
        state = Fitted(cores, order, coding, stored.smoothing, stored.history)
        return state, {name: stored.options[name] for name in options}
