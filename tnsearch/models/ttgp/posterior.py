"""What a TT-GP has learnt, and the file that holds it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from sys import float_info
from typing import Annotated, Any

import numpy as np
from msgspec import Meta, Struct, convert

from tnsearch.io.archive import open_archive, save_archive
from tnsearch.io.disk import PathLike
from tnsearch.models.ttgp.compress import Compression
from tnsearch.models.ttgp.covariance import kronecker_variance, subset_variance
from tnsearch.models.ttgp.kernel import Grid, Kernel
from tnsearch.models.ttgp.rows import evaluate
from tnsearch.network import Array, Network

KIND, VERSION = "TT-GP", 1

_Finite = Annotated[float, Meta(ge=-float_info.max, le=float_info.max)]
_Positive = Annotated[float, Meta(gt=0, le=float_info.max)]


@dataclass(frozen=True, eq=False)
class Posterior:
    """A Gaussian over the whitened coefficients of (y - offset) / scale.

    Attributes:
        kernel: The prior.
        mean: The variational mean, with column d as mode d.
        factors: The Kronecker factors of the covariance, or none if `seen` gives it.
        seen: The rows on which the covariance is conditioned.
        names: The columns', if x was a data frame.
        compression: How the mean was chosen, if `compress` chose it. It is not saved.
    """

    kernel: Kernel
    offset: float
    scale: float
    mean: Network
    factors: Sequence[Array]
    seen: Array
    names: tuple[str, ...] | None = None
    compression: Compression | None = None

    def predict(self, x: Array) -> Array:
        """The mean at each row."""
        return self.offset + self.scale * evaluate(self.mean, self.kernel.features(x))

    def std(self, x: Array) -> Array:
        """The function's standard deviation at each row, without the noise."""
        kernel, features = self.kernel, self.kernel.features(x)
        if self.factors:
            share = kronecker_variance(self.factors, features)
        else:
            share = subset_variance(kernel.features(self.seen), features, kernel.ridge)
        return np.asarray(self.scale * np.sqrt(kernel.signal * share + kernel.beyond(x)))


class _Stored(Struct):
    options: dict[str, Any]
    columns: tuple[list[_Finite], list[_Finite], list[_Positive]]  # low, high, length scale
    scalars: tuple[_Positive, _Positive, _Positive, _Finite]  # signal, noise, scale, offset
    factors: list[list[list[_Finite]]]
    seen: list[list[_Finite]]
    names: tuple[str, ...] | None = None


def save_posterior(path: PathLike, state: Posterior, options: Mapping[str, Any]) -> None:
    """Write `state` and the model's `options` to a file."""
    kernel = state.kernel
    meta = {
        "options": options,
        "columns": [kernel.grid.low, kernel.grid.high, kernel.lengths],
        "scalars": [kernel.signal, kernel.noise, state.scale, state.offset],
        "factors": state.factors,
        "seen": state.seen,
        "names": state.names,
    }
    save_archive(path, KIND, VERSION, meta, [state.mean])


def load_posterior(path: PathLike, options: Sequence[str]) -> tuple[Posterior, dict[str, Any]]:
    """Read the state and the named options. Raises `InputError` unless the parts fit together."""
    with open_archive(path, KIND, VERSION) as (meta, (mean,)):
        stored, shape = convert(meta, _Stored), mean.structure.shape
        low, high, lengths = np.reshape(stored.columns, (3, len(shape)))
        signal, noise, scale, offset = stored.scalars
        seen = np.reshape(stored.seen, (-1, len(shape)))
        sizes = () if len(seen) else shape
        factors = [np.reshape(f, (n, n)) for f, n in zip(stored.factors, sizes, strict=True)]
        if (high <= low).any() or min(shape) < 2:
            raise ValueError("its grid is impossible")
        kernel = Kernel(Grid(low, high, shape), lengths, signal, noise)
        state = Posterior(kernel, offset, scale, mean, factors, seen, stored.names)
        return state, {name: stored.options[name] for name in options}
