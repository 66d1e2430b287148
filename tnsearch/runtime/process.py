"""Settings of a process that runs fits: its BLAS threads and its allocator."""

from contextlib import AbstractContextManager, ExitStack
from functools import cache
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from tnsearch.backend.setting import SharedSetting
from tnsearch.fitting.svd import lapack


@cache
def _blas() -> Any:
    lapack("posv", np.dtype(float))  # SciPy has its own BLAS, which must be loaded to be limited
    return ThreadpoolController()


@SharedSetting
def _single_pools(undo: ExitStack) -> None:
    """Limit the BLAS thread pools that the whole process shares."""
    limit = _blas().select(threading_layer="pthreads").limit(limits=1, user_api="blas")

    @undo.callback
    def restore() -> None:
        # threadpoolctl reserves a pool for the thread that changes it, until a context ends there.
        with _blas().select(user_api=[]).limit():
            limit.restore_original_limits()


def one_blas_thread() -> AbstractContextManager[object]:
    """Limit BLAS to one thread, from now until the context ends. Threads change its rounding."""
    with ExitStack() as limits:
        limits.enter_context(_single_pools)
        limits.enter_context(_blas().limit(limits=1, user_api="blas"))  # MKL's is for each thread
        return limits.pop_all()


def warm_allocator() -> None:
    """Free one large, untouched block, after which glibc keeps smaller ones for reuse.

    Otherwise each temporary of a fit goes back to the kernel, and its pages fault in again: a
    fifth of a fit's time on a photo.
    """
    np.empty(31 << 20, np.uint8)  # glibc adapts its mmap threshold only up to 32 MiB
