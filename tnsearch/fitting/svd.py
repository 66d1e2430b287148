"""Unfoldings, their Gram matrices, and the truncated SVD of a matrix."""

from collections.abc import Callable
from functools import cache
from math import prod
from typing import Any

import numpy as np

from tnsearch.backend.device import CPU, Device, adjoint, as_type, device_of, host, permuter
from tnsearch.backend.slabs import slabs
from tnsearch.fitting import tuning
from tnsearch.network import Array, Structure

GRAM_FLOOR = 1e-6
"""Singular values down to this share of the norm can be read from a Gram matrix."""
GRAM_ROUNDING = 1e-13
"""A bound on the rounding in a Gram matrix's eigenvalues, as a share of its trace."""
EIGH_FLOPS = 10
"""Multiply-adds for the eigenvalues of a symmetric matrix, over the cube of its side."""


@cache
def lapack(name: str, dtype: np.dtype[Any]) -> Any:
    """The bare LAPACK routine `name` for `dtype`. On small matrices, SciPy's checks cost more."""
    from scipy.linalg import get_lapack_funcs  # opening a result need not wait for SciPy

    return get_lapack_funcs(name, dtype=dtype)


def shifted_solver(
    device: Device, dtype: np.dtype[Any]
) -> Callable[[Array, Array, Any], Array | None]:
    """A Cholesky solver for `dtype` on `device`, since the array API has none.

    Returns:
        A function of `rows` (m, n), `matrix` (n, n) and `shift`, a number or (n,). It gives
        rows @ inv(matrix + diag(shift)), or None unless that matrix is positive definite.
    """
    posv, xp = lapack("posv", dtype), device.xp

    def in_numpy(rows: Array, matrix: Array, shift: Any) -> Array | None:
        damped = matrix.copy()
        damped.reshape(-1)[:: len(matrix) + 1] += shift
        _, solution, failed = posv(damped.T, rows.T, lower=True, overwrite_a=True)
        return None if failed else solution.T

    def in_torch(rows: Array, matrix: Array, shift: Any) -> Array | None:
        damped = matrix + xp.diag(shift * xp.ones_like(matrix[0]))
        factor, failed = xp.linalg.cholesky_ex(damped.T)
        return None if failed else xp.cholesky_solve(rows.T, factor).T

    return in_numpy if device == CPU else in_torch


def unfold(tensor: Array, axes: list[int]) -> Array:
    """`tensor` as the matrix whose rows run over `axes`, and whose columns over the others."""
    others = [axis for axis in range(tensor.ndim) if axis not in axes]
    moved = permuter(device_of(tensor))(tensor, (*axes, *others))
    return moved.reshape(prod([tensor.shape[a] for a in axes]), -1)


def gram(tensor: Array, axes: list[int], dtype: np.dtype[Any] | None = None) -> Array:
    """U @ U^H in NumPy, for U = `unfold(tensor, axes)`.

    Slabs are multiplied in `dtype`, by default the tensor's, and added in double precision.
    """
    total: Any = 0
    for key in slabs(tensor.shape, [a for a in range(tensor.ndim) if a not in axes]):
        rows = unfold(tensor[key] if dtype is None else as_type(tensor[key], dtype), axes)
        total = total + in_double(host(rows @ adjoint(rows)))
    return np.asarray(total)


def in_double(array: Array) -> Array:
    """`array` in double precision, copied only if it is not."""
    return array.astype(np.promote_types(array.dtype, np.float64), copy=False)


def cheap_gram(tensor: Array, modes: list[int]) -> Array | None:
    """`gram(tensor, modes)`, or None if it and its eigenvalues would take too long."""
    rows = prod([tensor.shape[mode] for mode in modes])
    flops = rows * (tensor.size + EIGH_FLOPS * rows**2)
    return gram(tensor, modes) if flops <= tuning.GRAM_MAX_FLOPS else None


def tails(energies: Array) -> Array:
    """From n squared singular values, `energies`, largest first: the squared error at rank 0..n."""
    left = np.zeros(len(energies) + 1)
    left[-2::-1] = energies[::-1].cumsum()
    return left


def left_svd(matrix: Array) -> tuple[Array, Array]:
    """The left singular vectors and the singular values of a `matrix` that is not tall."""
    basis, values, _ = np.linalg.svd(np.transpose(np.linalg.qr(matrix.T, mode="r")))
    return basis, values


def split(matrix: Array, rank: int, tol: float = 0.0) -> tuple[Array, Array]:
    """The best approximation of `matrix`, (m, n), with at most this `rank`.

    The rank is lowered further while the absolute error stays within `tol`.

    Returns:
        Its factors: (m, r) with orthonormal columns, and (r, n).
    """
    rows, columns = matrix.shape
    if rows > columns:
        basis, square = np.linalg.qr(matrix)
        left, right = split(square, rank, tol)
        return basis @ left, right
    if tol > GRAM_FLOOR:
        energies, basis = np.linalg.eigh(matrix @ matrix.conj().T)
        energies, basis = energies[::-1], basis[:, ::-1]
    else:
        basis, values = left_svd(matrix)
        energies = values**2
    rank = max(1, min(rank, int(np.count_nonzero(tails(energies) > tol**2))))
    left = np.ascontiguousarray(basis[:, :rank])
    return left, left.conj().T @ matrix


def arrange(array: Array, labels: list[int], structure: Structure, core: int) -> Array:
    """`array`, whose axes have `labels`, as a `core` of `structure`. Axes of size 1 may differ."""
    wanted = [labels.index(name) for name in structure.labels[core] if name in labels]
    spare = [axis for axis in range(array.ndim) if axis not in wanted]
    return np.array(array.transpose(wanted + spare), order="C").reshape(structure.core_shapes[core])
