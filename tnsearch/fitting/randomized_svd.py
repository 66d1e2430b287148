"""Truncated SVDs of a large tensor's unfoldings, on its device and without a copy of it."""

from math import prod
from typing import Any, NamedTuple

import numpy as np

from tnsearch.backend.device import adjoint, as_type, device_of, dtype_of, host, norm, single
from tnsearch.backend.slabs import LARGE, length, slabs
from tnsearch.fitting import tuning
from tnsearch.fitting.svd import gram, in_double, split, tails, unfold
from tnsearch.fitting.targets.base import Check
from tnsearch.network import Array

RESOLVED = 1e-14
"""The share of the squared norm that a Gram matrix in double precision resolves."""
_CANCELLED = 1e-12
"""A difference of squared norms below this share of them has too few correct digits."""
_CUT_ROUNDING = 10
"""Epsilons that rounding may add to the squared error of a cut."""


class _Allowance(NamedTuple):
    """Squared errors, in the units of the tensor.

    Attributes:
        share: What one cut may discard.
        noise: What it may discard if that is only noise, which no network could capture.
        dtype: The type to compute in.
    """

    share: float
    noise: float
    dtype: np.dtype[Any]


class StreamedCutter:
    """A `Cutter` for the successive cuts of one large tensor. It skips those that save little.

    Args:
        scale: The tensor's norm.
        tol: The relative error of all cuts together, roughly.
        limit: The error up to which noise may be discarded too.
        cuts: How many cuts there will be.
        check: Called between passes over the tensor.

    Attributes:
        lost: The squared relative error so far.
    """

    def __init__(self, scale: float, tol: float, limit: float, cuts: int, check: Check) -> None:
        self._energy, self._tol, self._limit = scale**2, tol, max(tol, limit)
        self._cuts = self._left = cuts
        self._check = check
        self.lost = 0.0

    def __call__(self, data: Array, axes: list[int], cap: int) -> tuple[Array, Array] | None:
        """A basis for the columns of an unfolding, and the coefficients: (rank, *other axes)."""
        noise = max(self._limit**2 - self.lost, 0.0)
        unspent = max(self._tol**2 - self.lost, self._tol**2 * self._left / self._cuts)
        least = tuning.MIN_CUT_SHARE * self._tol**2 / self._cuts
        share = max(min(unspent, noise) / self._left, least)
        self._left -= 1
        dtype = np.promote_types(dtype_of(data), np.float64)
        dtype = single(dtype) if share > tuning.SINGLE_PRECISION_CUT else dtype
        allowed = _Allowance(share * self._energy, noise * self._energy, dtype)
        basis, lost = _leading_basis(data, axes, cap, allowed, self._check)
        rows, rank = basis.shape
        saves_little = rank > max(1, tuning.USEFUL_CUT_RATIO * rows)
        if saves_little and rows <= min(cap, tuning.GRAM_MAX_ROWS) and prod(data.shape) >= LARGE:
            return None
        self.lost += lost / (self._energy or 1.0) + _CUT_ROUNDING * float(np.finfo(dtype).eps)
        return basis, project(data, axes, basis, dtype)


def _rank_to_keep(
    energies: Array, rest: float, shape: tuple[int, int], allowed: _Allowance
) -> int | None:
    """The rank to keep of a matrix, or None if its leading `energies` are too few to tell.

    `rest` is the sum of the others. A tail is noise if its largest value stands no higher above
    its mean than the edge of the Marchenko-Pastur law, with some slack.
    """
    side, left = min(shape), tails(energies) + rest
    beyond = side - np.arange(len(energies))
    edge = tuning.NOISE_EDGE_SLACK * (1 + (side / max(shape)) ** 0.5) ** 2
    fewest = max(tuning.NOISE_MIN_VALUES, side * tuning.NOISE_MIN_SHARE)
    flat = (energies * beyond <= edge * left[:-1]) & (beyond >= fewest)
    enough = left <= allowed.share
    if flat.any():  # noise is discarded entirely or not at all
        enough[flat.argmax()] |= left[flat.argmax()] <= tuning.NOISE_MARGIN * allowed.noise
    return max(1, int(enough.argmax())) if enough.any() else None


