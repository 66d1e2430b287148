"""Structures and sources as plain JSON data, and back with every field checked."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from tnsearch.data.limits import MAX_NETWORK_ORDER
from tnsearch.data.source import Source
from tnsearch.errors import InputError
from tnsearch.network import Groups, Structure, Tensorization


def structure_to_json(structure: Structure) -> dict[str, Any]:
    """Lists and integers only."""
    tensorization = structure.tensorization
    return {
        "shape": _lists(structure.shape),
        "modes": _lists(structure.modes),
        "edges": _lists(structure.edges),
        "ranks": _lists(structure.ranks),
        "tensorization": tensorization
        and {name: _lists(value) for name, value in asdict(tensorization).items()},
    }


def structure_from_json(data: Mapping[str, Any]) -> Structure:
    """The inverse of `structure_to_json`. Raises `InputError` unless the parts fit together."""
    try:
        shape, ranks = _integers(data["shape"], 1), _integers(data["ranks"], 1)
        modes = _groups(data["modes"], 0)
        edges = tuple((u, v) for u, v in _groups(data["edges"], 0))
        tensorization = _tensorization(data["tensorization"]) if data["tensorization"] else None
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"not a valid structure: {error!r}") from None
    for holds, fault in (
        (0 < len(shape) <= MAX_NETWORK_ORDER, f"its order must be from 1 to {MAX_NETWORK_ORDER}"),
        (_covers(modes, len(shape)), "each mode must be on exactly one core"),
        (len(edges) == len(ranks), "each bond needs one rank"),
        (all(u != v and max(u, v) < len(modes) for u, v in edges), "a bond must join two cores"),
        (not tensorization or tensorization.tensor_shape == shape, "its shapes disagree"),
    ):
        if not holds:
            raise InputError(f"not a valid structure: {fault}")
    return Structure(shape, modes, edges, ranks, tensorization)


def source_to_json(source: Source) -> dict[str, Any]:
    return asdict(source)


def source_from_json(data: Mapping[str, Any]) -> Source:
    texts = {name: data[name] and str(data[name]) for name in ("kind", "name", "key", "dtype")}
    span, names = data["value_range"], data["mode_names"]
    return Source(
        **texts,
        value_range=(float(span[0]), float(span[1])) if span else None,
        mode_names=tuple(map(str, names)) if names else None,
        details=dict(data["details"]),
    )


def _tensorization(data: Mapping[str, Any]) -> Tensorization:
    read = Tensorization(
        _integers(data["shape"], 1), _groups(data["factors"], 1), _groups(data["groups"], 0)
    )
    short = any(full < real for full, real in zip(read.padded, read.lengths, strict=True))
    if short or not all(read.groups) or not _covers(read.groups, len(read.digits)):
        raise ValueError("the tensorization's digits do not cover the array")
    return read


def _lists(value: Any) -> Any:
    return [_lists(item) for item in value] if isinstance(value, tuple | list) else int(value)


def _integers(values: Any, least: int) -> tuple[int, ...]:
    if not all(type(value) is int and value >= least for value in values):
        raise ValueError(f"expected whole numbers from {least} up")
    return tuple(values)


def _groups(values: Any, least: int) -> Groups:
    return tuple(_integers(group, least) for group in values)


def _covers(groups: Groups, count: int) -> bool:
    return sorted(item for group in groups for item in group) == list(range(count))
