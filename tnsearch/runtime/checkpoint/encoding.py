"""Nested dataclasses as JSON and one block of bytes, and back exactly. Nothing is unpickled."""

from dataclasses import fields, is_dataclass
from math import prod
from typing import Any, TypeVar, get_args, get_type_hints

import numpy as np

from tnsearch.network import Array

T = TypeVar("T")

_PLAIN = frozenset({int, float, bool, str, type(None)})


def _allowed(root: type) -> dict[str, Any]:
    """The dataclasses that the fields of `root` can hold, by name. No other class is ever made."""
    found: dict[str, Any] = {}
    hints: list[Any] = [root]
    for hint in hints:
        hints += get_args(hint)
        if isinstance(hint, type) and is_dataclass(hint) and hint.__name__ not in found:
            found[hint.__name__] = hint
            hints += [*get_type_hints(hint).values(), *hint.__subclasses__()]
    return found


def encode(root: object) -> tuple[list[Any], Array]:
    """A table of the dataclasses and arrays under `root`, itself last, and the arrays' bytes.

    Each is listed once however many hold it, and after all that it holds. In the table a list is
    a list, and any other container is an object with one key that says its kind.
    """
    classes = _allowed(type(root))
    table: list[Any] = []
    numbers: dict[int, int] = {}
    block = bytearray()

    def array(value: Array) -> list[Any]:
        # The order of the axes in memory decides the order of sums, and so their rounding.
        axes = sorted(range(value.ndim), key=lambda axis: -abs(value.strides[axis]))
        entry = [_numeric(value.dtype).str, value.shape, axes, len(block)]
        block.extend(value.transpose(axes).tobytes())
        return entry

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
        if isinstance(value, np.generic):
            return {"scalar": array(np.asarray(value))}
        if id(value) not in numbers:
            if kind is np.ndarray:
                table.append(["array", array(value)])
            elif classes.get(kind.__name__) is kind:
                names = [field.name for field in fields(value)]
                held = items([getattr(value, name) for name in names])
                table.append([kind.__name__, dict(zip(names, held, strict=True))])
            else:
                raise TypeError(f"a checkpoint cannot hold a {kind.__name__}")
            numbers[id(value)] = len(table) - 1
        return {"at": numbers[id(value)]}

    item(root)
    return table, np.frombuffer(block, np.uint8)


def decode(root: type[T], table: list[Any], block: Array) -> T:
    """The inverse of `encode`."""
    classes = _allowed(root)
    made: list[Any] = []

    def array(dtype: str, shape: list[int], axes: list[int], offset: int) -> Array:
        flat = np.frombuffer(block.data, _numeric(np.dtype(dtype)), prod(shape), offset).copy()
        return flat.reshape([shape[axis] for axis in axes]).transpose(np.argsort(axes).tolist())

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
            case {"scalar": entry}:
                return array(*entry)[()]
            case dict():
                raise ValueError(f"unknown container {list(value)}")
        return value

    for name, held in table:
        if name == "array":
            made.append(array(*held))
        elif name in classes and set(held) == {field.name for field in fields(classes[name])}:
            made.append(classes[name](**{key: item(value) for key, value in held.items()}))
        else:
            raise ValueError(f"this version of tnsearch has no such {name}")
    if not isinstance(last := made[-1], root):
        raise ValueError(f"expected a {root.__name__}")
    return last


def _numeric(dtype: np.dtype[Any]) -> np.dtype[Any]:
    if dtype.kind not in "biufc":
        raise TypeError(f"a checkpoint cannot hold an array of {dtype}")
    return dtype
