"""What the fits of one job share: the target, a random generator, and the count of their work."""

from dataclasses import dataclass, replace

import numpy as np

from tnsearch.backend.cost import CALL, COPY, FLOP
from tnsearch.fitting.gauge import Weights, gauge
from tnsearch.fitting.inherit import inherit, inherit_work, tidy
from tnsearch.fitting.solve import HOT, Effort, Solver
from tnsearch.fitting.targets.base import Check, Target
from tnsearch.fitting.targets.dense import DenseTarget
from tnsearch.network import Edge, Network, Structure


@dataclass(frozen=True, eq=False)
class Fitted:
    """A gauged network of the target, its error, and the `Effort.shrink` of its fit, if known."""

    network: Network
    weights: Weights
    error: float
    shrink: float | None = None

    @property
    def structure(self) -> Structure:
        return self.network.structure

    @property
    def params(self) -> int:
        return self.network.params


class Fitter:
    """Fits structures and keeps count.

    Args:
        free: Whether the graph is free, so that cores may be merged and rank-1 bonds dropped.
    """

    def __init__(self, target: Target, free: bool, seed: int, check: Check) -> None:
        self.target, self.check, self._free = target, check, free
        self.rng = np.random.default_rng(seed)
        self.found: list[Fitted] = []
        self.work = 0.0

    def fit(
        self, structure: Structure, parent: Network | None, effort: Effort, pair: Edge | None = None
    ) -> Fitted | None:
        """None if the fit would cost too much, or diverges."""
        solver = Solver(self.target, structure, effort)
        surgery = inherit_work(parent.structure, structure, pair) if parent and pair else 0.0
        try:
            if not solver.affordable or surgery > 10 * effort.limit:
                return None
            self.work += surgery
            if parent is None and not structure.loops and isinstance(self.target, DenseTarget):
                parent = gauge(
                    self.decompose(structure, replace(effort, enough=effort.enough / 2))
                )[0]
            if parent is None:
                start = self.target.random_start(structure, self.rng)
            else:
                start = inherit(parent, structure, pair, self.rng)
            return replace(self.settle(*solver.fit(start, self.check)), shrink=effort.shrink)
        except np.linalg.LinAlgError:
            return None
        finally:
            self.work += solver.work

    def decompose(self, structure: Structure, effort: Effort) -> Network:
        """A close fit along a structure without loops, whose ranks are caps."""
        target = self.target
        if isinstance(target, DenseTarget):
            network = target.decompose(structure, effort.enough, effort.wanted, self.check)
            widest = max(network.structure.ranks, default=1)
            side = 24 + widest / 4 if target.large else max(64, target.size**0.5 / 4)
            self.work += len(structure.modes) * 300 * CALL + target.size * side * 12 * FLOP
            return network
        structure = target.caps(structure)
        effort = replace(effort, sweeps=12, ridge=HOT, limit=0.1 + 1e-7 * target.size)
        while not (solver := Solver(target, structure, effort)).affordable:
            if (top := int(0.7 * max(structure.ranks, default=0))) < 1:
                break
            structure = structure.with_ranks([min(rank, top) for rank in structure.ranks])
        network, _ = solver.fit(target.random_start(structure, self.rng), self.check)
        self.work += solver.work
        return network

    def settle(self, network: Network, error: float) -> Fitted:
        """The network gauged and, in a free search, tidied."""
        gauged, weights = gauge(network)
        faint = gauged.structure != network.structure or any(w[-1] < 1e-14 for w in weights)
        if faint and network.structure.loops:  # the gauge can mistake a faint loop for nothing
            after = self.error(gauged)
            if not after < 1.01 * error + 1e-14:
                ranks = network.structure.ranks
                return Fitted(network, tuple(np.full(rank, 1 / rank) for rank in ranks), error)
            error = after
        self.work += len(weights) * 250 * CALL + network.params * 60 * COPY
        if self._free and (slim := tidy(gauged)).structure != gauged.structure:
            whole = len(slim.cores) == 1 and self.fit(slim.structure, slim, Effort(1, 0, 0, 0))
            return whole or self.settle(slim, error)  # one core can hold the data itself
        return Fitted(gauged, weights, error)

    def keep(self, fitted: Fitted | None) -> None:
        if fitted is not None:
            self.found.append(fitted)

    def error(self, network: Network) -> float:
        self.check()
        widest = max(network.structure.ranks, default=1)
        self.work += 200 * CALL + self.target.size * (4 * COPY + 2 * widest * FLOP)
        return self.target.error(network)
