"""What a network is fitted to: a dense tensor, some of its entries, or another network."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from typing import Any, Protocol

import numpy as np

from tnsearch.backend.device import CPU, Device
from tnsearch.fitting.inherit import random_network
from tnsearch.network import Array, Network, Structure

Check = Callable[[], None]
"""Called between steps of a fit. It raises to abandon the fit."""


class Sweeper(Protocol):
    """Alternating least squares for one structure.

    Attributes:
        work: Nominal seconds for one sweep, known before any array is touched.
        peak: Entries of the largest intermediate.
        floor: The squared error below which the one that `sweep` returns is only rounding.
    """

    work: float
    peak: int
    floor: float

    def start(self, network: Network) -> None: ...

    def sweep(self, relax: float = 1.0, ridge: float = 0.0) -> float:
        """Update every core once, and return the squared error.

        Args:
            relax: Each core moves this many times the way to its optimum. The error cannot rise
                for values up to 2, and values near 2 cross flat valleys several times faster.
            ridge: Shrinks the cores, relative to the mean diagonal of each Gram matrix.
        """

    def network(self) -> Network: ...


@dataclass(frozen=True, eq=False)
class Target(ABC):
    """A tensor, scaled so that what is known of it has norm 1, or is zero.

    Its networks are NumPy arrays in double precision, wherever their sweeps run.
    """

    device: Device = field(default=CPU, kw_only=True)

    @property
    @abstractmethod
    def shape(self) -> tuple[int, ...]: ...

    @property
    @abstractmethod
    def dtype(self) -> np.dtype[Any]: ...

    @property
    @abstractmethod
    def size(self) -> int:
        """The entries of a dense tensor that is about as costly to fit."""

    @property
    def incomplete(self) -> bool:
        """Whether entries are missing, so that every fit needs a ridge and no bound holds."""
        return False

    @property
    def provable(self) -> bool:
        """Whether the spectra of all entries would bound the error."""
        return not self.incomplete

    @property
    def large(self) -> bool:
        """Whether the tensor is dense, and so large that each pass over it counts."""
        return False

    @property
    def sampled(self) -> bool:
        """Whether the spectra come from submatrices in place of `gram`, and so prove nothing."""
        return False

    @property
    def least_error(self) -> float:
        """The part of every network's error that compressing the target has caused."""
        return 0.0

    @abstractmethod
    def sweeper(self, structure: Structure, coarse: bool) -> Sweeper:
        """`coarse` allows single precision."""

    @abstractmethod
    def error(self, network: Network) -> float:
        """The relative error by which a network is judged."""

    @abstractmethod
    def gram(self, modes: list[int]) -> Array | None:
        """The Gram matrix of the unfolding with these modes as rows, unless it is too costly."""

    def compressed(self, tol: float) -> "Target":
        """A smaller target on which a network's error is the same, at a loss of up to `tol`."""
        return self

    def bare(self) -> "Target":
        """A copy without its caches, to send to a worker."""
        return replace(self)

    @property
    def nbytes(self) -> int:
        """The bytes of its arrays, at least."""
        return sum(getattr(getattr(self, f.name), "nbytes", 0) for f in fields(self))

    def random_start(self, structure: Structure, rng: np.random.Generator) -> Network:
        return random_network(structure, self.dtype, rng)

    def caps(self, structure: Structure) -> Structure:
        """The structure, with ranks no higher than this target can make use of."""
        return structure.usable()


def cast(network: Network, dtype: np.dtype[Any]) -> Network:
    cores = tuple(core.astype(dtype, copy=False) for core in network.cores)
    return Network(network.structure, cores)
