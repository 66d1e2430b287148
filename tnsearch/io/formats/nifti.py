"""NIfTI volumes, in their stored axis order and with their scaling applied."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from tnsearch.data.source import Source
from tnsearch.io.extras import require
from tnsearch.io.formats.base import UNNAMED, Entry, Format, plain
from tnsearch.io.labels import pack, unpack
from tnsearch.network import Array

_LONGEST = 32767  # an axis in version 1


@contextmanager
def open_nifti(path: Path) -> Iterator[dict[str, Entry]]:
    """Yield the file's one volume. Its header is kept for writing back."""
    image = require("nibabel", "nifti").load(path, mmap=False)
    data, block = image.dataobj, np.frombuffer(image.header.binaryblock, np.uint8)
    details = {"header": pack(block)}
    if (data.slope, data.inter) != (1, 0):
        details["packed"] = data.dtype.name
    yield {UNNAMED: Entry(data.shape, data.dtype, lambda: np.asarray(data), None, lambda: details)}


def _write(path: Path, array: Array, source: Source) -> None:
    nibabel = require("nibabel", "nifti")
    array, header = plain(array, source, "nifti"), None
    array = array.astype(np.uint8) if array.dtype == bool else array
    kind = nibabel.Nifti1Image if max(array.shape) <= _LONGEST else nibabel.Nifti2Image
    if source.kind == "nifti":
        block = unpack(source.details["header"]).tobytes()
        first = len(block) == nibabel.Nifti1Header.sizeof_hdr
        kind = nibabel.Nifti1Image if first else nibabel.Nifti2Image
        header = kind.header_class(block)
    kind(array, None if header else np.eye(4), header, dtype=array.dtype).to_filename(path)


NIFTI = Format("nifti", "a NIfTI file", (".nii", ".nii.gz"), open_nifti, _write)
