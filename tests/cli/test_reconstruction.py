"""What `reconstruct` writes, read by the format's own library, against what it prints."""

import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image


def printed(call):
    return float(re.search(r"params, error (?:at most )?([-+.e\d]+)", call.err)[1])


def error(found, x):
    return np.linalg.norm(np.subtract(found, x, dtype=float)) / np.linalg.norm(x)


def pixels(name):
    with Image.open(name) as image:
        return np.asarray(image.convert("RGB"))


@pytest.mark.parametrize("suffix", ["jpg", "gif"])
def test_the_printed_error_is_that_of_the_file(picture, command, search, suffix):
    Image.fromarray(picture).save(f"lossy.{suffix}")
    x = pixels(f"lossy.{suffix}")
    assert search(f"lossy.{suffix} --tol 0.01 --max-fits 1 --out run").code == 0
    assert printed(command("reconstruct run")) == pytest.approx(
        error(pixels("lossy-reconstructed.png"), x), 1e-3
    )
    for out in (f"again.{suffix}", "again.webp", "again.tif"):
        found = printed(command(f"reconstruct run --out {out}"))
        assert found == pytest.approx(error(pixels(out), x), 1e-3)
        assert printed(command(f"reconstruct run/result.npz --out {out} --force")) >= found


def test_booleans(noise, command, search):
    np.save("flags.npy", noise > 0)
    assert search("flags.npy --tol 0.5 --max-fits 1 --out run").code == 0
    found = printed(command("reconstruct run"))
    assert found == pytest.approx(error(np.load("flags-reconstructed.npy"), noise > 0), 1e-3)
    assert np.load("run/data.npy").dtype == bool
    assert command("resume run --max-fits 2").code == 0


def test_holes_are_kept_or_said_to_be_filled(x, command, search):
    netcdf = pytest.importorskip("netCDF4")
    land = x > 0.9
    with netcdf.Dataset("sea.nc", "w") as file:
        dims = [file.createDimension(name, 4) for name in "tzyx"]
        file.createVariable("sst", "f4", dims, fill_value=-9999)[...] = np.ma.array(x, mask=land)
    assert "sea.nc, key sst" in search("sea.nc --tol 0.5 --max-fits 1 --out run").out
    assert f"Filled {land.sum()} missing" in command("reconstruct run").err
    assert command("reconstruct run/result.npz --keep-holes -o y.nc").refused("--data")
    for line in ("run", "run/result.npz --data sea.nc"):
        call = command(f"reconstruct {line} --keep-holes --force")
        with netcdf.Dataset("sea-reconstructed.nc") as file:
            found = file["sst"][...]
        assert np.array_equal(found.mask, land)
        assert printed(call) == pytest.approx(error(found.compressed(), x[~land]), 1e-3)


def test_a_table_keeps_its_labels(noise, command, search):
    values = noise.reshape(-1, 4)[:9]
    np.savetxt("t.csv", np.c_[1990:1999, values], "%g", ",", header="year,1,2,3,4", comments="")
    assert search("t.csv").refused("--header")
    assert search("t.csv --header").refused("--labels 1")
    assert search("t.csv --header --labels 1 --tol 0.5 --out run --json").json["entries"] == 36
    call = command("reconstruct run/result.npz --data t.csv")
    assert Path("t-reconstructed.csv").read_text().startswith("year,1,2,3,4\n1990,")
    found = np.loadtxt("t-reconstructed.csv", delimiter=",", skiprows=1)[:, 1:]
    assert printed(call) == pytest.approx(error(found, values), 1e-3, 1e-5)


@pytest.mark.parametrize(("suffix", "module"), [(".zarr", "zarr"), (".nii.gz", "nibabel")])
def test_folders_and_double_endings(x, command, suffix, module):
    pytest.importorskip(module)
    assert command("fit x.npy --topology tt --ranks 2 --out x.npz").code == 0
    assert command(f"reconstruct x.npz --out y{suffix}").code == 0
    assert command(f"fit y{suffix} x.npz --out y.npz").code == 0
    for _ in range(2):
        assert printed(command(f"reconstruct y.npz --data y{suffix} --force")) < 1e-6
    assert Path(f"y-reconstructed{suffix}").exists()


def test_an_absolute_tolerance_is_not_taken_for_tol(search):
    assert search("x.npy --atol 0.1").refused("no absolute tolerance")
    assert search("x.npy --tol 5").refused("percentage")
