"""The pictures and tensors on which the search is measured, each with its error."""

from typing import NamedTuple

import numpy as np

import tnsearch
from problems.measure import Array
from problems.photos import PHOTOS, photo, photo_names
from problems.table import Setup

PHOTO_TOL = 0.1


class Tensor(NamedTuple):
    """A file in the data folder, its key, the error to reach, and whether it was tuned on."""

    file: str
    key: str | None
    tol: float
    tuned: bool


TENSORS = {
    "light field": Tensor("light_field/knights.npy", None, 0.05, True),
    "ERA u": Tensor("era_interim/eraint_uvz.nc", "u", 0.03, True),
    "CT head": Tensor("volumes/ct_head.npy", None, 0.1, True),
    "Indian Pines": Tensor("hyperspectral/indian_pines.npy", None, 0.03, True),
    "kinetic": Tensor("kinetic/Kinetic.npy", None, 0.03, False),
    "Hangzhou": Tensor("traffic/hangzhou.npy", None, 0.1, False),
    "News": Tensor("mat_v5/test_news.mat", None, 0.1, False),
    "vorticity": Tensor("volumes/vorticity_magnitude.npy", None, 0.1, False),
}
NEEDS = (*PHOTOS, *[tensor.file for tensor in TENSORS.values()])


def photos(setup: Setup, tuned: bool) -> list[str]:
    """The seven pictures that were held out, or the four that most of the tuning was on."""
    names = photo_names(setup)
    return names[::2][:4] if tuned else names[1::2]


def tensors(setup: Setup, tuned: bool) -> list[str]:
    """The tensors that were tuned on, or the others. The quick form has none."""
    return [] if setup.quick else [name for name in TENSORS if TENSORS[name].tuned == tuned]


def load(setup: Setup, name: str) -> tuple[Array, float]:
    """An input, and the error to reach on it."""
    if setup.data is None or name not in TENSORS:
        return photo(setup, name), PHOTO_TOL
    file, key, tol, _ = TENSORS[name]
    return np.ascontiguousarray(tnsearch.read(setup.data / file, key).array, float), tol
