"""Random structures and networks, and a contraction that shares no code with tnsearch."""

from itertools import combinations

import numpy as np
import opt_einsum
from hypothesis import settings
from hypothesis import strategies as st

import tnsearch
from tnsearch.fitting.inherit import random_network
from tnsearch.fitting.targets.dense import DenseTarget

quick = settings(max_examples=60, deadline=None, derandomize=True, database=None)


def nothing():
    """A check that never abandons a fit."""


def reference(network):
    pairs = zip(network.cores, network.labels, strict=True)
    operands = [item for core, labels in pairs for item in (core, list(labels))]
    return opt_einsum.contract(*operands, list(range(network.structure.order)))


@st.composite
def networks(draw, max_cores=5):
    """Any graph, connected or not, with any number of modes on a core, real or complex."""
    cores = draw(st.integers(2, max_cores))
    shape = tuple(draw(st.lists(st.integers(1, 4), min_size=2, max_size=5)))
    hosts = [draw(st.integers(0, cores - 1)) for _ in shape]
    shuffled = draw(st.permutations(range(len(shape))))
    modes = tuple(tuple(m for m in shuffled if hosts[m] == v) for v in range(cores))
    edges = tuple(e for e in combinations(range(cores), 2) if draw(st.integers(0, 2)))
    ranks = tuple(draw(st.integers(1, 3)) for _ in edges)
    dtype = np.dtype(draw(st.sampled_from([float, float, complex])))
    rng = np.random.default_rng(draw(st.integers(0, 99)))
    return random_network(tnsearch.Structure(shape, modes, edges, ranks), dtype, rng)


def target_of(x):
    return DenseTarget(np.ascontiguousarray(x / np.linalg.norm(x)))


def planted(topology, order, seed, ranks=(1, 4), dtype=float):
    """A tensor of this topology with shuffled modes of size 3, and its structure."""
    rng = np.random.default_rng(seed)
    graph = tnsearch.graph(topology, order)
    drawn = rng.integers(*ranks, len(graph.edges), endpoint=True).tolist()
    structure = graph.structure([3] * order, drawn, rng.permutation(order).tolist())
    return reference(random_network(structure, np.dtype(dtype), rng)), structure
