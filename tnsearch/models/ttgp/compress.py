"""Smaller networks for a trained mean, and the choice among them on rows that none has seen."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from math import prod
from typing import Any, NamedTuple

import numpy as np

from tnsearch.api import search
from tnsearch.errors import InputError
from tnsearch.fitting.gauge import gauge, transformed
from tnsearch.fitting.inherit import truncate
from tnsearch.fitting.svd import tails
from tnsearch.models.ttgp.als import affordable
from tnsearch.models.ttgp.rows import evaluate
from tnsearch.network import Array, Network

FLOORS = (1e-3, 1e-1)
"""For each search, the weight of the prior's norm beside the data's. Neither is best everywhere."""
STEP = 0.9
"""Candidates are tried at about this ratio of sizes. Nearer 1 picks finer, and takes more fits."""
STANDARD_ERRORS = 2
"""The margin on a candidate's excess error. More is surer of `tol`, and picks larger networks."""
GIVE_UP = 2
"""A front is left once its excess is surely this many times `tol`. More tries smaller networks."""
MAX_DENSE = 1 << 20
"""The mean of a larger grid is searched as a network. Higher allows SVDs, for memory."""


class Rows(NamedTuple):
    """Some rows of the data.

    Attributes:
        features: For each mode, the whitened features: (rows, size).
        y: The standardized targets: (rows,).
    """

    features: Sequence[Array]
    y: Array

    def part(self, rows: Array) -> "Rows":
        """The rows with the indices `rows`."""
        return Rows([feature[rows] for feature in self.features], self.y[rows])

    def squared_errors(self, mean: Network) -> Array:
        """The squared error of the network `mean` on each row: (rows,)."""
        return np.asarray((evaluate(mean, self.features) - self.y) ** 2)


class Candidate(NamedTuple):
    """A network's score on the validation rows.

    Attributes:
        params: Its number of parameters.
        excess: Its MSE over the teacher's, less 1.
        margin: Two standard errors of `excess`.
    """

    params: int
    excess: float
    margin: float

    @property
    def bound(self) -> float:
        """The most that the excess may be. A gain within the margin is put down to chance."""
        upper = self.excess + self.margin
        return upper if upper < 0 else max(upper, self.margin)


@dataclass(frozen=True)
class Compression:
    """What a compression tried, and what it chose.

    Attributes:
        candidates: By rising size.
        pick: The index of the chosen one.
        target_met: Whether its excess is surely within `tol`.
    """

    candidates: tuple[Candidate, ...]
    pick: int
    target_met: bool

    def __str__(self) -> str:
        lines = [
            f"{'>' if i == self.pick else ' '} {c.params:7,}  {c.excess:+8.2%} ± {c.margin:.2%}"
            for i, c in enumerate(self.candidates)
        ]
        return "\n".join(["   params  validation MSE over the teacher's", *lines])


def searched(mean: Network, features: Sequence[Array], **options: Any) -> Iterator[list[Network]]:
    """The front of a search in each metric, largest first.

    Most of a grid is far from any row, so the plain norm says little about predictions. Each mode
    is weighted by the second moments of its features instead. That keeps every structure, and
    gives the mean squared change of the predictions if the columns are independent.

    Args:
        mean: The network to compress.
        features: For each mode, (rows, size).
        options: Passed to `search`.
    """
    for floor in FLOORS:
        moments = [f.T @ f / len(f) + floor * np.eye(f.shape[1]) for f in features]
        roots = [np.linalg.cholesky(moment).T for moment in moments]
        weighted = transformed(mean, dict(enumerate(roots)))
        small = prod(mean.structure.shape) <= MAX_DENSE
        result = search(
            weighted.contract() if small else weighted, tensorize=None, workers=0, **options
        )
        yield _mapped_back([point.network for point in result.front[::-1]], roots)


def rounded(mean: Network, roots: Sequence[Array]) -> list[Network]:
    """Plain roundings of `mean`, largest first: every bond's SVD cut at one rising tolerance.

    They are made on the grid's values, which `roots`, one (size, size) for each mode, give.
    """
    values, weights = gauge(transformed(mean, dict(enumerate(roots))))
    errors = [tails(shares)[1:] for shares in weights]
    limits = np.unique(np.concatenate([[0], *errors]))
    roundings = [[1 + int((error > limit).sum()) for error in errors] for limit in limits]
    return _mapped_back([gauge(truncate(values, ranks))[0] for ranks in roundings], roots)


def _mapped_back(networks: Sequence[Network], roots: Sequence[Array]) -> list[Network]:
    inverses = dict(enumerate(map(np.linalg.inv, roots)))
    return [transformed(network, inverses) for network in networks]


def choose(
    teacher: Network,
    fronts: Sequence[Iterable[Network]],
    refit: Callable[[Network], Network],
    held: Rows,
    tol: float,
    max_params: int,
) -> tuple[Network, Compression]:
    """The smallest candidate that is surely within `tol`, or else the nearest to being so.

    The margin keeps a small network from winning by chance on a few validation rows.

    Args:
        teacher: The network to compress, which is a candidate too.
        fronts: Lists of other candidates, each largest first.
        refit: Trains a candidate before it is scored.
        held: The validation rows.
        tol: The share by which a candidate's MSE may exceed the teacher's.
        max_params: The most parameters that it may have.

    Returns:
        The chosen network, and the scores of all that were tried.

    Raises:
        InputError: No candidate is within `max_params`.
    """
    reference = held.squared_errors(teacher)

    def scored(network: Network) -> tuple[Candidate, Network]:
        excess = (held.squared_errors(network) - reference) / (reference.mean() or 1)
        margin = STANDARD_ERRORS * excess.std(ddof=1) / len(excess) ** 0.5
        return Candidate(network.params, float(excess.mean()), float(margin)), network

    tried = [scored(teacher)] if teacher.params <= max_params else []
    for front in fronts:
        limit: float = min(max_params, teacher.params - 1)
        for network in front:
            if network.params <= limit and affordable(network.structure):
                limit = network.params * STEP ** len(fronts)
                tried.append(scored(refit(network)))
                if tried[-1][0].excess - tried[-1][0].margin > GIVE_UP * tol:
                    break
    if not tried:
        raise InputError(f"no network within max_params={max_params} was found: raise the cap")
    candidates, networks = zip(*sorted(tried, key=lambda pair: pair[0]), strict=True)
    bounds = [max(tol, candidate.bound) for candidate in candidates]
    pick = bounds.index(min(bounds))
    return networks[pick], Compression(candidates, pick, bounds[pick] <= tol)
