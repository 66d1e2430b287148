"""Screening by cut spectra: which ranks and placements on a graph can reach an error at all.

If a cut through the network has capacity c, the product of its ranks, the unfolding between its
two sides has rank at most c. So every cut needs at least the rank that the unfolding does.

Arrays here have one row per candidate: `placements` is (candidates, slots) and holds the group in
each slot, `ranks` is (candidates, bonds), and `needs` is (candidates, cuts).
"""

from collections.abc import Sequence
from functools import cache
from itertools import combinations, permutations
from math import inf, prod

import numpy as np

from tnsearch.bounds.spectra import Spectra, bitmask
from tnsearch.fitting.svd import EIGH_FLOPS
from tnsearch.network import Array, Groups, Structure
from tnsearch.network.topology import Topology

SMALL_ROWS = 64
"""The rows of a small cut's unfolding, or of two modes if larger. More is tighter and slower."""
SMALL_WIDTH = 3
"""The most slots on one side of a small cut. More ranks placements better, and is slower."""
LARGE_ROWS_FACTOR = 16
"""The rows of any unfolding that is read, over a small one's. More is tighter, and slower."""
SPECTRA_FLOPS = 2e10
"""Multiply-adds for the spectra of one candidate's cuts. More is tighter, and slower."""
MAX_ROWS = 60_000
"""Partial candidates that branch and bound may hold. More proves more, for time and memory."""
REPAIR_STEPS = 8
"""`repair` raises a rank by one part in this many at a time. More overshoots less, but slowly."""
_LOG_SLACK = 1e-9  # logarithms this close count as equal


@cache
def _neighbours(order: int) -> Array:
    """Reorderings by one step: none, then every swap, reversal and move of one or two slots."""
    base = list(range(order))
    found = {tuple(base): None}
    for i, j in combinations(base, 2):
        found[(*base[:i], j, *base[i + 1 : j], i, *base[j + 1 :])] = None
        found[(*base[:i], *base[i : j + 1][::-1], *base[j + 1 :])] = None
    for width in (1, 2):
        for i, j in permutations(range(order - width + 1), 2):
            rest = base[:i] + base[i + width :]
            found[(*rest[:j], *base[i : i + width], *rest[j:])] = None
    return np.array(list(found), np.intp)


