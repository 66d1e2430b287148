"""Jobs that fit structures from random cores."""

from collections.abc import Sequence

import numpy as np

from tnsearch.evolution import tuning
from tnsearch.evolution.context import Context, seed_from
from tnsearch.evolution.jobs import Job, PreconditionedJob
from tnsearch.evolution.race import RaceJob
from tnsearch.fitting import tuning as fitting
from tnsearch.fitting.solve import Effort
from tnsearch.network import Structure
from tnsearch.objective.objective import Objective


def _ridge(structure: Structure) -> float:
    return fitting.INITIAL_RIDGE * (tuning.INTERNAL_CORE_RIDGE if () in structure.modes else 1)


def from_scratch(context: Context, structure: Structure, rng: np.random.Generator) -> Job:
    """The job that fits `structure` for the search's own objective, and inherits nothing."""
    objective = context.objective
    if objective.exact_recovery:
        return _recovery(context, structure, rng)
    wanted = objective.error_for(structure.params, objective.cost_of(context.leader(objective)))
    effort = context.effort(objective, tuning.RESTART_SWEEPS, _ridge(structure), wanted)
    return Job(structure, effort, seed_from(rng), context.space.free)


def race_from_scratch(
    context: Context,
    structures: Sequence[Structure],
    objective: Objective,
    rng: np.random.Generator,
) -> Job:
    """The job that races `structures` from random cores."""
    first, *others = structures
    return RaceJob(
        first,
        context.effort(objective, context.policy.sweeps, _ridge(first), objective.tol),
        seed_from(rng),
        context.space.free,
        siblings=tuple((structure, None) for structure in others),
        objective=objective,
        bar=objective.cost_of(context.leader(objective)) + tuning.SEED_MARGIN,
        max_work=tuning.ANNEAL_SHARE * context.budget,
    )


def _recovery(context: Context, structure: Structure, rng: np.random.Generator) -> Job:
    """A try at an exact fit. Graphs with more local minima get stronger means against them."""
    objective, seed, free = context.objective, seed_from(rng), context.space.free
    most = context.space.max_rank

    def effort(schedule: tuple[int, float, float]) -> Effort:
        sweeps, low, high = schedule
        ridge = _ridge(structure) * rng.uniform(low, high)
        return context.effort(objective, sweeps, ridge, objective.tol)

    if not context.target.preconditionable:
        return Job(structure, effort(tuning.DIRECT_RECOVERY), seed, free)
    if structure.loops and () in structure.modes:  # these rarely succeed without ranks to spare
        spare = 1 + (rng.random(len(structure.ranks)) < tuning.DOUBLE_WIDENING_SHARE)
        wider = structure.with_ranks(np.minimum(spare + structure.ranks, most).tolist()).usable()
        return PreconditionedJob(wider, effort(tuning.WIDENED_RECOVERY), seed, free, widen_to=most)
    if structure.loops > 1 or (structure.loops and structure.key in context.state.tried):
        return PreconditionedJob(structure, effort(tuning.PRECONDITIONED_RECOVERY), seed, free)
    return Job(structure, effort(tuning.FIRST_RECOVERY), seed, free)
