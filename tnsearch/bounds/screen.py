"""Screening by cut spectra: which ranks and placements on a graph can reach an error at all.

If a cut through the network has capacity c, the product of its ranks, the unfolding between its
two sides has rank at most c. So every cut needs at least the rank that the unfolding does.
Arrays here have one row per candidate.
"""

from collections.abc import Sequence
from functools import cache
from itertools import combinations, permutations
from math import inf, prod

import numpy as np

from tnsearch.bounds.spectra import Spectra, bitmask
from tnsearch.network import Array, Groups, Structure
from tnsearch.network.topology import Topology

SMALL_ROWS = 64
"""Placements are compared on unfoldings up to this size, or on pairs of modes if larger."""
MAX_ROWS = 60_000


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
    """A topology whose slots are filled with groups of modes, and the cuts that bound its ranks."""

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
        # Larger cuts are read as long as one candidate's take no more than a fraction of a second.
        share, entries = 2e10 / max(1, len(cut)), float(prod(spectra.shape))
        self._large = max(
            self._small, min(16 * self._small, share / entries, (share / 10) ** (1 / 3))
        )

    def structure(self, placement: Sequence[int], ranks: Sequence[int]) -> Structure:
        held = self.topology.place(placement)
        modes = tuple(tuple(m for group in groups for m in self.groups[group]) for groups in held)
        return Structure(self._spectra.shape, modes, self.topology.edges, tuple(map(int, ranks)))

    def needs(self, placements: Array, tol: float, likely: bool, small: bool = False) -> Array:
        """The capacity that each cut needs: (candidates, cuts)."""
        masks = self._masks[placements] @ self._sides
        if small:
            return self._spectra.needs(masks * (self._width <= 3), tol, likely, self._small)
        return self._spectra.needs(masks, tol, likely, self._large)

    def deficient(self, placements: Array) -> bool:
        """Whether a cut has less than full rank: a sign that an exact fit could be small."""
        return self._spectra.deficient(self._masks[placements] @ self._sides)

    def core_sizes(self, placements: Array, ranks: Array) -> Array:
        logs = np.log(self._sizes)[placements] @ self._hosts + np.log(ranks) @ self._ends
        return np.rint(np.exp(logs))  # type: ignore[no-any-return]

    def improve(self, placement: Sequence[int], tol: float) -> tuple[float, tuple[int, ...]]:
        """Descend to a placement whose small cuts need little. Returns its score, too."""
        current = np.array(placement, np.intp)
        while True:
            around = current[_neighbours(len(current))]
            scores = np.log(self.needs(around, tol, likely=True, small=True)).sum(1).round(9)
            best = int(scores.argmin())
            if best == 0:
                return float(scores[0]), tuple(current.tolist())
            current = around[best]

    def repair(self, placements: Array, ranks: Array, needs: Array) -> Array:
        """Raise ranks until every cut passes, or `max_rank` binds; then lower the spare ones."""
        ranks, wanted = ranks.astype(float), np.log(needs) - 1e-9
        if not ranks.shape[1]:
            return ranks
        rows = np.arange(len(ranks))
        while True:
            lack = np.maximum(wanted - np.log(ranks) @ self._cut.T, 0)
            step = np.maximum(ranks // 8, 1).clip(max=self.max_rank - ranks)
            price = self.core_sizes(placements, ranks) @ self._ends.T
            value = (lack @ self._cut) * (step > 0) / price
            bond = value.argmax(1)
            active = value[rows, bond] > 0
            if not active.any():
                break
            ranks[rows, bond] += step[rows, bond] * active
        while True:
            slack = np.log(ranks) @ self._cut.T - wanted
            spare = np.where(self._cut > 0, slack[:, :, None], inf).min(1, initial=50.0)
            lowest = np.ceil(ranks * np.exp(-np.maximum(spare, 0))).clip(1, ranks)
            saving = (1 - lowest / ranks) * (self.core_sizes(placements, ranks) @ self._ends.T)
            if not saving.any():
                return ranks
            bond = saving.argmax(1)
            ranks[rows, bond] = lowest[rows, bond]

    def passes(self, ranks: Array, needs: Array) -> Array:
        return np.asarray((np.log(ranks) @ self._cut.T >= np.log(needs) - 1e-9).all(1))

    def below(self, placements: Array, tol: float, limit: int) -> tuple[Array, Array] | None:
        """All placements and ranks with fewer than `limit` parameters that pass every cut.

        Branch and bound, one bond at a time. None if they are too many to list.
        """
        needs = self.needs(placements, tol, likely=False, small=True)
        hopeful = self.least_params(needs) < limit
        placements, needs = placements[hopeful], needs[hopeful]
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
        """A floor for each placement: the cores' mean size is at least their geometric mean.

        The product of the core sizes is the tensor's size times each rank squared, and a set of
        cuts that crosses no bond more than k times bounds the product of the ranks to the k.
        """
        log_ranks = np.zeros(len(needs))
        for width in (1, 2, 3):
            chosen = self._width == width
            if chosen.any():
                crossings = self._cut[chosen].sum(0).max()
                log_ranks = np.maximum(log_ranks, np.log(needs[:, chosen]).sum(1) / crossings)
        count = len(self.topology.slots)
        return np.asarray(
            count * np.exp((np.log(self._sizes).sum() + 2 * log_ranks) / count) - 1e-6
        )


def screen_of(spectra: Spectra, structure: Structure, max_rank: int) -> tuple[Screen, Array]:
    """The screen of a structure's own graph, and the structure's placement in it."""
    groups = tuple(modes for modes in structure.modes if modes)
    topology = Topology(tuple(int(bool(modes)) for modes in structure.modes), structure.edges)
    return Screen(spectra, topology, groups, max_rank), np.arange(len(groups))[None]
