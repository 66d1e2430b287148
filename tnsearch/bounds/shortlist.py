"""Every structure of one family that passes the screen below some size, and their failures."""

from dataclasses import dataclass, field
from math import ceil

import numpy as np

from tnsearch.bounds.screen import Screen
from tnsearch.network import Array, Groups, Structure

MAX_PLACEMENTS = 25_000
"""The most placements that are all listed. More proves optimality on more graphs, and is slower."""
NEAR_MISS = 0.004
"""A fit that ends below this error is retried in full. Higher spends more on wide misses."""
MIN_TRIES = 3
"""About the tries that even the widest miss gets. More misses fewer exact fits, and is slower."""
LIMIT_STEP, LIMIT_TRIES = 0.88, 4
"""The factor that lowers a limit with too many candidates, and how often. Finer lists more."""

Entry = tuple[tuple[int, ...], tuple[int, ...]]
"""A placement and its ranks."""


def _empty() -> Array:
    return np.zeros(0)


@dataclass
class Shortlist:
    """Candidates, smallest first, one row each.

    Attributes:
        limit: The list holds all that pass with fewer parameters than this.
        floor: No structure of the family with fewer parameters can reach the error.
        partial: The list covers only the best placements, because all would be too many.
        taken: Fits handed out.
        full: A longer list would be too long.
        placements, ranks, params: The candidates, as in `Screen`, and their sizes.
        tries, errors: The failed fits of a candidate or of one that contains it, and their error.
    """

    limit: int = 0
    floor: int = 0
    partial: bool = False
    taken: int = 0
    full: bool = False
    placements: Array = field(default_factory=_empty)
    ranks: Array = field(default_factory=_empty)
    params: Array = field(default_factory=_empty)
    tries: Array = field(default_factory=_empty)
    errors: Array = field(default_factory=_empty)

    def extend(self, screen: Screen, fixed: bool, elites: Groups, tol: float, limit: int) -> None:
        """List the candidates up to a higher `limit`, or as far as they are few enough.

        Args:
            screen: The family's screen.
            fixed: Whether `elites` are the only placements allowed, and not just the best.
            elites: The placements to list if all would be too many.
            tol: The error to reach.
        """
        found = None
        if not self.partial and (fixed or screen.topology.count() <= MAX_PLACEMENTS):
            everywhere = np.array(elites) if fixed else screen.topology.placements
            if (found := screen.below(everywhere, tol, limit)) is None:
                needs = screen.needs(everywhere, tol, likely=False, small=True)
                self.floor = max(self.floor, ceil(screen.least_params(needs).min()))
        self.partial = found is None
        for _ in range(LIMIT_TRIES):
            if found is None and (found := screen.below(np.array(elites), tol, limit)) is None:
                self.full, limit = True, int(LIMIT_STEP * limit)
        if found is not None and limit > self.limit:
            self.replace(screen, found, limit)

    def replace(self, screen: Screen, found: tuple[Array, Array], limit: int) -> None:
        """List `found`, the placements and ranks below `limit`, keeping their past failures."""
        before = zip(self.placements, self.ranks, self.tries, self.errors, strict=True)
        known = {(p.tobytes(), r.tobytes()): (tries, error) for p, r, tries, error in before}
        params = screen.core_sizes(*found).sum(1)
        rising = np.argsort(params, kind="stable")
        self.placements, self.ranks, self.params = (array[rising] for array in (*found, params))
        rows = zip(self.placements, self.ranks, strict=True)
        records = [known.get((p.tobytes(), r.tobytes()), (0, 1)) for p, r in rows]
        self.tries, self.errors = np.array(records, float).reshape(-1, 2).T.copy()
        self.limit = limit
        if not self.partial:
            self.floor = int(params.min(initial=limit))

    def open_rows(self, below: float, most: int) -> Array:
        """The rows of the candidates with under `below` parameters that are next in line.

        A failed fit proves nothing, so a near miss gets `most` tries, and a wide one fewer.
        """
        tries, errors = self.tries[self.params < below], self.errors[self.params < below]
        spent = tries * (errors / NEAR_MISS).clip(1, max(1, most / MIN_TRIES))
        return np.flatnonzero(spent == spent.min(initial=most - 1))

    def take(self, screen: Screen, row: int) -> tuple[Structure, Entry]:
        """Count a try of `row`. Returns its structure on `screen`, and its entry."""
        self.tries[row] += 1
        self.taken += 1
        entry = tuple(self.placements[row].tolist()), tuple(map(int, self.ranks[row]))
        return screen.structure(*entry), entry

    def failed(self, entry: Entry, error: float) -> None:
        """Record that a fit of `entry` ended at `error`, also for the structures inside it."""
        inside = (self.placements == entry[0]).all(1) & (self.ranks <= entry[1]).all(1)
        for row in np.flatnonzero(inside & (self.ranks == entry[1]).all(1)):
            error = min(error, self.errors[row])
            first = self.tries[inside] < self.tries[row]
            self.errors[inside] = np.where(first, error, np.maximum(self.errors[inside], error))
            self.errors[row] = error
            self.tries[inside] = np.maximum(self.tries[inside], self.tries[row])
