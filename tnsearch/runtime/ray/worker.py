"""The actor that runs jobs.

This module is sent by value and imports tnsearch only when asked, so a node that lacks the
package can still say so.
"""

import hashlib
import pickle
import socket
from pathlib import Path
from time import perf_counter


def release() -> str:
    """The version of tnsearch here, with a digest of the code on which outcomes depend."""
    import tnsearch

    root, digest = Path(tnsearch.__file__).parent, hashlib.sha256()
    for pattern in ("**/*.py",):
        for path in sorted(root.glob(pattern)):
            digest.update(path.read_text("utf-8").encode())
    version = getattr(tnsearch, "__version__", "unknown")
    return f"{version} (code {digest.hexdigest()[:8]})"


class Worker:
    def complaint(self, wanted: str | None) -> str | None:
        """Why this node cannot serve a search that runs the release `wanted`, if it cannot."""
        node = f"the Ray worker on {socket.gethostname()}"
        try:
            found = release()
            if wanted not in (None, found):
                return f"{node} has tnsearch {found}, not {wanted}: install the same on every node"
            from tnsearch.runtime.executors import one_blas_thread, warm_allocator
        except ImportError as error:
            return f"{node} cannot import tnsearch ({error}): install it on every node"
        one_blas_thread()
        warm_allocator()
        return None

    def load(self, target: object) -> None:
        """Keep the target. Its arrays are read-only views of the node's one shared copy."""
        self._target = target

    def run(self, job: bytes) -> tuple[bytes, float]:
        """The outcome, and the seconds that it took."""
        start = perf_counter()
        outcome = pickle.loads(job).run(self._target, lambda: None)
        seconds = perf_counter() - start
        return pickle.dumps(outcome, pickle.HIGHEST_PROTOCOL), seconds