class Screen:
    """A topology whose slots are filled with groups of modes, and the cuts that bound its ranks.

    Args:
        spectra: The tensor's spectra.
        topology: The graph.
        groups: The modes that stay together, one group for each slot.
        max_rank: The highest rank of any bond.
    """

    def __init__(self, spectra: Spectra, topology: Topology, groups: Groups, max_rank: int) -> None:
        self.topology, self.groups, self.max_rank = topology, groups, max_rank
        self._spectra = spectra
        self._masks = np.array([bitmask(group) for group in groups], np.int64)
        self._sizes = np.array([prod(spectra.shape[m] for m in g) for g in groups], float)
        sides, cut = topology.cuts
        self._sides, self._cut = sides.T.astype(np.int64), cut.astype(float)
        self._width = np.minimum(sides.sum(1), (~sides).sum(1))
        count = len(topology.slots)
        self._hosts = np.eye(count).repeat(topology.slots, axis=0)  # slots by cores
        self._ends = np.eye(count)[np.array(topology.edges, int).reshape(-1, 2)].sum(1)
        self._small = max(SMALL_ROWS, float(np.median(self._sizes)) ** 2)
        flops, entries = SPECTRA_FLOPS / max(1, len(cut)), float(prod(spectra.shape))
        affordable = min(flops / entries, (flops / EIGH_FLOPS) ** (1 / 3))
        self._large = max(self._small, min(LARGE_ROWS_FACTOR * self._small, affordable))

    def structure(self, placement: Sequence[int], ranks: Sequence[int]) -> Structure:
        """The structure of one candidate, from its `placement` and `ranks`."""
        held = self.topology.place(placement)
        modes = tuple(tuple(m for group in groups for m in self.groups[group]) for groups in held)
        return Structure(self._spectra.shape, modes, self.topology.edges, tuple(map(int, ranks)))

    def needs(self, placements: Array, tol: float, likely: bool, small: bool = False) -> Array:
        """The capacity that each cut of `placements` needs for the error `tol`.

        `likely` gives an estimate in place of the bound, and `small` reads only the small cuts.
        """
        masks = self._masks[placements] @ self._sides
        if small:
            masks *= self._width <= SMALL_WIDTH
        return self._spectra.needs(masks, tol, likely, self._small if small else self._large)

    def deficient(self, placements: Array) -> bool:
        """Whether a cut of `placements` has less than full rank, as if an exact fit were small."""
        return self._spectra.deficient(self._masks[placements] @ self._sides)

    def core_sizes(self, placements: Array, ranks: Array) -> Array:
        """The entries of each core for these `placements` and `ranks`: (candidates, cores)."""
        logs = np.log(self._sizes)[placements] @ self._hosts + np.log(ranks) @ self._ends
        return np.rint(np.exp(logs))  # type: ignore[no-any-return]

    def improve(self, placement: Sequence[int], tol: float) -> tuple[float, tuple[int, ...]]:
        """Local search from `placement` for one whose small cuts need little at the error `tol`.

        Returns:
            The sum of the logarithms of those needs, and the placement.
        """
        current = np.array(placement, np.intp)
        while True:
            around = current[_neighbours(len(current))]
            scores = np.log(self.needs(around, tol, likely=True, small=True)).sum(1).round(9)
            best = int(scores.argmin())
            if best == 0:
                return float(scores[0]), tuple(current.tolist())
            current = around[best]

    def ranked(self, tol: float) -> Array:
        """All placements, by the sum of the logarithms of their cuts' needs at the error `tol`."""
        placements = self.topology.placements
        scores = np.log(self.needs(placements, tol, likely=True)).sum(1).round(9)
        return np.asarray(placements[np.argsort(scores, kind="stable")])

    def repair(self, placements: Array, ranks: Array, needs: Array) -> Array:
        """`ranks` raised until they meet `needs` or `max_rank` binds, with spare ones lowered."""
        ranks, wanted = ranks.astype(float), np.log(needs) - _LOG_SLACK
        if not ranks.shape[1]:
            return ranks
        rows = np.arange(len(ranks))
        while True:
            lack = np.maximum(wanted - np.log(ranks) @ self._cut.T, 0)
            step = np.maximum(ranks // REPAIR_STEPS, 1).clip(max=self.max_rank - ranks)
            price = self.core_sizes(placements, ranks) @ self._ends.T
            value = (lack @ self._cut) * (step > 0) / price
            bond = value.argmax(1)
            active = value[rows, bond] > 0
            if not active.any():
                break
            ranks[rows, bond] += step[rows, bond] * active
        while True:
            slack = np.log(ranks) @ self._cut.T - wanted
            spare = np.where(self._cut > 0, slack[:, :, None], inf).min(1, initial=inf)
            lowest = np.ceil(ranks * np.exp(-np.maximum(spare, 0))).clip(1, ranks)
            saving = (1 - lowest / ranks) * (self.core_sizes(placements, ranks) @ self._ends.T)
            if not saving.any():
                return ranks
            bond = saving.argmax(1)
            ranks[rows, bond] = lowest[rows, bond]

    def passes(self, ranks: Array, needs: Array) -> Array:
        """Whether `ranks` meet `needs` on every cut: (candidates,)."""
        return np.asarray((np.log(ranks) @ self._cut.T >= np.log(needs) - _LOG_SLACK).all(1))

    def below(self, placements: Array, tol: float, limit: int) -> tuple[Array, Array] | None:
        """All candidates on `placements`, under `limit` parameters, that pass every cut at `tol`.

        Returns:
            Their placements and ranks, by branch and bound; or None if they are too many to list.
        """
        needs = self.needs(placements, tol, likely=False, small=True)
        feasible = self.least_params(needs) < limit
        placements, needs = placements[feasible], needs[feasible]
        bonds = len(self.topology.edges)
        which, ranks = np.arange(len(placements)), np.ones((len(placements), bonds))
        for bond in range(bonds + 1):
            # A cut with one bond still open fixes that bond's least rank.
            for cut in np.flatnonzero(self._cut[:, bond:].sum(1) == 1):
                last = int(np.flatnonzero(self._cut[cut])[-1])
                if bond == 0 or self._cut[cut, bond - 1]:
                    closed = ranks[:, np.flatnonzero(self._cut[cut, :bond])].prod(1)
                    ranks[:, last] = np.maximum(ranks[:, last], np.ceil(needs[which, cut] / closed))
            sizes = self.core_sizes(placements[which], ranks)
            room = limit - 1 - sizes.sum(1)
            alive = (room >= 0) & (ranks <= self.max_rank).all(1)
            which, ranks, sizes, room = which[alive], ranks[alive], sizes[alive], room[alive]
            if bond < bonds:
                now = ranks[:, bond]
                more = np.minimum(room * now // (sizes @ self._ends[bond]), self.max_rank - now)
                counts = 1 + more.astype(int)
                if counts.sum() > MAX_ROWS:
                    return None
                which, ranks = which.repeat(counts), ranks.repeat(counts, axis=0)
                ranks[:, bond] += np.arange(len(ranks)) - (counts.cumsum() - counts).repeat(counts)
        left, index = np.unique(which, return_inverse=True)
        good = self.passes(ranks, self.needs(placements[left], tol, likely=False)[index])
        # A rank above the product of a core's other axes is the same structure as a cheaper one.
        for bond, ends in enumerate(self._ends):
            good &= ranks[:, bond] ** 2 <= sizes[:, ends > 0].min(1, initial=inf)
        return placements[which[good]], ranks[good]

    def least_params(self, needs: Array) -> Array:
        """A lower bound on the parameters for each row of `needs`, by the AM-GM inequality.

        The product of the core sizes is the tensor's size times each rank squared, and a set of
        cuts that crosses no bond more than k times bounds the product of the ranks to the k.
        """
        log_ranks = np.zeros(len(needs))
        for width in range(1, SMALL_WIDTH + 1):
            chosen = self._width == width
            if chosen.any():
                crossings = self._cut[chosen].sum(0).max()
                log_ranks = np.maximum(log_ranks, np.log(needs[:, chosen]).sum(1) / crossings)
        count = len(self.topology.slots)
        bound = count * np.exp((np.log(self._sizes).sum() + 2 * log_ranks) / count)
        return np.asarray(bound - 1e-6)  # so that rounding cannot lift it past a whole number


def screen_of(spectra: Spectra, structure: Structure, max_rank: int) -> tuple[Screen, Array]:
    """The screen of the graph of `structure`, and its placement in that screen: (1, slots)."""
    groups = tuple(modes for modes in structure.modes if modes)
    topology = Topology(tuple(int(bool(modes)) for modes in structure.modes), structure.edges)
    return Screen(spectra, topology, groups, max_rank), np.arange(len(groups))[None]
