"""Generated inputs with odd sizes, unlike those of the other tables."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import prod
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from PIL import Image

import tnsearch
from problems.measure import Array
from tnsearch import io
from tnsearch.objective.checks import make_goal

T = TypeVar("T")


@dataclass(frozen=True)
class Inputs:
    """The small or the large inputs, each made when first used. Files go into `folder`."""

    folder: Path
    large: bool

    def size(self, small: T, large: T) -> T:
        return large if self.large else small

    @cached_property
    def rng(self) -> np.random.Generator:
        return np.random.default_rng(0)

    def field(self, shape: Sequence[int]) -> Array:
        """A smooth function with a little noise."""
        axes = np.ix_(*[np.linspace(0, 1 + k, length) for k, length in enumerate(shape)])
        waves = np.sin(3 * sum(axes)) + 1 / (0.3 + sum(np.square(axis - 0.4) for axis in axes))
        return np.asarray(waves + 0.01 * self.rng.standard_normal(shape))

    @cached_property
    def searched(self) -> Array:
        return self.field(self.size((7, 9, 11, 5), (23, 19, 29, 17)))

    @cached_property
    def tensor(self) -> Array:
        return self.field(self.size((7, 9, 11, 5), (53, 41, 47, 43)))

    @cached_property
    def photo(self) -> Path:
        shade = self.field(self.size((90, 130, 3), (1130, 1710, 3)))
        pixels = 255 * (shade - shade.min()) / np.ptp(shade)
        Image.fromarray(pixels.astype(np.uint8)).save(self.folder / "photo.jpg", quality=90)
        return self.folder / "photo.jpg"

    @cached_property
    def samples(self) -> Array:
        """A Markov chain with three states, and its columns shuffled."""
        steps = self.rng.choice(3, self.size((400, 12), (50_000, 60)), p=[0.8, 0.15, 0.05])
        return self.rng.permutation(steps.cumsum(1) % 3, axis=1)

    @cached_property
    def table(self) -> Path:
        """`samples` with a header."""
        path, names = self.folder / "samples.csv", [f"q{k}" for k in range(self.samples.shape[1])]
        np.savetxt(path, self.samples, "%d", ",", header=",".join(names), comments="")
        return path

    @cached_property
    def ring(self) -> tnsearch.Result:
        """A front of rings in the shape of `tensor`."""
        return self._front(self.tensor.shape, None, None)

    @cached_property
    def picture(self) -> tnsearch.Result:
        """A front of rings for `photo`, which is padded and tensorized."""
        data = tnsearch.read(self.photo)
        return self._front(data.shape, "auto", data.source)

    def network(self, structure: tnsearch.Structure) -> tnsearch.Network:
        cores = [self.rng.standard_normal(shape) for shape in structure.core_shapes]
        return tnsearch.Network(structure, tuple(core / core[0].size ** 0.25 for core in cores))

    def _front(self, shape: Sequence[int], tensorize: Any, source: Any) -> tnsearch.Result:
        """Random cores cost as much to use as fitted ones, and nothing to find."""
        ranks = range(1, self.size(5, 13))
        structures = [io.make_structure(shape, "ring", [rank], None, tensorize) for rank in ranks]
        front = tuple(tnsearch.Point(self.network(s), 1 / (1 + s.ranks[0])) for s in structures)
        order = structures[0].order
        return tnsearch.Result(
            front,
            len(front) - 1,
            make_goal(prod(shape), 1e-10, tol=front[-1].error),
            "ring",
            len(front),
            "converged",
            seconds=len(front),
            source=source,
            history=[(k, k, point.params, point.error) for k, point in enumerate(front)],
            mutual_information=self.rng.random((order, order)),
            seriation=tuple(range(order)),
            generations=tuple(
                tnsearch.Generation(k, k, k, p.params, p.error, 2 * p.params, 2 * p.error)
                for k, p in enumerate(front)
            ),
        )
