from itertools import pairwise
from math import prod

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tnsearch.errors import InputError
from tnsearch.network import Network, Structure, Tensorization
from tnsearch.network.fusion import fuse, fuse_structure
from tnsearch.network.structure import tensorization_of

quick = settings(derandomize=True, max_examples=80, deadline=None, database=None)


def partition(draw, count):
    items = draw(st.permutations(range(count)))
    cuts = [0, *[k for k in range(1, count) if draw(st.booleans())], count]
    return tuple(tuple(items[a:b]) for a, b in pairwise(cuts))


@st.composite
def tensorizations(draw):
    digits = st.lists(st.integers(1, 3), max_size=3).map(tuple)
    factors = tuple(draw(st.lists(digits, min_size=1, max_size=3).filter(any)))
    shape = tuple(draw(st.integers(1, prod(sizes))) for sizes in factors)
    return Tensorization(shape, factors, partition(draw, sum(map(len, factors))))


def by_definition(split, x):
    padded = np.pad(x, [(0, p - n) for p, n in zip(split.padded, x.shape, strict=True)], "edge")
    order = [digit for group in split.groups for digit in group]
    return padded.reshape(split.digits).transpose(order).reshape(split.tensor_shape)


def random_chain(shape, modes, split):
    edges = tuple(pairwise(range(len(modes))))
    structure = Structure(shape, modes, edges, (2,) * len(edges), split)
    rng = np.random.default_rng(0)
    return Network(structure, tuple(rng.standard_normal(s) for s in structure.core_shapes))


@quick
@given(tensorizations(), st.sampled_from(["C", "F", "reversed"]))
def test_apply_follows_the_definition_and_inverts(split, memory):
    x = np.arange(prod(split.shape), dtype=float).reshape(split.shape)
    x = x[::-1] if memory == "reversed" else np.asarray(x, order=memory)
    tensor = split.apply(x)
    assert tensor.flags.c_contiguous
    np.testing.assert_array_equal(tensor, by_definition(split, x))
    np.testing.assert_array_equal(split.invert(tensor), x)
    np.testing.assert_array_equal(tensor[split.locate(np.indices(x.shape))], x)


@quick
@given(tensorizations())
def test_observed_marks_exactly_the_real_entries(split):
    real = np.zeros(split.tensor_shape, bool)
    real[split.locate(np.indices(split.shape))] = True
    observed = split.observed()
    assert observed is None if real.all() else np.array_equal(observed, real)


@pytest.mark.parametrize("memory", ["C", "F"])
def test_an_array_of_many_blocks(memory):
    groups = (*[(k, 9 + k) for k in range(9)], (18,))
    split = Tensorization((300, 509, 3), ((2,) * 9, (2,) * 9, (3,)), groups)
    x = np.asarray(np.random.default_rng(0).random(split.shape, np.float32), order=memory)
    np.testing.assert_array_equal(split.apply(x), by_definition(split, x))


def test_a_flat_split_is_a_plain_reshape():
    split = Tensorization.of_digits((4, 15), [(6, 10)])
    x = np.arange(60.0).reshape(4, 15)
    assert np.shares_memory(split.apply(x), x)
    np.testing.assert_array_equal(split.apply(x)[split.locate(np.indices(x.shape))], x)
    np.testing.assert_array_equal(split.invert(x.reshape(6, 10)), x)
    with pytest.raises(InputError, match=r"shape \(4, 15\), not \(15, 4\)"):
        split.apply(x.T)


@quick
@given(tensorizations(), st.data())
def test_fusing_keeps_the_array(split, data):
    modes = (*partition(data.draw, len(split.groups)), ())
    network = random_chain(split.tensor_shape, modes, split)
    fused = fuse(network)
    assert [len(held) for held in fused.structure.modes] == [1] * (len(modes) - 1) + [0]
    assert fused.structure == fuse_structure(network.structure)
    assert fused.params == sum(core.size for core in fused.cores) <= network.params
    np.testing.assert_allclose(
        tensorization_of(fused.structure).invert(fused.contract()),
        split.invert(network.contract()),
        atol=1e-10,
    )


def test_a_matrix_factorization_pays_for_no_padding():
    split = Tensorization.of_digits((97, 64), [(5, 5, 4), (8, 8)])
    fused = fuse(random_chain(split.tensor_shape, ((4, 3), (2, 0, 1)), split))
    assert fused.structure == Structure((97, 64), ((1,), (0,)), ((0, 1),), (2,))


def test_axes_of_an_untensorized_network_keep_their_numbers():
    network = random_chain((2, 1, 4), ((2,), (0,), (1,)), None)
    assert fuse(network).structure == network.structure
