import json
from dataclasses import dataclass
from typing import Any

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from tnsearch.runtime.checkpoint.arrays import ArrayPacker, unpack
from tnsearch.runtime.checkpoint.encoding import decode, encode


@dataclass
class Leaf:
    value: Any


@dataclass
class Twig(Leaf):
    pass


@dataclass
class Root:
    leaves: list[Leaf]


@dataclass
class Stranger:
    pass


SCHEMA = {"leaf": (Leaf, "value"), "twig": (Twig, "value"), "root": (Root, "leaves")}


def round_trip(*leaves, schema=SCHEMA):
    packer = ArrayPacker()
    table = encode(Root(list(leaves)), SCHEMA, packer)
    table, index = json.loads(json.dumps([table, packer.index]))
    return decode(table, schema, unpack(index, packer.block)).leaves


keys = st.integers(-(2**70), 2**70) | st.text(max_size=3) | st.tuples(st.integers())
plain = st.recursive(
    keys | st.none() | st.booleans() | st.floats() | st.floats(width=32).map(np.float32),
    lambda inner: st.lists(inner) | st.lists(inner).map(tuple) | st.dictionaries(keys, inner),
    max_leaves=10,
)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(plain)
def test_values_types_and_order_are_exact(value):
    assert repr(round_trip(Twig(value))) == repr([Twig(value)])


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    arrays.arrays(
        st.sampled_from(["f4", "f8", "c16", "i1", "?"]), arrays.array_shapes(min_dims=0, min_side=0)
    ),
    st.randoms(),
)
def test_arrays_keep_their_bits_and_their_layout(array, random):
    array = array.transpose(random.sample(range(array.ndim), array.ndim))
    back = round_trip(Leaf(array))[0].value
    assert (back.dtype, back.shape, back.tobytes()) == (array.dtype, array.shape, array.tobytes())
    assert back.ravel("K").tobytes() == array.ravel("K").tobytes()
    assert back.flags.writeable


def test_what_is_shared_is_stored_once_and_stays_shared():
    array = np.arange(100.0)
    leaf = Leaf(array)
    encode(Root([leaf, leaf, Twig(array)]), SCHEMA, packer := ArrayPacker())
    assert len(packer.block) == array.nbytes
    a, b, c = round_trip(leaf, leaf, Twig(array))
    assert a is b
    assert a.value is c.value


@pytest.mark.parametrize("value", [Stranger(), {1}, np.array([None])])
def test_other_things_are_not_written(value):
    with pytest.raises(TypeError, match="cannot hold"):
        round_trip(Leaf(value))


@pytest.mark.parametrize("entry", [["stranger", {}], ["root", {"old": 1}]])
def test_other_things_are_not_read(entry):
    with pytest.raises(ValueError, match="no such"):
        decode([entry], SCHEMA, [])


def test_arrays_of_objects_are_not_read():
    with pytest.raises(TypeError, match="cannot hold"):
        unpack([["|O", [1], [0], 0]], bytes(8))


def test_a_class_and_its_attribute_can_be_renamed():
    @dataclass
    class Petal:
        content: Any

    assert round_trip(Leaf(3), schema=SCHEMA | {"leaf": (Petal, "value=content")}) == [Petal(3)]
