"""The run folder: all that is needed to carry a search on. `docs/runs.md` lists its files."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, replace
from pathlib import Path
from time import monotonic
from typing import Any, NamedTuple

import numpy as np

from tnsearch import __version__
from tnsearch.data.tensor import Tensor
from tnsearch.errors import InputError
from tnsearch.evolution.jobs import Outcome
from tnsearch.evolution.state import Ticket
from tnsearch.io.archive import open_archive, save_archive
from tnsearch.io.disk import PathLike, atomic, parsing, printable
from tnsearch.io.formats.numpy_files import open_npz, save_npz
from tnsearch.io.schema import source_from_json, source_to_json
from tnsearch.network import Network
from tnsearch.result.result import Result, load
from tnsearch.runtime.checkpoint.copies import DENSE, NAMES, fingerprint, read_copy, write_copy
from tnsearch.runtime.checkpoint.encoding import decode, encode
from tnsearch.runtime.checkpoint.fit_log import FitLog
from tnsearch.runtime.checkpoint.record import Record
from tnsearch.runtime.options import Options

VERSION = 1
"""The version of the run folder. Raise it when the same state would take another course."""
INTERVAL = 1.0
"""The least seconds between checkpoints."""
SHARE = 0.02
"""The most of the time that checkpoints take. Slow ones are written less often."""

_RUN, _START, _RESULT, _LOCK = "run.json", "start.npz", "result.npz", "run.lock"
_SCRATCH = ".*.partial.*"


class Inputs(NamedTuple):
    """What a search was called with."""

    data: Tensor
    options: Options
    start: Network | None


class RunFolder:
    """One run on disk. Reading needs no lock; write only inside `created` or `reopened`."""

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path).absolute()  # the caller may change directory meanwhile
        self._name = printable(str(path))
        self._log = FitLog(self.path / "fits.csv")
        self._whole: Path | None = None  # the newest checkpoint known to be whole
        self._due = 0.0

    @contextmanager
    def created(self, inputs: Inputs) -> Iterator[None]:
        """Begin a run in a new or empty folder, or one whose run never got as far as `run.json`."""
        self.path.mkdir(parents=True, exist_ok=True)
        self._check_unused()
        with self._locked():
            self._check_unused()
            with self._writing():
                try:
                    self._write_inputs(inputs)
                except BaseException:
                    for name in (_RUN, _START, *NAMES.values()):
                        (self.path / name).unlink(missing_ok=True)
                    raise
            yield

    @contextmanager
    def reopened(self) -> Iterator[None]:
        self._header()
        with self._locked():
            yield

    def inputs(self) -> Inputs:
        header = self._header()
        with parsing(self.path / _RUN, "a tnsearch run"):
            options, source = Options.of(**header["options"]), source_from_json(header["source"])
            expected, started = header["fingerprint"], header["start"]
        name = printable(str(header.get("data", DENSE)))
        data = read_copy(self.path, name, source)
        if fingerprint(data) != expected:
            raise InputError(
                f"the data in {self._name} has changed since the run began: restore its {name}"
            )
        start = None
        if started:
            with open_archive(self.path / _START, "start", VERSION) as (_, networks):
                (start,) = networks
        return Inputs(data, options, start)

    def record(self) -> Record:
        """The newest whole checkpoint; an empty record if the first is missing or torn."""
        faults, paths = [], self._checkpoints()
        for path in paths[::-1]:
            try:
                with parsing(path, "a checkpoint of this version"), open_npz(path) as entries:
                    table = json.loads(entries["table"].load().tobytes())
                    record = decode(Record, table, entries["block"].load())
            except (InputError, FileNotFoundError) as fault:
                faults.append(fault)
            else:
                self._whole = path
                return record
        if faults and paths != [self._checkpoint(1)]:
            raise InputError(f"no checkpoint in {self._name} can be read: {faults[0]}")
        return Record()

    def result(self) -> Result | None:
        """The result of the last checkpoint, if the run stopped there in good order."""
        self._header()
        with suppress(FileNotFoundError):
            return load(self.path / _RESULT)
        return None

    def carry_on(self, options: Options, record: Record) -> None:
        """Get ready to continue from `record` under these options."""
        state = record.state
        with self._writing():
            self._write_header(self._header(), options)
            self._log.rewind(state.asked - len(state.pending) if state else 0)

    def log(self, ticket: Ticket, outcome: Outcome, seconds: float, took: float) -> None:
        self._log.add(ticket, outcome, seconds, took)

    def due(self) -> bool:
        return monotonic() >= self._due

    def save(self, record: Record) -> None:
        """Write a checkpoint, and keep the one before it."""
        began, earlier = monotonic(), self._checkpoints()
        number = 1 + int(earlier[-1].stem.removeprefix("state-")) if earlier else 1
        path = self._checkpoint(number)
        table, block = encode(record)
        text = np.frombuffer(json.dumps(table, separators=(",", ":")).encode(), np.uint8)
        with self._writing():
            self._log.flush()
            with atomic(path) as scratch:
                save_npz(scratch, {"table": text, "block": block})
            for stale in {*earlier, self.path / _RESULT} - {self._whole}:
                stale.unlink(missing_ok=True)
        self._whole = path
        self._due = began + max(INTERVAL, (monotonic() - began) / SHARE)

    def finish(self, result: Result) -> None:
        with self._writing():
            result.save(self.path / _RESULT)

    def _checkpoint(self, number: int) -> Path:
        return self.path / f"state-{number:08}.npz"

    def _checkpoints(self) -> list[Path]:
        return sorted(self.path.glob(f"state-{'[0-9]' * 8}.npz"))

    def _check_unused(self) -> None:
        names = {path.name for path in set(self.path.iterdir()) - set(self.path.glob(_SCRATCH))}
        if _RUN in names:
            raise InputError(f"{self._name} already holds a run: resume it, or name a new folder")
        if names - ({_LOCK, _START, *NAMES.values()} if _LOCK in names else set()):
            raise InputError(f"{self._name} is not empty: a run needs a folder of its own")

    @contextmanager
    def _locked(self) -> Iterator[None]:
        from filelock import FileLock, Timeout  # slow to import, and most searches do without

        try:
            held = FileLock(self.path / _LOCK).acquire(blocking=False)
        except Timeout:
            raise InputError(f"{self._name} is in use by another process") from None
        with held:
            for scratch in self.path.glob(_SCRATCH):
                scratch.unlink()
            yield

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            advice = "; what it held is intact, and can be resumed" * (self.path / _RUN).exists()
            cause = f"cannot write to {self._name}: {error.strerror or error}{advice}"
            raise OSError(error.errno, cause) from error

    def _header(self) -> dict[str, Any]:
        if not any(path.name == _RUN for path in self.path.iterdir()):
            raise InputError(
                f"{self._name} is not a run: it has no {_RUN}. If a search was killed as it began, "
                "start it again"
            )
        with parsing(self.path / _RUN, "a tnsearch run"):
            header: dict[str, Any] = json.loads((self.path / _RUN).read_bytes())
            if header["format"] != "tnsearch run":
                raise InputError("this is not a tnsearch run")
            if header["version"] != VERSION:
                age = "a newer" if header["version"] > VERSION else "an older"
                raise InputError(
                    f"written by {age} tnsearch ({printable(header['tnsearch'])}, format "
                    f"{header['version']}, and this one reads format {VERSION}); use that version"
                )
        return header

    def _write_inputs(self, inputs: Inputs) -> None:
        data, options, start = inputs
        name = write_copy(self.path, data)
        if start is not None:
            save_archive(self.path / _START, "start", VERSION, {}, [start])
        header = {
            "format": "tnsearch run",
            "version": VERSION,
            "tnsearch": __version__,
            "data": name,
            "fingerprint": fingerprint(data),
            "source": source_to_json(data.source),
            "start": start is not None,
        }
        self._write_header(header, options)

    def _write_header(self, header: dict[str, Any], options: Options) -> None:
        if options.address is not None:  # the cluster may be gone when the run is resumed
            options = replace(options, address=None, workers="auto")
        whole = {**header, "options": asdict(options)}
        with atomic(self.path / _RUN) as scratch:
            scratch.write_text(json.dumps(whole, indent=1, default=lambda value: value.tolist()))
