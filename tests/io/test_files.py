import json
import subprocess
import sys

import h5py
import numpy as np
import pytest
import scipy.io
import scipy.sparse

from tnsearch.data.source import Source
from tnsearch.errors import InputError
from tnsearch.io import read, write
from tnsearch.io.files import as_data
from tnsearch.io.schema import source_from_json, source_to_json

X = np.arange(24.0).reshape(2, 3, 4)
EXTRAS = {".nc": "netCDF4", ".safetensors": "safetensors", ".zarr": "zarr", ".nii.gz": "nibabel"}


@pytest.fixture(params=[".npy", ".npz", ".mat", ".h5", ".nc", ".safetensors", ".tiff", ".nii.gz"])
def path(request, tmp_path):
    pytest.importorskip(EXTRAS.get(request.param, "numpy"))
    return tmp_path / f"données 1{request.param.upper()}"


def test_integers_are_written_back_rounded_and_clipped(path):
    write(path, X.astype(np.uint8))
    array, source = as_data(path)
    assert np.array_equal(array, X)
    assert (source.name, source.dtype, source.value_range) == (path.name, "uint8", (0, 23))
    assert source_from_json(json.loads(json.dumps(source_to_json(source)))) == source
    write(path, array - 1.4, source)
    assert np.array_equal(read(path).array, (X - 1).clip(0))
    assert read(path).source.dtype == "uint8"


@pytest.mark.parametrize("dtype", ["float32", "uint8"])
def test_holes_are_written_as_holes(path, dtype):
    write(path, X.astype(dtype))
    write(path, *read(path, mask=X != 5))
    assert read(path, missing="nan").array.tolist() == np.ma.masked_equal(X, 5).tolist()


