"""Random submatrices of a tensor's unfoldings, whose spectra estimate the whole ones."""

from math import prod

import numpy as np

from tnsearch.fitting import tuning
from tnsearch.network import Array


def in_one_block(array: Array) -> bool:
    """Whether the entries of `array` are contiguous, in some order of its axes."""
    return array.transpose(np.argsort(array.strides)[::-1]).flags.c_contiguous


def submatrix(tensor: Array, modes: list[int]) -> Array:
    """Distinct rows and columns of the unfolding of `tensor` with `modes` as rows.

    The modes seed the draw, so it is repeatable. The tensor must be `in_one_block`.
    """
    rng = np.random.default_rng(modes)

    def offsets(axes: list[int], most: int) -> Array:
        shape = [tensor.shape[axis] for axis in axes]
        chosen = np.sort(rng.choice(prod(shape), min(most, prod(shape)), replace=False))
        steps = np.array([tensor.strides[axis] // tensor.itemsize for axis in axes], np.intp)
        return np.asarray(steps @ np.unravel_index(chosen, shape) if axes else chosen)

    few_cuts = tensor.ndim <= tuning.LOW_ORDER
    rows = offsets(modes, tuning.LOW_ORDER_SAMPLE_ROWS if few_cuts else tuning.SAMPLE_ROWS)
    others = [axis for axis in range(tensor.ndim) if axis not in modes]
    columns = offsets(
        others, max(tuning.SAMPLE_ASPECT * len(rows), tuning.SAMPLE_ENTRIES // len(rows))
    )
    return tensor.ravel("K").take(rows[:, None] + columns)
