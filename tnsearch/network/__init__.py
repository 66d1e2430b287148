"""Topologies, structures, networks and their contraction."""

from tnsearch.backend.device import Array
from tnsearch.network.network import Approximation, Network, contract
from tnsearch.network.structure import Edge, Groups, Structure
from tnsearch.network.tensorization import Tensorization

__all__ = [
    "Approximation",
    "Array",
    "Edge",
    "Groups",
    "Network",
    "Structure",
    "Tensorization",
    "contract",
]
