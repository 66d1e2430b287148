"""The options of a search: checked, and held as plain data."""

import tomllib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields
from math import isfinite
from numbers import Integral, Real
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np

from tnsearch.backend.device import DEVICES
from tnsearch.errors import InputError, OptionTypeError, unknown
from tnsearch.io.disk import PathLike, parsing
from tnsearch.network import Groups
from tnsearch.network.topology import FREE, Spec, parse_topology
from tnsearch.objective.checks import check_goal

DEFAULT = "default"
"""The `tensorize` that depends on the input: "auto" for vectors, matrices and images, else None."""

Workers = int | Literal["auto"]


@dataclass(frozen=True)
class Options:
    """The options of `tnsearch.search`. Making one checks all that does not depend on the data."""

    topology: Spec = "auto"
    tol: float | None = None
    max_params: int | None = None
    ratio: float | None = None
    penalty: float | None = None
    max_rank: int | None = None
    order: tuple[int, ...] | None = None
    seeds: Groups = ()
    seriation: bool = True
    screening: bool = True
    inheritance: bool = True
    population: int = 8
    tensorize: str | tuple[int, ...] | None = DEFAULT
    seed: int = 0
    max_fits: int | None = None
    time_limit: float | None = None
    workers: Workers = "auto"
    address: str | None = None
    device: str = "cpu"

    @classmethod
    def of(cls, /, **options: Any) -> Self:
        """Like the constructor, with a suggestion for a misspelt name."""
        for name in options:
            if name not in cls.__dataclass_fields__:
                raise OptionTypeError(*unknown("option", name, cls.__dataclass_fields__).args)
        return cls(**options)

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if value is not None or field.default is not None:
                object.__setattr__(self, field.name, _CHECKS[field.name](field.name, value))
        check_goal(**self.goals)
        if self.order is not None and self.topology in FREE:
            raise InputError(
                f"order needs a fixed topology, such as 'tt' or 'ring', not {self.topology!r}"
            )
        if self.order is not None and self.seeds:
            raise InputError("order fixes the placement, so seeds would not be used: give only one")

    @property
    def goals(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("tol", "max_params", "ratio", "penalty")}


def read_options(path: PathLike) -> dict[str, Any]:
    """The checked keyword arguments for `search` that a TOML file holds."""
    with parsing(Path(path), "a TOML file"):
        given = tomllib.loads(Path(path).read_text("utf-8-sig"))
        options = Options.of(**given)
    return {name: getattr(options, name) for name in given}


def whole(name: str, value: Any, least: int = 1) -> int:
    """A count. `1e4` passes for 10,000."""
    if not (isinstance(value, Integral) or _number(name, value).is_integer()) or _is_bool(value):
        raise OptionTypeError(f"{name} must be a whole number, not {value!r}")
    if value < least:
        raise InputError(f"{name} must be {least} or more, not {value}")
    _number(name, value)  # goals are compared as floats
    return int(value)


def _is_bool(value: Any) -> bool:
    return isinstance(value, bool | np.bool_)


def _number(name: str, value: Any) -> float:
    if not isinstance(value, Real) or _is_bool(value):
        raise OptionTypeError(f"{name} must be a number, not {value!r}")
    try:
        return float(value)
    except OverflowError:
        raise InputError(f"{name} is too large") from None


def _seconds(name: str, value: Any) -> float:
    if not (isfinite(seconds := _number(name, value)) and seconds > 0):
        raise InputError(f"{name} must be a finite number of seconds above 0, not {value}")
    return seconds


def _switch(name: str, value: Any) -> bool:
    if not _is_bool(value):
        raise OptionTypeError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def _items(name: str, value: Any, what: str) -> Iterable[Any]:
    if isinstance(value, str | set) or not np.iterable(value):
        raise OptionTypeError(f"{name} must be {what}, not {value!r}")
    return tuple(value)


def _permutation(name: str, value: Any) -> tuple[int, ...]:
    modes = tuple(whole(f"a mode in {name}", v, 0) for v in _items(name, value, "a list of modes"))
    if not modes or sorted(modes) != list(range(len(modes))):
        raise InputError(f"{name} must list each mode once, counted from 0, not {list(modes)}")
    return modes


def _seeds(name: str, value: Any) -> Groups:
    orders = () if value is None else _items(name, value, "a list of orders")
    return tuple(_permutation("each of the seeds", order) for order in orders)


def _tensorize(name: str, value: Any) -> str | tuple[int, ...] | None:
    if isinstance(value, str):
        return None if (how := value.strip().lower()) == "none" else how
    if value is None:
        return None
    return tuple(whole(f"a size in {name}", v) for v in _items(name, value, "a name or a shape"))


def _workers(name: str, value: Any) -> Workers:
    if not isinstance(value, str):
        return whole(name, value, 0)
    if value != "auto":
        raise InputError(f"{name} must be 'auto' or a count, not {value!r}")
    return "auto"


def _address(name: str, value: Any) -> str:
    if not isinstance(value, str) or not value.strip():
        raise OptionTypeError(f"{name} must be a Ray cluster's 'host:port', not {value!r}")
    return value.strip()


def _device(name: str, value: Any) -> str:
    """A name, or a `torch.device`."""
    if (device := str(value).strip().lower()).startswith("cuda:"):
        raise InputError(f"{name} takes a plain 'cuda': set CUDA_VISIBLE_DEVICES to choose a GPU")
    if device not in DEVICES:
        raise unknown(name, device, DEVICES)
    return device


_CHECKS: dict[str, Callable[[str, Any], Any]] = {
    "topology": lambda name, value: parse_topology(value),
    "tol": _number,
    "max_params": whole,
    "ratio": _number,
    "penalty": _number,
    "max_rank": whole,
    "order": _permutation,
    "seeds": _seeds,
    "seriation": _switch,
    "screening": _switch,
    "inheritance": _switch,
    "population": whole,
    "tensorize": _tensorize,
    "seed": lambda name, value: whole(name, value, 0),
    "max_fits": whole,
    "time_limit": _seconds,
    "workers": _workers,
    "address": _address,
    "device": _device,
}
