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
    """The version of tnsearch here, with a digest of the path and content of each of its files.

    Bytecode caches, hidden files and the style of line endings do not count.
    """
    import tnsearch

    root, digest = Path(tnsearch.__file__).parent, hashlib.sha256()
    for name in sorted(p.relative_to(root).as_posix() for p in root.rglob("*") if p.is_file()):
        if not any(part.startswith((".", "__pycache__")) for part in name.split("/")):
            content = (root / name).read_bytes().replace(b"\r\n", b"\n")
            digest.update(f"{name}\0{len(content)}\0".encode() + content)
    version = getattr(tnsearch, "__version__", "unknown")
    return f"{version} (code {digest.hexdigest()[:8]})"


class Worker:
    """One process that runs jobs. The broker calls `set_up`, `load`, and then `run` for each."""

    def set_up(self, wanted: str | None) -> str | None:
        """Get ready to run fits, or return why this node cannot run the release `wanted`."""
        node = f"the Ray worker on {socket.gethostname()}"
        try:
            found = release()
            if wanted not in (None, found):
                return f"{node} has tnsearch {found}, not {wanted}: install the same on every node"
            from tnsearch.runtime.process import one_blas_thread, warm_allocator
        except ImportError as error:
            return f"{node} cannot import tnsearch ({error}): install it on every node"
        one_blas_thread()
        warm_allocator()
        return None

    def load(self, target: object) -> None:
        """Keep the target. Its arrays are read-only views of the node's one shared copy."""
        self._target = target

    def run(self, job: bytes) -> tuple[bytes, float]:
        """Run a pickled job. Returns its pickled outcome, and the seconds that it took."""
        start = perf_counter()
        outcome = pickle.loads(job).run(self._target, lambda: None)
        seconds = perf_counter() - start
        return pickle.dumps(outcome, pickle.HIGHEST_PROTOCOL), seconds
