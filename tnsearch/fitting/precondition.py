"""A change of basis on each mode, which keeps exact structure but moves the local minima."""

from dataclasses import replace

import numpy as np

from tnsearch.backend.device import norm
from tnsearch.fitting.gauge import along
from tnsearch.fitting.svd import gram
from tnsearch.fitting.targets.dense import DenseTarget
from tnsearch.network import Array

MAX_SIZE = 64


def precondition(
    target: DenseTarget, rng: np.random.Generator
) -> tuple[DenseTarget, dict[int, Array]]:
    """The target whitened along its short modes and randomly stretched.

    Also returns the matrix that takes each such mode back, up to scale.
    """
    data = target.data
    back = {mode: np.eye(size) for mode, size in enumerate(data.shape) if size <= MAX_SIZE}
    for stretch in (0.0, 0.0, 0.2):
        for mode, matrix in back.items():
            energies, basis = np.linalg.eigh(gram(data, [mode]))
            scales = np.sqrt(energies / energies[-1] + 1e-3) * rng.lognormal(0, stretch, len(basis))
            data = along(data, mode, basis.conj().T / scales[:, None])
            back[mode] = matrix @ (basis * scales)
    return replace(target, data=data / norm(data)), back
