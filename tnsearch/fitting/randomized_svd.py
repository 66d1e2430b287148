"""Truncated SVDs of a large tensor's unfoldings, on its device and without a copy of it."""

from math import prod
from typing import Any, NamedTuple

import numpy as np

from tnsearch.backend.device import adjoint, as_type, device_of, dtype_of, host, norm, single
from tnsearch.backend.slabs import LARGE, length, slabs
from tnsearch.fitting.svd import gram, in_double, split, tails, unfold
from tnsearch.fitting.targets.base import Check
from tnsearch.network import Array

SHORT = 1024
"""An unfolding with more rows than this is first narrowed down by random projections."""
EXHAUSTIVE = 4096
"""If that finds no low rank, a matrix with a side up to this is decomposed in full."""
COARSE = 5e-6
"""A cut that may discard this share of the squared norm is made in single precision."""
RESOLVED = 1e-14
"""The share of the squared norm that a Gram matrix in double precision resolves."""


class Allowance(NamedTuple):
    """Squared errors, in the units of the tensor.

    Attributes:
        share: What one cut may discard.
        room: What it may discard if that is only noise, which no network could capture.
        dtype: The type to compute in.
    """

    share: float
    room: float
    dtype: np.dtype[Any]


class StreamedCutter:
    """Cuts a tensor of norm `scale` several times, at a relative error of about `tol` in all.

    Noise may take the error up to `limit`. A cut that would save little is not made.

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
        room = max(self._limit**2 - self.lost, 0.0)
        unspent = max(self._tol**2 - self.lost, self._tol**2 * self._left / self._cuts)
        share = max(min(unspent, room) / self._left, 1e-2 * self._tol**2 / self._cuts)
        self._left -= 1
        dtype = np.promote_types(dtype_of(data), np.float64)
        dtype = single(dtype) if share > COARSE else dtype
        allowed = Allowance(share * self._energy, room * self._energy, dtype)
        basis, lost = leading(data, axes, cap, allowed, self._check)
        rows, rank = basis.shape
        if rank > max(1, 0.75 * rows) and rows <= min(cap, SHORT) and prod(data.shape) >= LARGE:
            return None
        self.lost += lost / (self._energy or 1.0) + 10 * float(np.finfo(dtype).eps)
        return basis, project(data, axes, basis, dtype)


def kept(energies: Array, rest: float, shape: tuple[int, int], allowed: Allowance) -> int | None:
    """The rank to keep of a matrix, or None if its leading `energies` are too few to tell.

    `rest` is the sum of the others. A tail is noise if its largest value stands no higher above
    its mean than the edge of the Marchenko-Pastur law, with some slack.
    """
    side, left = min(shape), tails(energies) + rest
    beyond = side - np.arange(len(energies))
    edge = 1.5 * (1 + (side / max(shape)) ** 0.5) ** 2
    flat = (energies * beyond <= edge * left[:-1]) & (beyond >= max(8, side / 8))
    enough = left <= allowed.share
    if flat.any():  # noise goes whole or not at all
        enough[flat.argmax()] |= left[flat.argmax()] <= 0.98 * allowed.room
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


def leading(
    tensor: Array, axes: list[int], cap: int, allowed: Allowance, check: Check
) -> tuple[Array, float]:
    """An orthonormal basis for the columns of an unfolding, and the squared error that it leaves.

    That is more than allowed if `cap` binds, or if a vast matrix shows no sign of a low rank.
    """
    rows = prod(tensor.shape[a] for a in axes)
    shape = rows, prod(tensor.shape) // rows
    if rows > SHORT:
        matrix = unfold(as_type(tensor, allowed.dtype), axes)
        return _sampled(matrix, cap, allowed, check)
    energies, basis = np.linalg.eigh(gram(tensor, axes, allowed.dtype))
    if 0 < allowed.share < RESOLVED * energies.sum():
        matrix = in_double(host(unfold(tensor, axes)))
        return split(matrix, cap, allowed.share**0.5)[0], allowed.share
    energies = energies[: -min(shape) - 1 : -1].clip(0)
    rank = min(cap, kept(energies, 0.0, shape, allowed) or len(energies))
    return np.ascontiguousarray(basis[:, : -rank - 1 : -1]), float(tails(energies)[rank])


def _sampled(matrix: Array, cap: int, allowed: Allowance, check: Check) -> tuple[Array, float]:
    """`leading` by a randomized range finder with a growing rank (Halko et al., 2011)."""
    device, shape, dtype = device_of(matrix), (matrix.shape[0], matrix.shape[1]), dtype_of(matrix)
    xp, side, total = device.xp, min(shape), length(matrix) ** 2
    rng = np.random.default_rng(0)
    basis, image, count = matrix[:, :0], matrix[:0], min(side, 64)  # matrix ≈ basis @ image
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
        energies, turn = np.linalg.eigh(gram(image, [0], dtype))
        energies, turn = energies[::-1].clip(0), turn[:, ::-1]
        rest = max(0.0, min(total - energies.sum(), each * (side - found)))
        if rest < 1e-12 * total:  # the difference has lost its digits
            rest = each * (side - found)
        rank = kept(energies, rest, shape, allowed)
        hopeless = found + (rest - max(allowed.room, allowed.share)) / (each or 1.0) > side / 3
        sure = rank is not None and rank <= 0.9 * found  # the last few values are underestimated
        if sure or found >= min(side, cap + 16) or (hopeless and side > EXHAUSTIVE):
            break
        count = side - found if hopeless else min(side - found, max(64, found // 2))
    if 0 < allowed.share < RESOLVED * total:
        turn, lost = split(host(image), cap, allowed.share**0.5)[0], allowed.share
    else:
        rank = min(cap, rank or found)
        turn, lost = turn[:, :rank], float(tails(energies)[rank])
    return host(basis @ device.put(np.ascontiguousarray(turn, dtype))), lost + rest


def _orthonormal(columns: Array, basis: Array) -> Array:
    """Orthonormal columns that, with `basis`, span these. The second round undoes rounding."""
    for _ in range(2 if basis.shape[1] else 1):
        columns = device_of(columns).xp.linalg.qr(columns - basis @ (adjoint(basis) @ columns))[0]
    return columns
