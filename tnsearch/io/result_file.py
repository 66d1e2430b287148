"""The result file. `docs/results.md` lists its entries."""

from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from tnsearch.data.observed import Coverage
from tnsearch.io.archive import open_archive, save_archive
from tnsearch.io.disk import PathLike
from tnsearch.io.schema import source_from_json, source_to_json
from tnsearch.objective.checks import make_goal
from tnsearch.result.generation import Generation
from tnsearch.result.point import Point

if TYPE_CHECKING:
    from tnsearch.result.result import Result

VERSION = 1


def write_result(path: PathLike, result: "Result") -> None:
    meta = {
        **result.summary(),
        "errors": [point.error for point in result.front],
        "held_out_errors": [point.held_out_error for point in result.front],
        "coverage": result.coverage and result.coverage._asdict(),
        "goal": asdict(result.goal),
        "source": result.source and source_to_json(result.source),
        "history": result.history,
        "baseline": result.baseline,
        "mutual_information": result.mutual_information,
        "seriation": result.seriation,
        "generations": [asdict(generation) for generation in result.generations],
    }
    save_archive(path, "result", VERSION, meta, [point.network for point in result.front])


def read_fields(path: PathLike) -> dict[str, Any]:
    """The fields of the result that `write_result` wrote, checked."""
    with open_archive(path, "result", VERSION) as (meta, networks):
        held = meta.get("held_out_errors", [None] * len(networks))
        front = tuple(
            Point(network, float(error), None if other is None else float(other))
            for network, error, other in zip(networks, meta["errors"], held, strict=True)
        )
        if meta["pick"] not in range(len(front)) or len({point.shape for point in front}) > 1:
            raise ValueError("its front and its pick do not fit together")
        options = dict(meta["goal"])
        validated = bool(options.pop("validated"))
        goal = make_goal(int(options.pop("entries")), float(options.pop("exact")), **options)
        bound, information = meta["lower_bound"], meta["mutual_information"]
        return {
            "front": front,
            "pick": int(meta["pick"]),
            "goal": replace(goal, validated=validated),
            "topology": str(meta["topology"]),
            "fits": int(meta["fits"]),
            "stop_reason": str(meta["stop_reason"]),
            "lower_bound": None if bound is None else int(bound),
            "seed": int(meta["seed"]),
            "seconds": float(meta["seconds"]),
            "source": source_from_json(meta["source"]) if meta["source"] else None,
            "history": tuple(
                (int(f), float(s), int(p), float(e)) for f, s, p, e in meta["history"]
            ),
            "baseline": tuple((int(params), float(error)) for params, error in meta["baseline"]),
            "mutual_information": None if information is None else np.array(information, float),
            "seriation": None if meta["seriation"] is None else tuple(map(int, meta["seriation"])),
            "coverage": _coverage(**meta["coverage"]) if meta.get("coverage") else None,
            "generations": tuple(Generation(**row) for row in meta.get("generations", ())),
        }


def _coverage(observed: Any, empty: Any, slices: Any) -> Coverage:
    return Coverage(int(observed), int(empty), tuple((int(a), int(i)) for a, i in slices))
