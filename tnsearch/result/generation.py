"""The state of a search's population at the end of one generation."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Generation:
    """One generation of the genetic algorithm.

    Attributes:
        generation: Its number. The first population, of seeds, is generation 0.
        fits: How many candidates had been fitted when it ended.
        seconds: How long the search had run when it ended.
        best_params: The size of the network that served the goal best.
        best_error: That network's relative error.
        median_params: The median size in the population.
        median_error: The median relative error in the population.
    """

    generation: int
    fits: int
    seconds: float
    best_params: int
    best_error: float
    median_params: float
    median_error: float
