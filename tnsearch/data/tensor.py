"""The three kinds of input: a dense array, observed entries, and a network."""

from tnsearch.data.factored import Factored
from tnsearch.data.observed import Entries
from tnsearch.data.source import Data
from tnsearch.errors import InputError
from tnsearch.network import Structure
from tnsearch.network.structure import tensorization_of

Tensor = Data | Entries | Factored
"""Each has `source`, `shape`, `dtype`, `errors_of`, `profile` and `laid_over`."""


def check_shape(data: Tensor, structure: Structure, what: str) -> None:
    """Raise `InputError` unless the structure, called `what`, is for an array of this shape."""
    shape = tensorization_of(structure).shape
    if shape != data.shape:
        raise InputError(f"{what} is for an array of shape {shape}, not {data.shape}")
