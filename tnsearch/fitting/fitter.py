"""What the fits of one job share: the target, a random generator, and the count of their work."""

from contextlib import suppress
from dataclasses import dataclass, replace
from math import inf

import numpy as np

from tnsearch.backend.cost import CALL, COPY, FLOP
from tnsearch.fitting import tuning
from tnsearch.fitting.gauge import NEGLIGIBLE, Weights, gauge
from tnsearch.fitting.inherit import inherit, inherit_work, tidy
from tnsearch.fitting.solve import Effort, Solver
from tnsearch.fitting.targets.base import Check, Target
from tnsearch.network import Approximation, Edge, Network, Structure

_SVD_CALLS, _SVD_FLOPS, _SVD_MIN_SIDE, _SKETCH_SIDE = 300, 12, 64, 24
"""The cost of a tree SVD: calls for each core, flops for each entry and row, and the least rows."""
_GAUGE_CALLS, _GAUGE_COPIES = 250, 60
"""The cost of gauging: calls for each bond, and copies of each parameter."""
_ERROR_CALLS, _ERROR_COPIES = 200, 4
"""The cost of measuring an error: calls, and copies of each entry."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Fitted(Approximation):
    """A gauged network of the target, and its error.

    Attributes:
        weights: The weights of each bond's components, as `gauge` gives them.
        shrink: The `Effort.shrink` of its fit, if known.
        sweeps, sweep_work: The length of its annealing, and the nominal seconds of each sweep.
            With 0, a longer one is not expected to gain.
    """

    weights: Weights
    shrink: float | None = None
    sweeps: int = 0
    sweep_work: float = 0.0

    @classmethod
    def gauged(cls, network: Network, error: float) -> "Fitted":
        """Gauge `network`, whose error is `error`."""
        network, weights = gauge(network)
        return cls(network, error, weights=weights)


class Fitter:
    """Fits structures and counts the work.

    Args:
        target: What to fit.
        free: Whether the graph is free, so that cores may be merged and rank-1 bonds dropped.
        seed: The seed of `rng`, which draws every random core.
        check: Called between steps.
        max_rank: See `Effort`.

    Attributes:
        found: The networks passed to `keep`.
        work: The nominal seconds spent so far.
        anneal_gain: What longer annealing gained, if a fit has shown that.
    """

    def __init__(
        self, target: Target, free: bool, seed: int, check: Check, max_rank: float = inf
    ) -> None:
        self.target, self.check, self._free, self._max_rank = target, check, free, max_rank
        self.rng = np.random.default_rng(seed)
        self.found: list[Fitted] = []
        self.work = 0.0
        self.anneal_gain: float | None = None

    def fit(
        self, structure: Structure, parent: Network | None, effort: Effort, pair: Edge | None = None
    ) -> Fitted | None:
        """Fit `structure` with this `effort`.

        Args:
            parent: A gauged network to inherit cores from; None for SVDs or random cores.
            pair: Two cores that trade modes or bonds between `parent` and `structure`.

        Returns:
            The simplified network, or None if the fit would cost too much, or diverges.
        """
        if (solver := self.solver(structure, parent, effort, pair)) is None:
            return None
        fitted = self.finish(solver, effort)
        self.work += solver.work
        return fitted

    def solver(
        self, structure: Structure, parent: Network | None, effort: Effort, pair: Edge | None
    ) -> Solver | None:
        """The first half of `fit`: a solver with its starting cores. The caller counts its work."""
        target = self.target.compressed(effort.loss, structure.modes)
        solver = Solver(target, structure, effort)
        inheriting = inherit_work(parent.structure, structure, pair) if parent and pair else 0.0
        if solver.affordable and inheriting <= tuning.INHERIT_WORK_FACTOR * effort.limit:
            self.work += inheriting
            with suppress(np.linalg.LinAlgError):
                if parent is None and not structure.loops and target.decomposable:
                    closer = replace(effort, enough=effort.enough * tuning.TREE_START_TOL)
                    parent = gauge(self.decompose(structure, closer))[0]
                if parent is None:
                    solver.start(target.random_start(structure, self.rng))
                else:
                    solver.start(inherit(parent, structure, pair, self.rng))
                return solver
        self.work += solver.work
        return None

    def finish(self, solver: Solver, effort: Effort) -> Fitted | None:
        """The second half of `fit`."""
        try:
            found = solver.fit(None, self.check, effort)
            return replace(self.simplify(found.network, found.error), shrink=effort.shrink)
        except np.linalg.LinAlgError:
            return None

    def decompose(self, structure: Structure, effort: Effort) -> Network:
        """A fit to about `effort.enough` along a `structure` without loops, whose ranks are caps.

        It is by SVDs if the target allows them, and otherwise by ALS. Its ranks are lowered while a
        sweep costs too much, or diverges because most components have nothing to fit.

        Raises:
            LinAlgError: The fit diverged even at rank 1.
        """
        target = self.target
        if target.decomposable:
            network = target.decompose(structure, effort.enough, effort.wanted, self.check)
            widest = max(network.structure.ranks, default=1)
            side = (
                _SKETCH_SIDE + widest / 4
                if target.large
                else max(_SVD_MIN_SIDE, target.size**0.5 / 4)
            )
            self.work += (
                len(structure.modes) * _SVD_CALLS * CALL + target.size * side * _SVD_FLOPS * FLOP
            )
            return network
        structure = target.capped(structure)
        limit = tuning.DECOMPOSE_WORK + tuning.DECOMPOSE_WORK_PER_ENTRY * target.size
        sweeps, ridge = tuning.DECOMPOSE_SWEEPS, tuning.INITIAL_RIDGE
        effort = replace(effort, sweeps=sweeps, ridge=ridge, limit=limit)
        while True:
            solver = Solver(target, structure, effort)
            top = int(tuning.DECOMPOSE_RANK_STEP * max(structure.ranks, default=0))
            if solver.affordable or not top:
                try:
                    return solver.fit(target.random_start(structure, self.rng), self.check).network
                except np.linalg.LinAlgError:
                    if not top:
                        raise
                finally:
                    self.work += solver.work
            structure = structure.with_ranks([min(rank, top) for rank in structure.ranks])

    def simplify(self, network: Network, error: float) -> Fitted:
        """`network`, whose error is `error`, gauged and, on a free graph, tidied."""
        gauged, weights = gauge(network)
        weak = gauged.structure != network.structure or any(w[-1] < NEGLIGIBLE for w in weights)
        if weak and network.structure.loops:  # in a loop, a component of no weight may still matter
            after = self.error(gauged)
            if not after < tuning.GAUGE_ERROR_GROWTH * error + NEGLIGIBLE:
                even = tuple(np.full(rank, 1 / rank) for rank in network.structure.ranks)
                return Fitted(network, error, weights=even)
            error = after
        self.work += len(weights) * _GAUGE_CALLS * CALL + network.params * _GAUGE_COPIES * COPY
        if self._free and (slim := tidy(gauged, self._max_rank)).structure != gauged.structure:
            whole = len(slim.cores) == 1 and self.fit(slim.structure, slim, Effort(1, 0, 0, 0))
            return whole or self.simplify(slim, error)  # one core can hold the data itself
        return Fitted(gauged, error, weights=weights)

    def keep(self, fitted: Fitted | None) -> None:
        """Add `fitted` to `found`, unless it is None."""
        if fitted is not None:
            self.found.append(fitted)

    def error(self, network: Network) -> float:
        """The error of `network` on the target, counted as work."""
        self.check()
        widest = max(network.structure.ranks, default=1)
        self.work += _ERROR_CALLS * CALL + self.target.size * (
            _ERROR_COPIES * COPY + 2 * widest * FLOP
        )
        return self.target.error(network)
