"""`seriate` and `mutual_information`: the caller's options and data, checked and handed on."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np

from tnsearch.errors import InputError
from tnsearch.io.samples import as_samples
from tnsearch.models.checks import coded
from tnsearch.network import Array
from tnsearch.network.topology import build_topology
from tnsearch.runtime.options import whole
from tnsearch.seriation import graphs
from tnsearch.seriation.information import information
from tnsearch.seriation.placement import Placer, parse_slots
from tnsearch.seriation.result import Seriation

BINS = 4  # quantiles of a continuous column: more resolve finer dependence, and need more samples


def seriate(
    samples: Any = None,
    *,
    similarity: Any = None,
    topology: Any = "path",
    refine: bool = True,
    denoise: bool = True,
    normalized: bool = False,
    bins: int | None = BINS,
    resamples: int = 20,
    seed: int = 0,
) -> Seriation:
    """Order variables so that those which share information sit close together.

    With `refine=False, denoise=False` this is the method of Acharya et al. (2022).

    Args:
        samples: A row for each sample: an array, a data frame, a dict of columns or a file.
        similarity: In place of samples, a symmetric matrix of weights from 0 up.
        topology: "path", "ring", "grid", "grid:3x4", an edge list or a networkx graph.
        refine: Lower the cost, the sum of similarity times squared distance, by local search.
        denoise: Discount the information that independent columns would show by chance.
        normalized: Use the normalized Laplacian for the spectrum, the embedding and a path.
        bins: Cut each continuous column into this many quantiles. None refuses such a column.
        resamples: How many random halves of the samples the verdict on stability rests on.
        seed: Draws the resamples. The order does not depend on it.

    Returns:
        The order, with its cost, the spectrum and a verdict on its stability.

    Raises:
        InputError: Unless exactly one of `samples` and `similarity` is given, complete and valid.

    Example:
        >>> flips = np.random.default_rng(0).random((2000, 4)) < 0.2
        >>> a, b, c, d = flips.cumsum(axis=1).T % 2  # a Markov chain
        >>> seriate({"a": a, "c": c, "d": d, "b": b}).ordered_names
        ['a', 'b', 'c', 'd']
    """
    if (samples is None) == (similarity is None):
        raise InputError("give either samples or a similarity matrix")
    resamples, seed = whole("resamples", resamples, 0), whole("seed", seed, 0)
    table = as_samples(similarity if samples is None else samples)
    count = table.values.shape[1]
    spec = parse_slots(topology, count)
    resample: Callable[[], Iterable[graphs.Graph]] = tuple
    binned: tuple[int, ...] = ()
    if samples is None:
        shared, graph = None, graphs.from_matrix(table)
    else:
        _refuse_matrix(table.values)
        codes, coding = coded(table, bins)
        shared, graph = graphs.from_codes(codes, coding.sizes, denoise)
        binned = tuple(coding.edges)
        resample = partial(graphs.halves, codes, coding.sizes, denoise, resamples, seed)
    placer = Placer(spec, build_topology(spec, count).distances(), normalized)
    spectral = placer.spectral(graph)
    order = placer.refined(graph.similarity, spectral) if refine else spectral
    return Seriation(order, spectral, shared, table.names, binned, graph, placer, resample)


def mutual_information(samples: Any, *, bins: int | None = BINS) -> Array:
    """Return the mutual information in nats between all pairs of columns.

    Args:
        samples, bins: As for `seriate`.

    Returns:
        A symmetric (variables, variables) array, with zeros on the diagonal.

    Raises:
        InputError: If a value is missing, or a column has too many categories.
    """
    codes, coding = coded(as_samples(samples), bins)
    return information(codes, coding.sizes)


def _refuse_matrix(values: Array) -> None:
    square = values.dtype.kind == "f" and values.shape[0] == values.shape[1] > 2
    if square and np.allclose(values / 2, values.T / 2) and (values != values.round()).any():
        raise InputError("these samples are a symmetric matrix; pass it as the similarity")
