"""The Born machine: a distribution over rows, as the square of a matrix product state."""

from tnsearch.models.born.model import BornMachine

__all__ = ["BornMachine"]
