"""A thorough fit of one given structure."""

from contextlib import suppress

import numpy as np

from tnsearch.errors import InputError
from tnsearch.fitting.gauge import gauge
from tnsearch.fitting.inherit import inherit
from tnsearch.fitting.solve import HOT, Effort, Solver
from tnsearch.fitting.targets.base import Check, Target
from tnsearch.fitting.targets.dense import DenseTarget
from tnsearch.fitting.targets.masked import MaskedTarget
from tnsearch.network import Network, Structure

EXACT = 1e-12
_WORK = 3.0  # nominal seconds after which no further start is tried


def fit_structure(
    target: Target, structure: Structure, start: Network | None, seed: int, check: Check
) -> tuple[Network, float]:
    """The best network of exactly this structure from several starts, and its error.

    The starts are `start`, if given, then random cores; or SVDs, if there are no loops.
    """
    rng = np.random.default_rng(seed)
    slim = structure.usable()
    found: list[tuple[Network, float]] = []
    by_svd = isinstance(target, DenseTarget) and not slim.loops
    if isinstance(target, DenseTarget) and by_svd:
        svd = _widen(target.decompose(slim, EXACT, EXACT, check), slim)
        found.append((svd, target.error(svd)))
    starts: list[Network | None] = (
        [] if start is None else [inherit(gauge(start)[0], slim, None, rng)]
    )
    starts += [svd] if by_svd else [None] * 6
    work = 0.0
    for i, first in enumerate(starts):
        error = min((error for _, error in found), default=1.0)
        if error <= EXACT or (found and work > _WORK and i > (start is not None)):
            break
        ridge = HOT * (1, 5)[i % 2] if first is None else 1e-3
        solver = Solver(
            target, slim, Effort(60, ridge, EXACT, EXACT, shrink=0.5 if target.incomplete else 2e-3)
        )
        if not solver.affordable:
            raise InputError("the structure's ranks are too high to fit in memory")
        with suppress(np.linalg.LinAlgError), np.errstate(all="ignore"):
            found.append(solver.fit(first or target.random_start(slim, rng), check))
        work += solver.work
    best, error = min(found, key=lambda fit: fit[1])
    return _widen(best, structure), error


def refit(
    target: MaskedTarget, network: Network, shrink: float | None, error: float, check: Check
) -> Network:
    """Fit the held-out entries too, under the ridge that gave this held-out `error`."""
    whole = target.unheld()
    ridge = min((shrink or 0.5) * error**2, HOT)
    before = whole.error(network)
    effort = Effort(12, ridge, EXACT, error, shrink=ridge / max(before, EXACT) ** 2)
    with suppress(np.linalg.LinAlgError), np.errstate(all="ignore"):
        refitted, after = Solver(whole, network.structure, effort).fit(network, check)
        return refitted if after < 1.1 * before else network
    return network


def _widen(network: Network, structure: Structure) -> Network:
    """The same tensor on a structure with higher ranks."""
    cores = [
        np.pad(core, [(0, new - old) for new, old in zip(shape, core.shape, strict=True)])
        if shape
        else core
        for core, shape in zip(network.cores, structure.core_shapes, strict=True)
    ]
    return Network(structure, tuple(cores))
