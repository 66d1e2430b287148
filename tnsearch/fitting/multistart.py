"""A thorough fit of one given structure."""

from contextlib import suppress
from itertools import cycle

import numpy as np

from tnsearch.errors import InputError
from tnsearch.fitting import tuning
from tnsearch.fitting.gauge import gauge
from tnsearch.fitting.inherit import inherit
from tnsearch.fitting.solve import Effort, Solver
from tnsearch.fitting.targets.base import Check, Target
from tnsearch.network import Approximation, Network, Structure

EXACT = 1e-12
"""An error that is only rounding, so that no further sweep or start can lower it."""


def fit_structure(
    target: Target, structure: Structure, start: Network | None, seed: int, check: Check
) -> Approximation:
    """The best network of exactly `structure` for `target`, from several starts.

    Args:
        start: Cores to try first. Then come SVDs if there are no loops, or else random cores.
        seed: Seeds the random cores.
        check: Called between steps.

    Raises:
        InputError: The ranks are too high to fit in memory.
    """
    rng = np.random.default_rng(seed)
    slim = structure.usable()
    found: list[Approximation] = []
    starts: list[Network | None] = [inherit(gauge(start)[0], slim, None, rng)] if start else []
    if target.decomposable and not slim.loops:
        svd = _widen(target.decompose(slim, EXACT, EXACT, check), slim)
        found.append(Approximation(svd, target.error(svd)))
        starts.append(svd)
    else:
        starts += [None] * tuning.MULTISTART_STARTS
    shrink = tuning.COMPLETION_RIDGE if target.incomplete else tuning.RESIDUAL_RIDGE
    work = 0.0
    for i, (first, factor) in enumerate(zip(starts, cycle(tuning.MULTISTART_RIDGE_FACTORS))):
        error = min((fit.error for fit in found), default=1.0)
        if error <= EXACT or (found and work > tuning.MULTISTART_WORK and i > (start is not None)):
            break
        ridge = tuning.INITIAL_RIDGE * factor if first is None else tuning.WARM_START_RIDGE
        effort = Effort(tuning.MULTISTART_SWEEPS, ridge, EXACT, EXACT, shrink=shrink)
        solver = Solver(target, slim, effort)
        if not solver.affordable:
            raise InputError("the structure's ranks are too high to fit in memory")
        with suppress(np.linalg.LinAlgError), np.errstate(all="ignore"):
            found.append(solver.fit(first or target.random_start(slim, rng), check))
        work += solver.work
    best = min(found, key=lambda fit: fit.error)
    return Approximation(_widen(best.network, structure), best.error)


def refit(
    target: Target, network: Network, shrink: float | None, error: float, check: Check
) -> Network:
    """Fit `network` to the held-out entries of `target` too, under the ridge that it ended with.

    Args:
        shrink: The `Effort.shrink` of its fit, if known.
        error: Its error on the held-out entries.
        check: Called between steps.

    Returns:
        The new network, or the same one if the fit diverges or is clearly worse.
    """
    whole = target.without_holdout()
    ridge = min((shrink or tuning.COMPLETION_RIDGE) * error**2, tuning.INITIAL_RIDGE)
    before = whole.error(network)
    effort = Effort(
        tuning.REFIT_SWEEPS, ridge, EXACT, error, shrink=ridge / max(before, EXACT) ** 2
    )
    with suppress(np.linalg.LinAlgError), np.errstate(all="ignore"):
        after = Solver(whole, network.structure, effort).fit(network, check)
        return after.network if after.error < tuning.REFIT_ERROR_GROWTH * before else network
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
