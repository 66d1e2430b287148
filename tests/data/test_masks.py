import numpy as np
import pytest
from PIL import Image

from tnsearch import Entries, InputError, read
from tnsearch.data.masks import as_masked
from tnsearch.io.tensors import as_tensor

X = np.arange(1.0, 37).reshape(3, 4, 3)


@pytest.mark.parametrize(
    ("shape", "aligned"),
    [((4,), (1, 4, 1)), ((3, 4), (3, 4, 1)), ((4, 3), (1, 4, 3)), ((1, 1, 3), (1, 1, 3))],
)
def test_masks_broadcast_where_only_one_way_fits(shape, aligned):
    mask = np.arange(np.prod(shape)).reshape(shape) % 2
    expected = np.broadcast_to(mask.reshape(aligned) == 0, X.shape)
    np.testing.assert_array_equal(as_masked(X, mask)[0].mask, expected)


@pytest.mark.parametrize(
    ("mask", "cause"),
    [
        (np.ones(3, bool), "ambiguous"),
        (np.ones((3, 5), bool), r"shape \(3, 5\)"),
        (np.ones((3, 3, 4), bool), r"shape \(3, 3, 4\)"),
        (np.ones((1, 3, 4, 3), bool), r"shape \(1, 3, 4, 3\)"),
        (np.full(X.shape, 0.5), "only True"),
        (np.full(X.shape, "a"), "only True"),
        (np.zeros(X.shape, bool), "no entry is observed"),
    ],
)
def test_bad_masks(mask, cause):
    with pytest.raises(InputError, match=cause):
        as_tensor(X, mask)


def test_every_way_of_hiding_adds_up():
    x = np.ma.masked_equal(np.where(X == 2, np.nan, X), 1)
    array, _ = as_masked(x, X != 36, "nan")
    np.testing.assert_array_equal(array.data, np.where(np.isin(X, (1, 2, 36)), 0, X))
    assert as_tensor(array).source.value_range == (3, 35)
    assert x.mask.sum() == 1


@pytest.mark.parametrize("mode", ["1", "L", "RGB", "RGBA"])
def test_a_mask_picture_applies_to_all_channels(tmp_path, mode):
    known = np.eye(3, dtype=bool)
    Image.fromarray(np.full((3, 3, 3), 9, np.uint8)).save(tmp_path / "x.png")
    Image.fromarray(known).convert(mode).save(tmp_path / "mask.png")
    array = read(tmp_path / "x.png", mask=tmp_path / "mask.png").array
    np.testing.assert_array_equal(~array.mask, np.dstack([known] * 3))


def test_netcdf_fill_values(tmp_path):
    netcdf = pytest.importorskip("netCDF4")
    with netcdf.Dataset(tmp_path / "x.nc", "w") as file:
        file.createDimension("t", 4)
        file.createVariable("u", "i2", ("t",), fill_value=-1)[...] = [5, -1, 7, 8]
    array, source = read(tmp_path / "x.nc")
    assert (array.tolist(), source.value_range) == ([5, None, 7, 8], (5, 8))


def test_entries_take_what_nonzero_gives():
    entries = Entries(X.shape, np.nonzero(X < 4), X[X < 4])
    np.testing.assert_array_equal(entries.coordinates, np.argwhere(X < 4))


def test_coverage_of_a_very_long_axis():
    coverage = Entries((2, 10**15), [[0, 0], [1, 2]], [1, 2]).coverage()
    assert (coverage.empty, len(coverage.slices)) == (10**15 - 2, 1000)
    assert coverage.slices[:2] == ((1, 1), (1, 3))


@pytest.mark.parametrize(
    ("shape", "coordinates", "values", "cause"),
    [
        ((2, 2), [[0, 1], [1, 1], [0, 1]], [1, 2, 3], r"\(0, 1\) is given more than once"),
        ((2, 2), [[0, 2]], [1], "outside"),
        ((2, 2), [[0, -1]], [1], "outside"),
        ((2, 2), [[0.0, 1.0]], [1], "must be integers"),
        ((2, 2), [[0, 1]], [1, 2], "a row for each value"),
        ((2, 2), [[0, 1]], [np.nan], "NaN"),
        ((2, 2), [], [], "values must be"),
        ((2, 0), [[0, 0]], [1], "shape must list"),
        ((2,) * 49, [[0] * 49], [1], "order 49"),
        ((2**70,), [[0]], [1], "beyond the limits"),
    ],
)
def test_bad_entries(shape, coordinates, values, cause):
    with pytest.raises(InputError, match=cause):
        Entries(shape, coordinates, values)
