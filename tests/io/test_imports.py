import numpy as np
import pytest
import tensornetwork as tn

from tnsearch import InputError
from tnsearch.data.source import Data
from tnsearch.io import exports
from tnsearch.io.imports import as_network
from tnsearch.io.tensors import as_tensor


def arrays(*shapes):
    rng = np.random.default_rng(0)
    return [rng.normal(size=shape) for shape in shapes]


def nodes(*shapes):
    return [tn.Node(array, backend="numpy") for array in arrays(*shapes)]


@pytest.mark.parametrize("closing", [1, 3])
def test_chains(closing):
    cores = arrays((closing, 2, 2), (2, 3, 4), (4, 5, closing))
    network = as_network(cores)
    np.testing.assert_allclose(network.contract(), np.einsum("aib,bjc,cka->ijk", *cores))
    assert network.params == sum(core.size for core in cores)


def test_a_ring_of_two_has_one_bond():
    cores = arrays((2, 4, 3), (3, 5, 2))
    assert as_network(cores).structure.ranks == (6,)
    np.testing.assert_allclose(as_network(cores).contract(), np.einsum("aib,bja->ij", *cores))


def test_arrays_of_one_shape_are_slices():
    assert isinstance(as_tensor(arrays((2, 3, 2), (2, 3, 2))), Data)
    with pytest.raises(InputError, match="neither slices"):
        as_tensor(arrays((1, 3, 2), (3, 3, 1)))


def test_tensorly():
    tl = pytest.importorskip("tensorly")
    train = tl.tt_tensor.TTTensor(arrays((1, 2, 2), (2, 3, 4), (4, 5, 1)))
    ring = tl.tr_tensor.TRTensor(arrays(*[(2, 3, 2)] * 4))
    for given in (train, ring):
        np.testing.assert_allclose(as_network(given).contract(), given.to_tensor())
    moved = as_network(exports.Decomposition(train, (2, 0, 1)))
    np.testing.assert_allclose(moved.contract(), train.to_tensor().transpose(1, 2, 0))
    np.testing.assert_allclose(as_network(exports.to_tensorly(moved)).contract(), moved.contract())
    with pytest.raises(InputError, match="only TTTensor and TRTensor"):
        as_network(tl.random.random_cp((2, 3, 4), 2))


def test_nodes_with_parallel_edges_and_a_trace():
    a, b = nodes((2, 5, 3, 4, 4), (3, 6, 2, 7))
    for one, other in ((a[0], b[2]), (a[2], b[0]), (a[3], a[4])):
        tn.connect(one, other)
    network = as_network([b, a])
    assert network.structure.ranks == (6,)
    np.testing.assert_allclose(network.contract(), np.einsum("aibcc,bjak->jki", a.tensor, b.tensor))
    for given, cause in (([a], "not in the list"), ({a, b}, "no order"), ([a, b, a], "once")):
        with pytest.raises(InputError, match=cause):
            as_network(given)


def test_named_edges_give_the_order():
    network = as_network(arrays((3, 2, 2), (2, 3, 4), (4, 5, 3)))
    exported = exports.to_tensornetwork(network)
    assert as_network(exported).structure == network.structure
    for given in (exported[::-1], set(exported)):
        np.testing.assert_allclose(as_network(given).contract(), network.contract())
