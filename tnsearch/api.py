"""The entry points: `search`, `fit`, `resume` and `load`."""

import os
from collections.abc import Sequence
from dataclasses import replace
from math import inf, prod
from pathlib import Path
from time import monotonic
from typing import Any

import numpy as np

from tnsearch.backend.device import Device
from tnsearch.data.limits import check_size
from tnsearch.data.observed import Entries
from tnsearch.data.source import Data
from tnsearch.data.tensor import Tensor, check_shape
from tnsearch.errors import InputError, OptionTypeError
from tnsearch.evolution.snapshot import Snapshot
from tnsearch.fitting.multistart import fit_structure
from tnsearch.fitting.targets.normalize import normalize
from tnsearch.io.disk import PathLike, printable
from tnsearch.io.schema import structure_from_json, structure_to_json
from tnsearch.io.tensors import as_tensor
from tnsearch.network import Network, Structure
from tnsearch.objective.goal import Goal
from tnsearch.result.point import Point
from tnsearch.result.result import Result
from tnsearch.result.result import load as load_result
from tnsearch.runtime.checkpoint.folder import Inputs, RunFolder
from tnsearch.runtime.checkpoint.record import Record
from tnsearch.runtime.driver import Reporter, drive
from tnsearch.runtime.executors import one_blas_thread, open_executor
from tnsearch.runtime.finalize import point_of, result_of, with_data
from tnsearch.runtime.options import DEFAULT, Options, Workers, whole
from tnsearch.runtime.problem import prepare
from tnsearch.runtime.start import rescaled

Earlier = Result | Point | Network | PathLike
"""A network, a result that picks one, or the file or run folder of such a result."""


def search(
    x: Any,
    topology: Any = "auto",
    *,
    mask: Any = None,
    tol: float | None = None,
    max_params: int | None = None,
    ratio: float | None = None,
    penalty: float | None = None,
    max_rank: int | None = None,
    order: Sequence[int] | None = None,
    seeds: Sequence[Sequence[int]] | None = None,
    seriation: bool = True,
    screening: bool = True,
    inheritance: bool = True,
    population: int = 8,
    tensorize: str | Sequence[int] | None = DEFAULT,
    start: Earlier | None = None,
    seed: int = 0,
    max_fits: int | None = None,
    time_limit: float | None = None,
    workers: Workers = "auto",
    address: str | None = None,
    device: str = "cpu",
    run_dir: PathLike | None = None,
    progress: Reporter | None = None,
    **misspelt: object,
) -> Result:
    """Find the smallest tensor network for `x`: its ranks, its placement of modes, and its graph.

    Give at most one goal. With none, the pick is the knee of the size/error front, or, if entries
    are missing, the network that best predicts held-out ones. Ctrl-C returns the best so far.

    Args:
        x: Anything array-like, a file's path, or the `Data` that `read` returns. With missing
            entries: a masked array or `Entries`. Or a network: a result, its file, TensorLy's
            TT or TR, or a list of tensornetwork nodes.
        topology: "auto", "tt", "ring", "t-tree", "peps", "peps:2x3", "complete", "tucker",
            "h-tucker", "mera", "tree", an edge list or a networkx graph.
        mask: True where an entry of `x` is observed. The other entries are never used.
        tol: Goal: the smallest network with norm(x - x̂) / norm(x) within this. 0 means exact.
        max_params: Goal: the least error within this many parameters.
        ratio: Goal: the least error at this compression ratio or more.
        penalty: Goal: the least params / entries + penalty * error².
        max_rank: A cap on every rank.
        order: The mode on each core of the topology, so that only ranks are searched.
        seeds: Orders to try first.
        seriation: Whether to seed placements from the modes' mutual information.
        screening: Whether to reject and rank candidates by the spectra of their cuts.
        inheritance: Whether to make children by small moves, which start from a parent's cores.
        population: The most fits that run at a time; it also sets how many parents are kept.
        tensorize: "auto", "vdt", "reshape", "qtt", "paired", a shape or None. By default vectors,
            matrices and image files get "auto", and other arrays stay as they are.
        start: An earlier result to go on from, with its tensorization.
        seed: The same seed and budget in fits give the same result, with any number of workers.
        max_fits: A budget in fits. The default budget is counted in work.
        time_limit: A budget in seconds.
        workers: "auto", or a count of Ray workers; 0 fits in this process.
        address: A Ray cluster to use.
        device: "cpu" for NumPy, "cuda" for a GPU through PyTorch, or "torch" for PyTorch's CPU.
        run_dir: A new folder for checkpoints and the result. Without it nothing is written.
        progress: Called with a `Progress` after each fit.

    Raises:
        InputError: The data or an option cannot be used. This comes before any long work.
    """
    began = monotonic()
    options = Options.of(
        topology=topology,
        tol=tol,
        max_params=max_params,
        ratio=ratio,
        penalty=penalty,
        max_rank=max_rank,
        order=order,
        seeds=seeds,
        seriation=seriation,
        screening=screening,
        inheritance=inheritance,
        population=population,
        tensorize=tensorize,
        seed=seed,
        max_fits=max_fits,
        time_limit=time_limit,
        workers=workers,
        address=address,
        device=device,
        **misspelt,
    )
    _check_callback(progress)
    inputs = Inputs(
        tensor_of(x, mask), options, None if start is None else _network(start, "start")
    )
    with one_blas_thread(), Device(options.device).memory():
        problem = prepare(*inputs)
        if run_dir is None:
            result = drive(problem, Record(), began, None, progress)
        else:
            # This starts nothing, but refuses a bad address before there is a folder to clear away.
            open_executor(problem.subject.target, options.workers, options.address, 0)
            folder = RunFolder(run_dir)
            with folder.created(inputs):
                result = drive(problem, Record(), began, folder, progress)
    return _completable(result, inputs.data, x, mask)


