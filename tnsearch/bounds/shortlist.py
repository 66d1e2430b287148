"""Every structure of one family that passes the screen below some size, and their failures."""

from dataclasses import dataclass, field
from math import ceil

import numpy as np

from tnsearch.bounds.screen import Screen
from tnsearch.network import Array, Groups, Structure

MAX_PLACEMENTS = 25_000
NEAR = 0.004
"""A fit that ends at this error has often just missed an exact one."""

Entry = tuple[tuple[int, ...], tuple[int, ...]]
"""A placement and its ranks."""


def _nothing() -> Array:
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
        tries, errors: How many fits of a candidate, or of one around it, failed, and by how little.
    """

    limit: int = 0
    floor: int = 0
    partial: bool = False
    taken: int = 0
    full: bool = False
    placements: Array = field(default_factory=_nothing)
    ranks: Array = field(default_factory=_nothing)
    params: Array = field(default_factory=_nothing)
    tries: Array = field(default_factory=_nothing)
    errors: Array = field(default_factory=_nothing)

    def extend(self, screen: Screen, fixed: bool, elites: Groups, tol: float, limit: int) -> None:
        """List the candidates up to a higher limit, or as far as they are few enough.

        Args:
            fixed: Whether `elites` are the only placements allowed, and not just the best.
        """
        found = None
        if not self.partial and (fixed or screen.topology.count() <= MAX_PLACEMENTS):
            everywhere = np.array(elites) if fixed else screen.topology.placements
            if (found := screen.below(everywhere, tol, limit)) is None:
                needs = screen.needs(everywhere, tol, likely=False, small=True)
                self.floor = max(self.floor, ceil(screen.least_params(needs).min()))
        self.partial = found is None
        for _ in range(4):
            if found is None and (found := screen.below(np.array(elites), tol, limit)) is None:
                self.full, limit = True, int(0.88 * limit)
        if found is not None and limit > self.limit:
            self.replace(screen, found, limit)

    def replace(self, screen: Screen, found: tuple[Array, Array], limit: int) -> None:
        """List these placements and ranks instead, with what is known of them."""
        before = zip(self.placements, self.ranks, self.tries, self.errors, strict=True)
        known = {(p.tobytes(), r.tobytes()): (tries, error) for p, r, tries, error in before}
        params = screen.core_sizes(*found).sum(1)
        rising = np.argsort(params, kind="stable")
        self.placements, self.ranks, self.params = (
            found[0][rising],
            found[1][rising],
            params[rising],
        )
        rows = zip(self.placements, self.ranks, strict=True)
        records = [known.get((p.tobytes(), r.tobytes()), (0, 1)) for p, r in rows]
        self.tries, self.errors = np.array(records, float).reshape(-1, 2).T.copy()
        self.limit = limit
        if not self.partial:
            self.floor = int(params.min(initial=limit))

    def open_rows(self, below: float, most: int) -> Array:
        """The candidates under this size that are next in line.

        A failed fit proves nothing, so a near miss gets `most` tries, and a wide one fewer.
        """
        tries, errors = self.tries[self.params < below], self.errors[self.params < below]
        spent = tries * (errors / NEAR).clip(1, max(1, most / 3))
        return np.flatnonzero(spent == spent.min(initial=most - 1))

    def take(self, screen: Screen, row: int) -> tuple[Structure, Entry]:
        self.tries[row] += 1
        self.taken += 1
        entry = tuple(self.placements[row].tolist()), tuple(map(int, self.ranks[row]))
        return screen.structure(*entry), entry

    def failed(self, entry: Entry, error: float) -> None:
        """Count the try against the structures inside this one, too."""
        inside = (self.placements == entry[0]).all(1) & (self.ranks <= entry[1]).all(1)
        for row in np.flatnonzero(inside & (self.ranks == entry[1]).all(1)):
            error = min(error, self.errors[row])
            first = self.tries[inside] < self.tries[row]
            self.errors[inside] = np.where(first, error, np.maximum(self.errors[inside], error))
            self.errors[row] = error
            self.tries[inside] = np.maximum(self.tries[inside], self.tries[row])
