"""Where an array came from: enough to label its axes and to write it back."""

from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Any, NamedTuple

import numpy as np

from tnsearch.data.reconstruction import relative_error
from tnsearch.network import Array, Network


@dataclass(frozen=True)
class Source:
    """A JSON-able record of an input.

    Attributes:
        kind: "array" for Python input; else "npy", "npz", "image", "mat", "hdf5", "netcdf",
            "safetensors" or "table".
        name: The file's name, without its folder.
        key: Which of the file's arrays was read.
        dtype: The name of the type in which the values were stored.
        value_range: The least and greatest observed value, for real data.
        mode_names: A name for each of the caller's axes.
        details: What the file's kind needs for writing back, such as a table's header.
    """

    kind: str = "array"
    name: str | None = None
    key: str | None = None
    dtype: str | None = None
    value_range: tuple[float, float] | None = None
    mode_names: tuple[str, ...] | None = None
    details: dict[str, Any] = field(default_factory=dict, hash=False)

    @property
    def image(self) -> bool:
        """Whether the array was read from an image file."""
        return self.kind == "image"

    @property
    def suffix(self) -> str:
        """The file ending that writes this kind of file."""
        return PurePath(self.name or "").suffix.lower() or ".npy"


class Data(NamedTuple):
    """A dense input, as `read` returns it.

    Attributes:
        array: Finite floating-point numbers. Missing entries are masked, if read so.
        source: Where it came from.
    """

    array: Array
    source: Source

    @property
    def shape(self) -> tuple[int, ...]:
        """The array's shape."""
        return self.array.shape

    @property
    def dtype(self) -> np.dtype[Any]:
        """The array's type."""
        return self.array.dtype

    def error_of(self, network: Network) -> float:
        """norm(x - x̂) / norm(x), where x̂ is the array of `network`."""
        return relative_error(network, self.array)

    def laid_over(self, model: Array) -> Array:
        """A copy of the array, since no entry is missing."""
        return self.array.copy()


def array_source(array: Array, names: tuple[str, ...] | None = None) -> Source:
    """The source of an array from Python."""
    return Source(dtype=array.dtype.name, value_range=value_range(array), mode_names=names)


def value_range(array: Array) -> tuple[float, float] | None:
    """The least and the greatest value; None for complex ones."""
    return None if array.dtype.kind == "c" else (float(array.min()), float(array.max()))
