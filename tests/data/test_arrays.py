import numpy as np
import pytest
import scipy.sparse

from tnsearch.data.arrays import as_array
from tnsearch.errors import InputError
from tnsearch.io.files import as_data

X = np.arange(24).reshape(2, 3, 4) % 2


@pytest.mark.parametrize(
    ("given", "working"),
    [
        ("bool", "float64"),
        ("uint8", "float64"),
        (">i4", "float64"),
        ("float16", "float32"),
        (">f4", "float32"),
        (">f8", "float64"),
        ("longdouble", "float64"),
        ("complex64", "complex64"),
        (">c16", "complex128"),
    ],
)
def test_types(given, working):
    array, names = as_array(X.astype(given))
    assert array.dtype == np.dtype(working)
    assert np.array_equal(array, X)
    assert names is None


def test_usable_arrays_are_not_copied():
    x = np.asfortranarray(X, float)
    x.flags.writeable = False
    assert as_array(x)[0] is x
    assert type(as_array(np.ma.masked_array(x, False))[0]) is np.ndarray
    assert as_array([[1, 2], [3, 4]])[0].shape == (2, 2)
    assert as_array(np.full(4, 1e308))[0].shape == (4,)


def spoiled(value):
    x = X.astype(type(value))
    x[1, 0, 2] = value
    return x


@pytest.mark.parametrize(
    ("x", "message"),
    [
        (spoiled(np.nan), r"NaN at position \(1, 0, 2\)"),
        (spoiled(-np.inf), r"infinity at position \(1, 0, 2\)"),
        (spoiled(complex(0, np.inf)), r"infinity at position \(1, 0, 2\)"),
        (np.ma.masked_invalid(spoiled(np.nan)), r"masked.*\(1, 0, 2\)"),
        (np.ones((2, 0, 3)), "axis 1 is empty"),
        (3.0, "order 0"),
        ([[1, 2], [3]], "ragged"),
        ([["1", "2"]], "text"),
        ([1, None], "objects"),
        (np.zeros(3, "datetime64[s]"), "datetime"),
        (scipy.sparse.coo_array((10**9, 10**9)), "sparse"),
        (np.broadcast_to(0.0, (10**6, 10**6)), "limit"),
        (np.ones((1,) * 60), "order 60"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals(x, message):
    with pytest.raises(InputError, match=message):
        as_array(x)


@pytest.mark.parametrize("x", [None, {"a": 1}, print])
def test_other_objects_are_type_errors(x):
    with pytest.raises(TypeError, match="array of numbers"):
        as_array(x)


def test_xarray_names_the_axes():
    xarray = pytest.importorskip("xarray")
    array, source = as_data(xarray.DataArray(X, dims=("time", "lat", "lon")))
    assert np.array_equal(array, X)
    assert source.mode_names == ("time", "lat", "lon")
    with pytest.raises(TypeError, match="Dataset"):
        as_array(xarray.Dataset({"a": ("x", [1, 2])}))


def test_torch():
    torch = pytest.importorskip("torch")
    array, _ = as_array(torch.nn.Parameter(torch.tensor(X, dtype=torch.bfloat16)))
    assert array.dtype == np.float32
    assert np.array_equal(array, X)
    assert np.array_equal(as_array(torch.tensor(1j * X).conj())[0], -1j * X)
    with pytest.raises(InputError, match="sparse"):
        as_array(torch.eye(3).to_sparse())