def resume(
    run_dir: PathLike,
    *,
    workers: Workers | None = None,
    address: str | None = None,
    device: str | None = None,
    max_fits: int | None = None,
    time_limit: float | None = None,
    progress: Reporter | None = None,
) -> Result:
    """Carry on the search in a run folder, from its last checkpoint.

    `max_fits` and `time_limit` count from the beginning of the run, and giving either replaces the
    run's whole budget. `workers` and `device` default to the run's own.
    """
    began = monotonic()
    _check_callback(progress)
    folder = RunFolder(run_dir)
    with folder.reopened(), one_blas_thread():
        data, earlier, start = folder.inputs()
        if workers is None:
            workers = earlier.workers if address is None else "auto"
        options = replace(
            earlier, workers=workers, address=address, device=device or earlier.device
        )
        if max_fits is not None or time_limit is not None:
            options = replace(options, max_fits=max_fits, time_limit=time_limit)
        record = folder.record()
        if isinstance(record.state, Snapshot):  # it does not say why the search stopped
            result = folder.result()
            if result is not None and _stays_finished(result, earlier, options):
                return replace(result, data=data) if result.coverage else result
        with Device(options.device).memory():
            problem = prepare(data, options, start)
            folder.prepare_resume(options, record)
            return drive(problem, record, began, folder, progress)


def _stays_finished(result: Result, earlier: Options, options: Options) -> bool:
    """Whether a run that ended with `result` under `earlier` has nothing to do under `options`."""
    if result.stop_reason in ("interrupted", "optimal"):
        return result.stop_reason == "optimal"
    before, now = (earlier.max_fits, earlier.time_limit), (options.max_fits, options.time_limit)
    if before == (None, None):  # the default budget, which any given one replaces
        return now == before
    return all((new or inf) <= (old or inf) for old, new in zip(before, now, strict=True))


def load(path: PathLike) -> Result:
    """Read a result file, or the best so far of a run folder, even while its search is running."""
    if not Path(path).is_dir():
        return load_result(path)
    folder = RunFolder(path)
    if (result := folder.result()) is not None:
        return replace(result, data=folder.inputs().data) if result.coverage else result
    record = folder.record()
    if record.state is None:
        raise InputError(f"the run in {printable(str(path))} has no network yet")
    with one_blas_thread():
        data, options, start = folder.inputs()
        problem = prepare(data, replace(options, device="cpu"), start)
        return result_of(problem, problem.engine(record.state), record, "unfinished")


def fit(
    x: Any, structure: Structure | Earlier, seed: int = 0, *, mask: Any = None, device: str = "cpu"
) -> Result:
    """Fit exactly this structure, with its tensorization, to `x`. Nothing is searched.

    If `structure` comes with cores, they are one of the starts. `x`, `mask` and `device` are as for
    `search`, and no entry is held out.
    """
    began, seed, network = monotonic(), whole("seed", seed, 0), None
    place = Device(Options(device=device).device)
    if not isinstance(structure, Structure):
        network = _network(structure, "structure")
        structure = network.structure
    structure = structure_from_json(structure_to_json(structure))  # checks one made by hand
    data = tensor_of(x, mask)
    check_shape(data, structure, "the structure")
    check_size((structure.params,), 16, "the structure's list of parameters")
    with one_blas_thread(), place.memory():
        subject = normalize(data, structure.tensorization, device=place)
        target, bare = subject.target, replace(structure, tensorization=None)
        usable = network and (data.dtype.kind == "c" or network.cores[0].dtype.kind != "c")
        start = rescaled(network, target) if network and usable else None
        fitted, _ = fit_structure(target, bare, start, seed, lambda: None)
        point = point_of(subject, fitted, False, ())
    goal = Goal(prod(data.shape), subject.exact, max_params=point.params)
    seconds = monotonic() - began
    result = Result((point,), 0, goal, "given", 1, "fitted", None, seed, seconds, data.source)
    return _completable(with_data(result, subject), data, x, mask)


def tensor_of(x: Any, mask: Any) -> Tensor:
    """`as_tensor`, which here also takes a run folder for its best network."""
    run = isinstance(x, str | os.PathLike) and Path(x, "run.json").is_file()
    return as_tensor(load(x) if run else x, mask)


def _completable(result: Result, data: Tensor, x: Any, mask: Any) -> Result:
    """`complete` also works where a mask happened to hide nothing."""
    masked = np.ma.isMaskedArray(x.array if isinstance(x, Data) else x) or mask is not None
    return replace(result, data=data) if masked or isinstance(x, Entries) else result


def _network(earlier: Earlier, name: str) -> Network:
    if isinstance(earlier, str | os.PathLike):
        return load(earlier).network
    if isinstance(earlier, Result | Point):
        return earlier.network
    if not isinstance(earlier, Network):
        raise OptionTypeError(
            f"{name} must be a result, a network or a result's path, not {type(earlier).__name__}"
        )
    return earlier


def _check_callback(progress: object) -> None:
    if progress is not None and not callable(progress):
        raise OptionTypeError(f"progress must be a function, not {progress!r}")
