"""What a search has achieved, in terms that do not depend on the engine."""

from dataclasses import dataclass

from tnsearch.fitting.fitter import Fitted


@dataclass(frozen=True)
class Snapshot:
    """The part of a search that any version of the engine can go on from.

    Attributes:
        front: The Pareto front, smallest first, as networks of the normalized target.
        population: The networks that were kept as parents.
        fits: Finished jobs that found a network.
        jobs: All finished jobs, and so the number of the next ticket.
        work: Nominal seconds spent.
        baseline: (params, error) of SVDs along the graph with the modes in the given order.
        generation: The number of the generation under way.
    """

    front: list[Fitted]
    population: list[Fitted]
    fits: int
    jobs: int
    work: float
    baseline: list[tuple[int, float]]
    generation: int = 0
