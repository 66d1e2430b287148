"""Attributes and coordinates: as JSON data in a source's `details`, and for matching masks.

NetCDF, HDF5, Zarr and xarray share these entries of `details`:

    attributes: The array's own.
    groups: The attributes of each group that encloses it, by path. "" is the file's.
    coordinates: By name, each with `dims`, `values` and `attributes`.
"""

import zlib
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from io import BytesIO
from pathlib import PurePosixPath
from typing import Any, NamedTuple

import numpy as np

from tnsearch.data.source import Source
from tnsearch.errors import InputError
from tnsearch.network import Array

_REFERENCES = ("coordinates", "bounds", "climatology", "grid_mapping")  # CF: these name variables


class Variable(NamedTuple):
    """An array with named axes. `load` gives its values as they are stored."""

    dims: tuple[str, ...]
    attributes: dict[str, Any]
    load: Callable[[], Any]


def pack(value: Any) -> Any:
    """A value as JSON data. An array becomes a compressed .npy file, which keeps its type."""
    if value is None or type(value) in (str, int, bool):
        return value
    with suppress(ValueError), BytesIO() as file:  # a ragged list is kept as text
        array = np.asarray(value)
        if array.dtype.kind in "OTV":  # objects, NumPy's own strings and records
            array = np.array(list(map(str, array.flat))).reshape(array.shape)
        np.save(file, array.view(array.dtype.str), allow_pickle=False)  # without h5py's metadata
        return {"npy": b64encode(zlib.compress(file.getvalue(), 1)).decode()}
    return str(value)


def unpack(value: Any) -> Any:
    """The inverse of `pack`."""
    if not isinstance(value, dict):
        return value
    try:
        return np.load(BytesIO(zlib.decompress(b64decode(value["npy"]))), allow_pickle=False)[()]
    except (KeyError, ValueError, EOFError, zlib.error):
        raise InputError("the saved coordinates or attributes are damaged") from None


def pack_all(attributes: Mapping[Any, Any]) -> dict[str, Any]:
    """`pack` for each value of a mapping."""
    return {str(name): pack(value) for name, value in attributes.items()}


def unpack_all(attributes: Mapping[str, Any]) -> dict[str, Any]:
    """The inverse of `pack_all`."""
    return {name: unpack(value) for name, value in attributes.items()}


def details_of(
    attributes: Mapping[Any, Any],
    coordinates: Mapping[str, Variable],
    groups: Mapping[str, Mapping[str, Any]],
) -> dict[str, Any]:
    """The entries of `details` for an array's labels."""
    return {
        "attributes": pack_all(attributes),
        "groups": {path: pack_all(each) for path, each in groups.items()},
        "coordinates": {
            name: {"dims": list(dims), "values": pack(load()), "attributes": pack_all(own)}
            for name, (dims, own, load) in coordinates.items()
        },
    }


def coordinates_of(source: Source) -> Iterator[tuple[str, tuple[str, ...], Array, dict[str, Any]]]:
    """The name, the axes, the values and the attributes of each of a source's coordinates."""
    for name, each in source.details.get("coordinates", {}).items():
        values = np.asarray(unpack(each["values"]))
        yield name, tuple(each.get("dims", [name])), values, unpack_all(each["attributes"])


def dims_of(source: Source, order: int) -> tuple[str, ...]:
    """A name of its own for each of `order` axes."""
    names = source.mode_names or ()
    return names if len(set(names)) == order else tuple(f"axis{k}" for k in range(order))


def enclosing(key: str) -> list[str]:
    """The paths of the groups around a key, from the innermost to the file's, which is ""."""
    return [str(group).lstrip("/") for group in PurePosixPath("/", key).parents]


def describing(key: str, variables: Mapping[str, Variable]) -> dict[str, str]:
    """The keys of the variables that describe the one at `key`, by name, as CF finds them."""
    names, found = list(variables[key].dims), {}
    names += _referenced(variables[key])
    for name in names:
        paths = (f"{group}/{name}".lstrip("/") for group in enclosing(key))
        path = next((path for path in paths if path in variables), key)
        if path != key and name not in found:
            found[name] = path
            names += _referenced(variables[path])
    return found


def _referenced(variable: Variable) -> list[str]:
    texts = [str(variable.attributes.get(name, "")) for name in _REFERENCES]
    return " ".join(texts).replace(":", " ").split()


def matched(mask: Array, own: Source, source: Source) -> Array:
    """A mask whose source is `own`, arranged like the array of `source` by names and coordinates.

    Without a name in common, the mask stays as it is and is matched by position.
    """
    dims, names = own.mode_names or (), source.mode_names or ()
    distinct = len(set(dims)) == len(dims) and len(set(names)) == len(names)
    strange = [name for name in dims if name not in names]
    if not distinct or len(strange) == len(dims) or (strange and (own.image or source.image)):
        return mask
    if strange:
        raise InputError(f"the mask has an axis {strange[0]!r}, and the array only {names}")
    wanted = {name: values for name, axes, values, _ in coordinates_of(source) if axes == (name,)}
    for name, axes, values, _ in coordinates_of(own):
        if axes == (name,) and name in dims and name in wanted and len(values) > 1:
            mask = mask.take(_positions(name, values, wanted[name]), dims.index(name))
    mask = mask.transpose([dims.index(name) for name in names if name in dims])
    return mask[tuple(slice(None) if name in dims else None for name in names)]


def _positions(name: str, own: Array, wanted: Array) -> Array:
    """Where each of the array's coordinates lies among the mask's."""
    kinds = {own.dtype.kind, wanted.dtype.kind}
    if len(kinds) > 1 and not kinds <= set("iuf"):  # such as dates, decoded in only one of them
        return np.arange(len(own))
    if kinds == {"f"}:
        narrow = min(own.dtype, wanted.dtype, key=lambda dtype: dtype.itemsize)
        own, wanted = own.astype(narrow), wanted.astype(narrow)
    if np.array_equal(own, wanted):
        return np.arange(len(own))
    order = np.argsort(own)
    positions: Array = order[np.searchsorted(own, wanted, sorter=order).clip(max=len(own) - 1)]
    if (absent := wanted[own[positions] != wanted]).size:
        raise InputError(f"the mask's coordinate {name!r} lacks the array's {absent[0]}")
    return positions
