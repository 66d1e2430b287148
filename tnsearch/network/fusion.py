"""Fusing the modes on each core into one, once a search has placed them."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from math import prod

import numpy as np

from tnsearch.network.network import Network
from tnsearch.network.structure import Structure, tensorization_of
from tnsearch.network.tensorization import Tensorization


def fuse_structure(structure: Structure) -> Structure:
    """The structure that `fuse` gives a network of this `structure`."""
    parts = sorted(filter(None, structure.modes), key=min)
    coarse = tensorization_of(structure).regroup(parts)
    return replace(
        structure,
        shape=coarse.tensor_shape,
        modes=tuple((parts.index(modes),) if modes else () for modes in structure.modes),
        tensorization=None if coarse == Tensorization.identity(coarse.shape) else coarse,
    )


def fuse(network: Network) -> Network:
    """The array of `network`, from cores that hold at most one mode each.

    Modes are numbered by their lowest old mode, and cores and bonds keep their numbers. A core
    that holds all the digits of an axis loses that axis's padding.
    """
    structure = fuse_structure(network.structure)
    fine, coarse = tensorization_of(network.structure), tensorization_of(structure)
    cores = []
    for v, core in enumerate(network.cores):
        if old := network.structure.modes[v]:
            digits = [digit for mode in old for digit in fine.groups[mode]]
            kept = [coarse.digits[digit] for digit in coarse.groups[structure.modes[v][0]]]
            split = core.reshape([*[fine.digits[digit] for digit in digits], -1])
            ordered = split.transpose([*np.argsort(digits), len(digits)])
            core = ordered.reshape([*_runs(fine, sorted(digits)), -1])[tuple(map(slice, kept))]
        cores.append(np.ascontiguousarray(core).reshape(structure.core_shapes[v]))
    return replace(network, structure=structure, cores=tuple(cores))


def _runs(fine: Tensorization, digits: Sequence[int]) -> list[int]:
    """The size of each run of neighbouring digits of one axis."""
    runs = groupby(enumerate(digits), lambda pair: (pair[1] - pair[0], fine.axes[pair[1]]))
    return [prod(fine.digits[digit] for _, digit in run) for _, run in runs]
