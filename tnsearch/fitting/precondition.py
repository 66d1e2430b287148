"""A change of basis on each mode, which keeps exact structure but moves the local minima."""

import numpy as np

from tnsearch.backend.device import norm
from tnsearch.fitting import tuning
from tnsearch.fitting.gauge import along
from tnsearch.fitting.svd import gram
from tnsearch.network import Array


def precondition(data: Array, rng: np.random.Generator) -> tuple[Array, dict[int, Array]]:
    """Whiten the tensor `data` along its short modes, and stretch them at random by `rng`.

    Returns:
        The new tensor, of norm 1, and for each such mode the (size, size) matrix that takes it
        back, up to scale.
    """
    back = {m: np.eye(n) for m, n in enumerate(data.shape) if n <= tuning.PRECONDITION_MAX_MODE}
    for stretch in tuning.PRECONDITION_STRETCHES:
        for mode, matrix in back.items():
            energies, basis = np.linalg.eigh(gram(data, [mode]))
            scales = np.sqrt(energies / energies[-1] + tuning.PRECONDITION_RIDGE)
            scales *= rng.lognormal(0, stretch, len(basis))
            data = along(data, mode, basis.conj().T / scales[:, None])
            back[mode] = matrix @ (basis * scales)
    return data / norm(data), back