def test_damaged_files_get_one_line(path):
    write(path, np.random.default_rng(0).random((20, 30, 5)))
    whole = path.read_bytes()
    for content in (b"", b"not an array\n" * 50, whole[:40], whole[: len(whole) // 2]):
        path.write_bytes(content)
        with pytest.raises(InputError, match="données 1") as caught:
            read(path)
        assert "\n" not in str(caught.value)


@pytest.mark.parametrize("suffix", [".npy", ".npz", ".mat", ".h5"])
def test_complex_values(tmp_path, suffix):
    write(tmp_path / f"z{suffix}", X * (1 + 2j))
    assert np.array_equal(read(tmp_path / f"z{suffix}").array, X * (1 + 2j))


def test_missing_files_and_unknown_endings(tmp_path):
    with pytest.raises(FileNotFoundError):
        read(tmp_path / "absent.npy")
    with pytest.raises(FileNotFoundError, match="absent"):
        write(tmp_path / "absent" / "x.npy", X)
    with pytest.raises(InputError, match=r"did you mean '\.npy'"):
        write(tmp_path / "x.npyy", X)


def test_keys(tmp_path):
    path = tmp_path / "x.npz"
    np.savez(path, x=X, scalar=1, note="text")
    assert read(path).source.key == "x"
    np.savez(path, **{"x": X, "y\x1b[2J": X[0]})
    with pytest.raises(InputError, match=r"several.*'x' \(2, 3, 4\), 'y\\x1b\[2J' \(3, 4\)"):
        read(path)
    with pytest.raises(InputError, match="no array 'z'"):
        read(path, "z")
    with pytest.raises(InputError, match="only to images"):
        read(path, "x", grey=True)
    write(path, X, Source("npz", key="file"))
    assert np.array_equal(np.load(path)["file"], X)


def test_pickles_are_not_loaded(tmp_path):
    np.save(tmp_path / "x.npy", np.array([print, print], object))
    with pytest.raises(InputError, match="objects"):
        read(tmp_path / "x.npy")


def test_what_cannot_be_read_is_not_passed_over(tmp_path):
    np.savez(tmp_path / "x.npz", data={"x": np.ones((9, 9))}, size=[9, 9])
    with pytest.raises(InputError, match=r"'size' \(2,\), 'data' \(cannot be read\)"):
        read(tmp_path / "x.npz")
    np.savez(tmp_path / "x.npz", data=np.ones((99, 9)), options={"steps": 3})
    assert read(tmp_path / "x.npz").source.key == "data"
    scipy.io.savemat(
        tmp_path / "x.mat", {"S": scipy.sparse.eye_array(9, format="csc"), "n": [9, 9]}
    )
    with pytest.raises(InputError, match=r"'S' \(cannot be read"):
        read(tmp_path / "x.mat")


def test_matlab_structs_and_cells(tmp_path):
    path, cells = tmp_path / "x.mat", np.empty(2, object)
    cells[:] = ["name", X * 1j]
    scipy.io.savemat(path, {"data": {"u": X, "note": "abc"}, "c": cells, "sz": X.shape})
    with pytest.raises(InputError, match=r"'data.u' \(2, 3, 4\), 'c\{2\}' \(2, 3, 4\), 'sz'"):
        read(path)
    assert np.array_equal(read(path, "c{2}").array, X * 1j)
    assert read(path, "data").source.key == read(path, "data/u").source.key == "data.u"
    write(path, *read(path, "data.u"))
    assert np.array_equal(scipy.io.loadmat(path, simplify_cells=True)["data"]["u"], X)


def test_matlab_73_structs_and_cells(tmp_path):
    path = tmp_path / "x.mat"
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, data in [("s/u", X.T), ("#refs#/a", -X.T)]:
            file.create_dataset(name, data=data).attrs["MATLAB_class"] = np.bytes_("double")
        cell = file.create_dataset("c", data=[[file["#refs#/a"].ref]], dtype=h5py.ref_dtype)
        cell.attrs["MATLAB_class"] = np.bytes_("cell")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")
    assert np.array_equal(read(path, "s.u").array, X)
    assert np.array_equal(read(path, "c{1}").array, -X)


def test_nifti_keeps_its_scaling_and_its_place(tmp_path):
    nibabel = pytest.importorskip("nibabel")
    affine = np.diag([2.0, -3, 4, 1])
    image = nibabel.Nifti1Image(X.astype(np.int16), affine)
    image.header.set_slope_inter(0.5, 10)
    image.header["descrip"] = b"head"
    image.to_filename(tmp_path / "x.nii.gz")
    array, source = read(tmp_path / "x.nii.gz")
    assert (source.suffix, source.itemsize) == (".nii.gz", 2)
    write(tmp_path / "y.nii", array + 0.1, source)
    again = nibabel.load(tmp_path / "y.nii")
    np.testing.assert_allclose(again.get_fdata(), X / 2 + 10.1)
    assert (again.affine.tolist(), again.header["descrip"]) == (affine.tolist(), b"head")


def test_complex_weights(tmp_path):
    library = pytest.importorskip("safetensors.numpy")
    path, z = tmp_path / "w.safetensors", (X * 1j).astype(np.complex64)
    library.save_file({"w": z}, path, {"format": "pt"})
    write(path, *read(path))
    assert np.array_equal(library.load_file(path)["w"], z)
    assert read(path).source.details["metadata"] == {"format": "pt"}


def test_matlab_5(tmp_path):
    path = tmp_path / "x.mat"
    scipy.io.savemat(path, {"X": X, "name": "abc", "S": scipy.sparse.eye_array(3, format="csc")})
    assert np.array_equal(read(path).array, X)
    with pytest.raises(InputError, match="dense numbers"):
        read(path, "S")


def test_matlab_73_has_matlabs_axis_order(tmp_path):
    path = tmp_path / "x.mat"
    pairs = np.rec.fromarrays([X.T, -X.T], names="real,imag")
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, data, kind in [("X", X.T, "double"), ("Z", pairs, "double"), ("s", X, "char")]:
            file.create_dataset(name, data=data).attrs["MATLAB_class"] = np.bytes_(kind)
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")
    assert np.array_equal(read(path, "X").array, X)
    assert np.array_equal(read(path, "Z").array, X - 1j * X)
    with pytest.raises(InputError, match=r"'X' \(2, 3, 4\), 'Z' \(2, 3, 4\)$"):
        read(path)


def test_hdf5_groups_and_labels(tmp_path):
    write(tmp_path / "x.h5", X, Source(key="run/u", mode_names=("t", "y", "x")))
    source = read(tmp_path / "x.h5", "/run/u").source
    assert (source.key, source.mode_names) == ("run/u", ("t", "y", "x"))


def test_netcdf_is_unpacked_and_keeps_its_coordinates(tmp_path):
    netcdf = pytest.importorskip("netCDF4")
    path = tmp_path / "x.nc"
    with scipy.io.netcdf_file(path, "w") as file:
        file.createDimension("lat", 2)
        file.createDimension("lon", 300)
        file.createVariable("lat", "f", ("lat",))[:] = [10, 20]
        for name, fill in [("u", -1), ("holes", 301)]:
            variable = file.createVariable(name, "h", ("lat", "lon"))
            variable[:] = np.arange(600).reshape(2, 300)
            variable.scale_factor, variable.add_offset, variable.units = 0.5, 100.0, "m/s"
            variable._FillValue = np.int16(fill)
    array, source = read(path, "u")
    assert np.array_equal(array.ravel(), 100 + np.arange(600) / 2)
    assert np.argwhere(read(path, "holes").array.mask).tolist() == [[1, 1]]
    write(tmp_path / "y.nc", array, source)
    with netcdf.Dataset(tmp_path / "y.nc") as file:
        assert (file["u"].dimensions, file["u"].units) == (("lat", "lon"), "m/s")
        assert file["lat"][:].tolist() == [10, 20]
    assert np.array_equal(read(tmp_path / "y.nc").array, array)
    path.write_bytes(path.read_bytes()[:-1000])
    with pytest.raises(InputError, match="shorter"):
        read(path, "u")


def test_bfloat16_weights(tmp_path):
    library = pytest.importorskip("safetensors.numpy")
    path = tmp_path / "w.safetensors"
    library.save_file({"w": X.astype(pytest.importorskip("ml_dtypes").bfloat16), "b": X[0]}, path)
    array, source = read(path, "w")
    assert array.dtype == np.float32
    assert np.array_equal(array, X)
    write(path, array, source)
    assert library.load_file(path)["w"].dtype.name == "bfloat16"


@pytest.mark.parametrize(
    ("suffix", "module", "extra"),
    [(".nc", "netCDF4", "netcdf"), (".safetensors", "safetensors", "safetensors")],
)
def test_a_missing_library_names_its_extra(tmp_path, monkeypatch, suffix, module, extra):
    monkeypatch.setitem(sys.modules, module, None)
    (tmp_path / f"x{suffix}").touch()
    with pytest.raises(InputError, match=rf"tnsearch\[{extra}\]"):
        read(tmp_path / f"x{suffix}")


CAPPED = """
import resource, sys
import psutil, tnsearch.io
heavy = {"h5py", "PIL", "tensornetwork", "tifffile", "torch", "scipy.io"} & set(sys.modules)
assert not heavy, heavy
import h5py
cap = psutil.Process().memory_info().vms + 200_000_000
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
for path in sys.argv[1:]:
    try:
        tnsearch.io.read(path)
    except ValueError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="caps the address space")
def test_tiny_files_that_declare_huge_arrays(tmp_path):
    paths = [tmp_path / name for name in ("huge.h5", "huge.npy", "large.npy")]
    with h5py.File(paths[0], "w") as file:
        file.create_dataset("x", (10**6, 10**6), "f8", chunks=(8, 8))
    for path, shape in [(paths[1], (10**6, 10**6)), (paths[2], (10**4, 10**4))]:
        with path.open("wb") as file:
            header = {"descr": "<f8", "fortran_order": False, "shape": shape}
            np.lib.format.write_array_header_1_0(file, header)
    run = subprocess.run([sys.executable, "-c", CAPPED, *paths], capture_output=True, text=True)
    assert not run.stderr
    for line, words in zip(run.stdout.splitlines(), ["limit", "limit", "memory"], strict=True):
        assert words in line