def project(tensor: Array, axes: list[int], basis: Array, dtype: np.dtype[Any]) -> Array:
    """The coefficients of an unfolding's columns in a basis: (rank, *the other axes)."""
    device, others = device_of(tensor), [a for a in range(tensor.ndim) if a not in axes]
    rows = device.put(np.ascontiguousarray(adjoint(basis), dtype))
    shape = (len(rows), *[tensor.shape[a] for a in others])
    out: Array = device.xp.empty(shape, dtype=rows.dtype, device=rows.device)
    for key in slabs(tensor.shape, others):
        part = out[(slice(None), *[key[a] for a in others])]
        part[...] = (rows @ unfold(as_type(tensor[key], dtype), axes)).reshape(part.shape)
    return out


def _leading_basis(
    tensor: Array, axes: list[int], cap: int, allowed: _Allowance, check: Check
) -> tuple[Array, float]:
    """An orthonormal basis for the columns of an unfolding, and the squared error that it leaves.

    That is more than allowed if `cap` binds, or if a huge matrix shows no sign of a low rank.
    """
    rows = prod(tensor.shape[a] for a in axes)
    shape = rows, prod(tensor.shape) // rows
    if rows > tuning.GRAM_MAX_ROWS:
        matrix = unfold(as_type(tensor, allowed.dtype), axes)
        return _sketched_basis(matrix, cap, allowed, check)
    energies, basis = np.linalg.eigh(gram(tensor, axes, allowed.dtype))
    if 0 < allowed.share < RESOLVED * energies.sum():
        matrix = in_double(host(unfold(tensor, axes)))
        return split(matrix, cap, allowed.share**0.5)[0], allowed.share
    energies = energies[: -min(shape) - 1 : -1].clip(0)
    rank = min(cap, _rank_to_keep(energies, 0.0, shape, allowed) or len(energies))
    return np.ascontiguousarray(basis[:, : -rank - 1 : -1]), float(tails(energies)[rank])


def _sketched_basis(
    matrix: Array, cap: int, allowed: _Allowance, check: Check
) -> tuple[Array, float]:
    """`_leading_basis` by a randomized range finder with a growing rank (Halko et al., 2011)."""
    device, shape, dtype = device_of(matrix), (matrix.shape[0], matrix.shape[1]), dtype_of(matrix)
    xp, side, total = device.xp, min(shape), length(matrix) ** 2
    rng = np.random.default_rng(0)
    basis, image = matrix[:, :0], matrix[:0]  # matrix ≈ basis @ image
    count = min(side, tuning.SKETCH_BLOCK)
    while True:
        check()
        probe = device.put(rng.standard_normal((shape[1], count), np.float32).astype(dtype))
        new = matrix @ probe - basis @ (image @ probe)
        if len(image) + count < side:  # one power iteration, on what the basis leaves
            probe = adjoint(adjoint(_orthonormal(new, basis)) @ matrix)
            new = matrix @ probe - basis @ (image @ probe)
        new = _orthonormal(new, basis)
        latest = adjoint(new) @ matrix
        basis, image = xp.concat([basis, new], axis=1), xp.concat([image, latest])
        found, each = len(image), norm(latest) ** 2 / count
        energies, rotation = np.linalg.eigh(gram(image, [0], dtype))
        energies, rotation = energies[::-1].clip(0), rotation[:, ::-1]
        rest = max(0.0, min(total - energies.sum(), each * (side - found)))
        if rest < _CANCELLED * total:
            rest = each * (side - found)
        rank = _rank_to_keep(energies, rest, shape, allowed)
        forecast = found + (rest - max(allowed.noise, allowed.share)) / (each or 1.0)
        high_rank = forecast > side / tuning.SKETCH_FULL_RANK_DIVISOR
        converged = rank is not None and rank <= tuning.SKETCH_TRUSTED * found
        complete = found >= min(side, cap + tuning.SKETCH_OVERSAMPLING)
        if converged or complete or (high_rank and side > tuning.FULL_SVD_MAX_SIDE):
            break
        more = max(tuning.SKETCH_BLOCK, int(found * tuning.SKETCH_GROWTH))
        count = side - found if high_rank else min(side - found, more)
    if 0 < allowed.share < RESOLVED * total:
        rotation, lost = split(host(image), cap, allowed.share**0.5)[0], allowed.share
    else:
        rank = min(cap, rank or found)
        rotation, lost = rotation[:, :rank], float(tails(energies)[rank])
    return host(basis @ device.put(np.ascontiguousarray(rotation, dtype))), lost + rest


def _orthonormal(columns: Array, basis: Array) -> Array:
    """Orthonormal columns that, with `basis`, span these. The second round undoes rounding."""
    for _ in range(2 if basis.shape[1] else 1):
        columns = device_of(columns).xp.linalg.qr(columns - basis @ (adjoint(basis) @ columns))[0]
    return columns
