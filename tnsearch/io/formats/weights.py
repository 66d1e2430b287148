"""safetensors files, bfloat16 included."""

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

_TYPES = {
    "BOOL": "bool",
    "BF16": "bfloat16",
    "C64": "complex64",
    **{f"F{bits}": f"float{bits}" for bits in (16, 32, 64)},
    **{f"I{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
    **{f"U{bits}": f"uint{bits}" for bits in (8, 16, 32, 64)},
}


def _library(module: str) -> Any:
    require("ml_dtypes", "safetensors")  # teaches NumPy bfloat16
    return require(module, "safetensors")


@contextmanager
def open_safetensors(path: Path) -> Iterator[dict[str, Entry]]:
    """Yield the tensors by key."""
    with _library("safetensors").safe_open(path, framework="numpy") as file:
        headers = {key: file.get_slice(key) for key in file.keys()}  # noqa: SIM118
        yield {
            key: Entry(
                tuple(header.get_shape()),
                np.dtype(_TYPES.get(header.get_dtype(), "void")),
                partial(file.get_tensor, key),
            )
            for key, header in headers.items()
        }


def _write(path: Path, array: Array, source: Source) -> None:
    library = _library("safetensors.numpy")
    array = np.ascontiguousarray(plain(array, source, "safetensors"))
    library.save_file({source.key or "data": array}, path)


SAFETENSORS = Format(
    "safetensors", "a safetensors file", (".safetensors",), open_safetensors, _write
)
