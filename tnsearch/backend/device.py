"""Where the heavy products run: in NumPy, or through the array API in PyTorch.

Solvers use operators, the namespace `xp`, and the few functions here. Networks stay in NumPy.
"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from importlib import import_module
from math import sqrt
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from tnsearch.backend.setting import SharedSetting
from tnsearch.errors import InputError

Array = NDArray[Any]
"""A NumPy array or, inside a solver, a tensor on its device."""
DEVICES = ("cpu", "cuda", "torch")
"""NumPy; PyTorch on a GPU; PyTorch on the CPU."""
_HOST_BLOCK, _DEVICE_BLOCK = 1 << 15, 1 << 24
"""Entries that `norm` sums at once, in NumPy and in PyTorch. More saves calls, and loses digits."""


@dataclass(frozen=True)
class Device:
    """Where arrays live.

    Attributes:
        name: One of `DEVICES`.
    """

    name: str = "cpu"

    @property
    def xp(self) -> Any:
        """Its array API namespace."""
        return np if self.name == "cpu" else import_module("array_api_compat.torch")

    def put(self, array: Array) -> Array:
        """A NumPy `array` on this device. The two may share memory."""
        if self.name == "cpu":
            return array
        place = "cuda" if self.name == "cuda" else "cpu"
        shareable = array.flags.writeable and min(array.strides, default=0) >= 0
        moved: Array = self.xp.asarray(array if shareable else array.copy(), device=place)
        return moved

    def gpus(self) -> int:
        """How many GPUs it can use.

        Raises:
            InputError: The device is not there.
        """
        try:
            xp = self.xp
        except ImportError as error:
            raise InputError(
                f"device {self.name!r} needs PyTorch ({error}): install tnsearch[torch]"
            ) from error
        if self.name != "cuda":
            return 0
        if not xp.cuda.is_available():
            why = "finds no GPU" if xp.version.cuda else "is a build without CUDA"
            raise InputError(f"device 'cuda' is not available: PyTorch here {why}")
        return int(xp.cuda.device_count())

    @contextmanager
    def active(self) -> Iterator[None]:
        """The context for work on this device, in which PyTorch behaves as NumPy does.

        Products keep their operands' precision, whatever the caller has set for autocast or TF32,
        and a full device raises `MemoryError`.
        """
        if self == CPU:
            yield
            return
        place, torch = "cuda" if self.gpus() else "cpu", import_module("torch")
        try:
            with _full_precision, torch.autocast(place, enabled=False):
                yield
        except torch.cuda.OutOfMemoryError as error:
            raise MemoryError("the GPU is full; use device 'cpu', or fewer workers") from error


CPU = Device()


@SharedSetting
def _full_precision(undo: ExitStack) -> None:
    """Forbid TF32 and bfloat16 in PyTorch's single-precision products."""
    torch = import_module("torch")
    for backend in (torch.backends.cuda, torch.backends.mkldnn):
        with suppress(AttributeError):  # before PyTorch 2.9, backends have no setting of their own
            undo.callback(setattr, backend.matmul, "fp32_precision", backend.matmul.fp32_precision)
    with suppress(RuntimeError):  # the common setting cannot be read once a backend's differs
        undo.callback(torch.set_float32_matmul_precision, torch.get_float32_matmul_precision())
    torch.set_float32_matmul_precision("highest")


def device_of(array: Any) -> Device:
    """The device that holds `array`."""
    if isinstance(array, np.ndarray | np.generic):
        return CPU
    return Device("cuda" if array.is_cuda else "torch")


def host(array: Any) -> Array:
    """`array`, of any device, in NumPy."""
    return np.asarray(array if device_of(array) == CPU else array.numpy(force=True))


def dtype_of(array: Any) -> np.dtype[Any]:
    """The NumPy type of `array`, of any device."""
    return np.dtype(str(array.dtype).removeprefix("torch."))


def single(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """The single-precision type that is real or complex as `dtype` is."""
    return np.dtype(np.complex64 if dtype.kind == "c" else np.float32)


def as_type(array: Array, dtype: DTypeLike) -> Array:
    """`array` in the NumPy type `dtype`, on its own device. It is copied only if need be."""
    xp = device_of(array).xp
    converted: Array = xp.astype(array, getattr(xp, np.dtype(dtype).name), copy=False)
    return converted


def permuter(device: Device) -> Callable[[Array, tuple[int, ...]], Array]:
    """`permute_dims` for `device`, without the wrapper that takes NumPy longer than the call."""
    return np.ndarray.transpose if device == CPU else device.xp.permute_dims


def adjoint(matrix: Array) -> Array:
    """The conjugate transpose of `matrix`. A real one is not copied."""
    return (matrix.conj() if dtype_of(matrix).kind == "c" else matrix).T


def norm(array: Array) -> float:
    """The Frobenius norm of `array`, summed in blocks so that single precision keeps its digits."""
    flat, on_host = array.reshape(-1), device_of(array) == CPU
    step = _HOST_BLOCK if on_host else _DEVICE_BLOCK
    blocks = (flat[i : i + step] for i in range(0, len(flat), step))
    if not on_host:
        return sqrt(sum(float((abs(block) ** 2).sum()) for block in blocks))
    return float(np.sqrt(sum(float(np.vdot(block, block).real) for block in blocks)))
