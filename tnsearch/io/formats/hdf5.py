"""HDF5 files, and NetCDF with its packing and fill values applied."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from tnsearch.data.source import Source
from tnsearch.io.extras import require
from tnsearch.io.formats.base import Entry, Format, plain
from tnsearch.network import Array

_DESCRIPTIONS = ("units", "long_name", "standard_name", "calendar")
_LONGEST_COORDINATE = 10_000  # values kept for writing back; each result file stores them as JSON


@contextmanager
def datasets(path: Path) -> Iterator[dict[str, Any]]:
    """Every `h5py.Dataset` of a file by its path. Links to other files are not followed."""
    import h5py

    found: dict[str, Any] = {}

    def visit(name: str, item: Any) -> None:
        if isinstance(item, h5py.Dataset) and item.shape is not None:
            found[name] = item

    with h5py.File(path, "r") as file:
        file.visititems(visit)
        yield found


@contextmanager
def open_hdf5(path: Path) -> Iterator[dict[str, Entry]]:
    """Yield the datasets by their paths. Dimension scales are auxiliary."""

    def entry(data: Any) -> Entry:
        labels = tuple(axis.label for axis in data.dims)
        names = labels if labels and all(labels) else None
        return Entry(data.shape, data.dtype, lambda: data[...], names, auxiliary=data.is_scale)

    with datasets(path) as found:
        yield {name: entry(data) for name, data in found.items()}


def _write_hdf5(path: Path, array: Array, source: Source) -> None:
    import h5py

    with h5py.File(path, "w") as file:
        data = file.create_dataset(source.key or "data", data=plain(array, source, "hdf5"))
        for axis, name in zip(data.dims, source.mode_names or (), strict=False):
            axis.label = name


@contextmanager
def open_netcdf(path: Path) -> Iterator[dict[str, Entry]]:
    """Yield the variables by their paths. Coordinates and their bounds are auxiliary."""
    netcdf = require("netCDF4", "netcdf")
    # The path is absolute, so the library cannot take it for an address.
    with netcdf.Dataset(path.resolve(), auto_complex=True) as file:
        variables = dict(_variables(file))
        referenced = {
            name
            for variable in variables.values()
            for attribute in ("coordinates", "bounds")
            for name in str(getattr(variable, attribute, "")).split()
        }
        classic = file.disk_format == "NETCDF3"
        if classic and path.stat().st_size < sum(map(_bytes, variables.values())):
            raise ValueError("it is shorter than its header says")  # the rest would read as zeros
        yield {
            key: Entry(
                variable.shape,
                np.dtype(float if _packed(variable) else variable.dtype),
                partial(_values, variable),
                variable.dimensions,
                partial(_details, variable),
                auxiliary=variable.name in (*variable.dimensions, *referenced),
            )
            for key, variable in variables.items()
        }


def _variables(group: Any) -> Iterator[tuple[str, Any]]:
    for name, variable in group.variables.items():
        yield f"{group.path}/{name}".lstrip("/"), variable
    for child in group.groups.values():
        yield from _variables(child)


def _values(variable: Any) -> Any:
    """Many files give integers a fill value of NaN. It can mark nothing, so it needs no warning."""
    with warnings.catch_warnings(), np.errstate(invalid="ignore"):
        warnings.filterwarnings("ignore", "WARNING: _FillValue not used")
        return variable[...]


def _bytes(variable: Any) -> int:
    return int(variable.size * variable.dtype.itemsize)


def _packed(variable: Any) -> bool:
    return not {"scale_factor", "add_offset"}.isdisjoint(variable.ncattrs())


def _described(variable: Any) -> dict[str, str]:
    return {key: str(variable.getncattr(key)) for key in variable.ncattrs() if key in _DESCRIPTIONS}


def _details(variable: Any) -> dict[str, Any]:
    """The units, and the coordinates of each axis."""
    coordinates = {
        name: {"values": np.asarray(_values(axis)).tolist(), "attributes": _described(axis)}
        for name, axis in variable.group().variables.items()
        if name in variable.dimensions and axis.dimensions == (name,) and name != variable.name
        if axis.size <= _LONGEST_COORDINATE and np.dtype(axis.dtype).kind in "iuf"
    }
    return {"attributes": _described(variable), "coordinates": coordinates}


def _write_netcdf(path: Path, array: Array, source: Source) -> None:
    names = source.mode_names or ()
    if len(set(names)) != array.ndim:
        names = tuple(f"axis{k}" for k in range(array.ndim))
    with require("netCDF4", "netcdf").Dataset(path.resolve(), "w", auto_complex=True) as file:

        def add(name: str, values: Array, axes: tuple[str, ...], details: dict[str, Any]) -> None:
            variable = file.createVariable(name, values.dtype, axes, fill_value=False)
            variable.setncatts(details.get("attributes", {}))
            variable[...] = values

        for name, length in zip(names, array.shape, strict=True):
            file.createDimension(name, length)
            if axis := source.details.get("coordinates", {}).get(name):
                add(name, np.array(axis["values"]), (name,), axis)
        add(source.key or "data", plain(array, source, "netcdf"), names, source.details)


HDF5 = Format("hdf5", "an HDF5 file", (".h5", ".hdf5", ".he5"), open_hdf5, _write_hdf5)
NETCDF = Format("netcdf", "a NetCDF file", (".nc", ".nc4", ".cdf"), open_netcdf, _write_netcdf)
