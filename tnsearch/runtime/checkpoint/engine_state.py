"""The names under which a checkpoint stores the engine's exact state."""

from tnsearch.bounds.shortlist import Shortlist
from tnsearch.evolution.jobs import GrowthJob, Job, PreconditionedJob
from tnsearch.evolution.mutation import Mover, WalkJob
from tnsearch.evolution.rounding import LadderJob, TreeJob, TrimJob
from tnsearch.evolution.space import Space
from tnsearch.evolution.state import Member, State, Ticket
from tnsearch.fitting.fitter import Fitted
from tnsearch.fitting.solve import Effort
from tnsearch.network import Network, Structure, Tensorization
from tnsearch.objective.goal import Goal
from tnsearch.objective.objective import Objective

ENGINE_VERSION = 1
"""Raise this when a stored name below changes, or when the same state would take another course.
Runs saved by another version then go on from the durable part of their checkpoint."""

_JOB = "structure effort seed free parent pair"

SCHEMA: dict[str, tuple[type, str]] = {
    "state": (
        State,
        "draws asked fits work seeding improved pending filled seeds ready front population "
        "elites shortlists tried record barren trimmed rate baseline",
    ),
    "ticket": (Ticket, "job origin family line entry number"),
    "member": (Member, "fitted family failures"),
    "shortlist": (Shortlist, "limit floor partial taken full placements ranks params tries errors"),
    "job": (Job, _JOB),
    "preconditioned_job": (PreconditionedJob, f"{_JOB} widen_to"),
    "growth_job": (GrowthJob, f"{_JOB} size max_rank max_work"),
    "walk_job": (WalkJob, f"{_JOB} start mover min_work"),
    "tree_job": (TreeJob, f"{_JOB} goal rungs"),
    "ladder_job": (LadderJob, f"{_JOB} space"),
    "trim_job": (TrimJob, f"{_JOB} start rate"),
    "mover": (Mover, "space aim odds effort"),
    "space": (Space, "topology groupings max_rank order seeds"),
    "objective": (Objective, "goal params error worst rate"),
    "goal": (Goal, "entries exact tol max_params penalty validated"),
    "effort": (Effort, "sweeps ridge enough wanted limit loss shrink"),
    "fitted": (Fitted, "network weights error shrink"),
    "network": (Network, "structure cores"),
    "structure": (Structure, "shape modes edges ranks tensorization"),
    "tensorization": (Tensorization, "shape factors groups"),
}
"""Stored name: (dataclass, its stored keys). A key is also its attribute's name; after renaming
an attribute, write `key=attribute`, and earlier checkpoints still resume exactly."""
