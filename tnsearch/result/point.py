"""One network of the front, seen as an approximation of the caller's array."""

from dataclasses import dataclass
from typing import Any

from numpy.typing import ArrayLike

from tnsearch.data.indexing import at_indices, at_slices
from tnsearch.data.reconstruction import dense, widened
from tnsearch.network import Approximation, Array
from tnsearch.network.structure import tensorization_of


@dataclass(frozen=True, eq=False, repr=False)
class Point(Approximation):
    """A network of the front, as an approximation of the caller's array.

    Attributes:
        network: The structure and the cores.
        error: norm(x - x̂) / norm(x), over the observed entries.
        held_out_error: The same on entries that its fit had not seen, if the search held any out.
    """

    held_out_error: float | None = None

    @property
    def rse(self) -> float:
        """The square of `error`."""
        return self.error**2

    @property
    def shape(self) -> tuple[int, ...]:
        """The caller's shape."""
        return tensorization_of(self.structure).shape

    @property
    def nbytes(self) -> int:
        """The size of the cores in bytes."""
        return sum(core.nbytes for core in self.network.cores)

    def reconstruct(self) -> Array:
        """Return the dense array. See `Result.reconstruct`."""
        return dense(widened(self.network))

    def entries(self, indices: ArrayLike) -> Array:
        """Return the values at `indices`, (..., axes). See `Result.entries`."""
        return at_indices(widened(self.network), indices)

    def __getitem__(self, key: Any) -> Any:
        """`reconstruct()[key]` for integers, slices and `...`, without building the whole."""
        return at_slices(widened(self.network), key)

    def __repr__(self) -> str:
        held = "" if self.held_out_error is None else f", held_out_error={self.held_out_error:.4g}"
        return f"Point(params={self.params}, error={self.error:.4g}{held})"
