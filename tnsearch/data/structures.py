"""A structure from the caller's description of it, checked."""

from collections.abc import Sequence
from math import prod
from typing import Any

from tnsearch.data.limits import check_size
from tnsearch.data.tensorize import layout
from tnsearch.errors import InputError
from tnsearch.network import Structure
from tnsearch.network.topology import build_topology, fixed_order, parse_topology


def make_structure(
    shape: Sequence[int],
    topology: Any,
    ranks: Sequence[int],
    order: Sequence[int] | None = None,
    tensorize: str | Sequence[int] | None = None,
) -> Structure:
    """Return the structure to pass to `fit`.

    Args:
        shape: The array's.
        topology: As for `search`, except "auto" and "tree", which are not one graph.
        ranks: One rank for all bonds, or one for each. A ring's closing bond comes last.
        order: The mode on each core; by default mode k is on core k.
        tensorize: As for `search`. "auto" gives its first guess.

    Raises:
        InputError: If the ranks or the order do not fit the graph, or a core would be too large.

    Example:
        >>> make_structure((4, 5, 6), "tt", [2]).params
        40
    """
    if not len(shape):
        raise InputError("the shape is empty; a tensor needs at least one axis")
    spec = parse_topology(topology)
    split, (groups, *_) = layout(shape, tensorize, fixed_order(spec), dense=False)
    if split and len(groups) < len(split.groups):
        split = split.regroup(groups)
    graph = build_topology(spec, len(groups))
    bonds = len(graph.edges)
    if len(ranks) not in (1, bonds) or min(ranks, default=1) < 1:
        raise InputError(f"the graph has {bonds} bonds: give one rank or {bonds}, each 1 or more")
    if order is not None and sorted(order) != list(range(graph.order)):
        raise InputError(f"order must list each of the modes 0 to {graph.order - 1} once")
    structure = Structure(
        split.tensor_shape if split else tuple(shape),
        graph.place(range(graph.order) if order is None else order),
        graph.edges,
        tuple(ranks) * (bonds if len(ranks) == 1 else 1),
        split,
    )
    check_size(max(structure.core_shapes, key=prod), 8, "at these ranks, the largest core")
    return structure
