"""Nested dataclasses as JSON data and back, exactly, under the names that a schema gives them."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np

from tnsearch.network import Array
from tnsearch.runtime.checkpoint.arrays import ArrayPacker

Schema = Mapping[str, tuple[type, str]]
"""Stored name: (dataclass, its keys as words `key` or `key=attribute`)."""

_PLAIN = frozenset({int, float, bool, str, type(None)})


@cache
def attributes(keys: str) -> dict[str, str]:
    """The attribute for each of a schema entry's keys."""
    return {word.partition("=")[0]: word.rpartition("=")[2] for word in keys.split()}


def encode(root: object, schema: Schema, arrays: ArrayPacker) -> list[Any]:
    """List the dataclasses under `root` as [stored name, fields], and add their arrays to `arrays`.

    Each object is listed once, after all that it holds, so `root` comes last. A list is stored as
    a list, and any other container as an object whose one key says its kind.

    Raises:
        TypeError: `root` holds something that is neither plain data nor in the schema.
    """
    classes = {kind: (name, attributes(keys)) for name, (kind, keys) in schema.items()}
    table: list[Any] = []
    numbers: dict[int, int] = {}

    def items(values: Any) -> list[Any]:
        return [value if type(value) in _PLAIN else item(value) for value in values]

    def item(value: Any) -> Any:
        kind = type(value)
        if kind is list:
            return items(value)
        if kind is tuple:
            return {"tuple": items(value)}
        if kind is dict:
            return {"dict": [items(value), items(value.values())]}
        if kind is np.ndarray:
            return {"array": arrays.add(value)}
        if isinstance(value, np.generic):
            return {"scalar": arrays.add(np.asarray(value))}
        if kind not in classes:
            raise TypeError(f"a checkpoint cannot hold a {kind.__name__}")
        if id(value) not in numbers:
            name, keys = classes[kind]
            held = items([getattr(value, attribute) for attribute in keys.values()])
            numbers[id(value)] = len(table)
            table.append([name, dict(zip(keys, held, strict=True))])
        return {"at": numbers[id(value)]}

    item(root)
    return table


def decode(table: list[Any], schema: Schema, arrays: Sequence[Array]) -> Any:
    """The inverse of `encode`. No class outside the schema is ever made.

    Raises:
        ValueError: The table has a name or keys that the schema lacks.
    """
    made: list[Any] = []

    def item(value: Any) -> Any:
        match value:
            case list():
                return list(map(item, value))
            case {"at": number}:
                return made[number]
            case {"tuple": values}:
                return tuple(map(item, values))
            case {"dict": [keys, values]}:
                return dict(zip(map(item, keys), map(item, values), strict=True))
            case {"array": number}:
                return arrays[number]
            case {"scalar": number}:
                return arrays[number][()]
            case dict():
                raise ValueError(f"unknown container {list(value)}")
        return value

    for name, held in table:
        if name not in schema or held.keys() != (keys := attributes(schema[name][1])).keys():
            raise ValueError(f"this version of tnsearch has no such {name}")
        made.append(schema[name][0](**{keys[key]: item(value) for key, value in held.items()}))
    return made[-1]
