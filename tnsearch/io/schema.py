"""Structures and sources as plain JSON data, and back with every field checked."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Annotated, Any

from msgspec import Meta, Struct, ValidationError, convert

from tnsearch.data.limits import MAX_NETWORK_ORDER
from tnsearch.data.source import Source
from tnsearch.errors import InputError
from tnsearch.network import Groups, Structure, Tensorization

Index = Annotated[int, Meta(ge=0)]
Size = Annotated[int, Meta(ge=1)]


class _Tensorization(Struct):
    shape: tuple[Size, ...]
    factors: tuple[tuple[Size, ...], ...]
    groups: tuple[Annotated[tuple[Index, ...], Meta(min_length=1)], ...]

    def __post_init__(self) -> None:
        split = self.build()
        short = any(full < real for full, real in zip(split.padded, split.lengths, strict=True))
        if short or not _is_partition(split.groups, len(split.digits)):
            raise ValueError("the tensorization's digits do not cover the array")

    def build(self) -> Tensorization:
        return Tensorization(self.shape, self.factors, self.groups)


class _Structure(Struct):
    shape: Annotated[tuple[Size, ...], Meta(min_length=1, max_length=MAX_NETWORK_ORDER)]
    modes: tuple[tuple[Index, ...], ...]
    edges: tuple[tuple[Index, Index], ...]
    ranks: tuple[Size, ...]
    tensorization: _Tensorization | None

    def __post_init__(self) -> None:
        if not _is_partition(self.modes, len(self.shape)):
            raise ValueError("each mode must be on exactly one core")
        if len(self.edges) != len(self.ranks):
            raise ValueError("each bond needs one rank")
        if any(u == v or max(u, v) >= len(self.modes) for u, v in self.edges):
            raise ValueError("a bond must join two cores")
        if self.tensorization and self.tensorization.build().tensor_shape != self.shape:
            raise ValueError("its shapes disagree")


def structure_to_json(structure: Structure) -> dict[str, Any]:
    """A structure as lists and integers. Run folders hash this, so the keys keep their order."""
    split = structure.tensorization
    return {
        **{name: _lists(getattr(structure, name)) for name in ("shape", "modes", "edges", "ranks")},
        "tensorization": split
        and {name: _lists(getattr(split, name)) for name in _Tensorization.__struct_fields__},
    }


def structure_from_json(data: Mapping[str, Any]) -> Structure:
    """The inverse of `structure_to_json`. Raises `InputError` unless the parts fit together."""
    try:
        read = convert(data, _Structure)
    except ValidationError as error:
        raise InputError(f"not a valid structure: {error}") from None
    split = read.tensorization.build() if read.tensorization else None
    return Structure(read.shape, read.modes, read.edges, read.ranks, split)


def source_to_json(source: Source) -> dict[str, Any]:
    """A source as plain data."""
    return asdict(source)


def source_from_json(data: Mapping[str, Any]) -> Source:
    """The inverse of `source_to_json`. Raises `msgspec.ValidationError` for a wrong field."""
    return convert(data, Source)


def _lists(value: Any) -> Any:
    return [_lists(item) for item in value] if isinstance(value, tuple | list) else int(value)


def _is_partition(groups: Groups, count: int) -> bool:
    return sorted(item for group in groups for item in group) == list(range(count))
