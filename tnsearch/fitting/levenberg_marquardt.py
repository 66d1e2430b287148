"""Levenberg-Marquardt on all cores at once, for networks small enough to hold the Jacobian."""

from collections.abc import Callable
from itertools import accumulate, pairwise
from math import prod
from typing import Any

import numpy as np

from tnsearch.backend.cost import CALL, COPY, FLOP
from tnsearch.fitting import tuning
from tnsearch.fitting.gauge import balance
from tnsearch.fitting.svd import GRAM_ROUNDING, lapack
from tnsearch.network import Array, Network, Structure
from tnsearch.network.plan import Plan, Term, replay

_CORE_CALLS, _STEP_CALLS, _JACOBIAN_COPIES = 12, 60, 3
"""The cost of a step: calls for each core, further calls, and copies of the Jacobian."""
_SYMMETRY_GAIN = 1.5
"""How many times faster a matrix's product with its own transpose is than a general one."""


def step_work(structure: Structure) -> float:
    """Nominal seconds for one step on `structure`."""
    entries, params = prod(structure.shape), structure.params
    calls = _CORE_CALLS * len(structure.modes) + _STEP_CALLS
    each = params * FLOP / _SYMMETRY_GAIN + _JACOBIAN_COPIES * COPY
    return calls * CALL + entries * params * each + params**3 * FLOP


class Jacobian:
    """The derivative of the tensor of `structure` with respect to its parameters, in `dtype`.

    Attributes:
        ends: Where each core starts and stops in the vector of parameters.
    """

    def __init__(self, structure: Structure, dtype: np.dtype[Any]) -> None:
        self._plan = plan = Plan(dict(enumerate(structure.shape + structure.ranks)))
        cores = [plan.term(labels) for labels in structure.labels]
        one = plan.term(())

        def running(terms: list[Term]) -> list[Term]:
            return list(accumulate(terms, plan.pair, initial=one))

        before, after = running(cores[:-1]), running(cores[:0:-1])[::-1]
        self._dtype = dtype
        self._matrix = np.zeros((structure.params, prod(structure.shape)), dtype)
        self.ends = list(pairwise(accumulate(map(prod, structure.core_shapes), initial=0)))
        self._blocks = []
        for v, (start, stop) in enumerate(self.ends):
            modes = structure.modes[v]
            bonds = structure.labels[v][len(modes) :]
            others = [m for m in range(structure.order) if m not in modes]
            shape = (plan.size(bonds), *[structure.shape[m] for m in others])
            environment = plan.pair(before[v], after[v])
            read = plan.view(environment, plan.term((*bonds, *others)).labels, shape)
            # A core's entry moves only the slice of the tensor that has the same mode indices.
            rows = self._matrix[start:stop].reshape(-1, shape[0], *structure.shape)
            indices = np.ndindex(*[structure.shape[m] for m in modes])
            rows = rows.transpose(0, *[2 + m for m in modes], 1, *[2 + m for m in others])
            self._blocks.append((read, [rows[(i, *index)] for i, index in enumerate(indices)]))

    def __call__(self, vector: Array) -> Array:
        """(params, entries), valid until the next call. `vector` holds the cores end to end."""
        inputs = [vector[a:b] for a, b in self.ends] + [np.ones(1, self._dtype)]
        registers = self._plan.registers(inputs)
        replay(self._plan.steps, registers)
        for read, slices in self._blocks:
            environment = read(registers)
            for target in slices:
                target[...] = environment
        return self._matrix


def levenberg_marquardt(
    network: Network, data: Array, steps: int, enough: float, check: Callable[[], None]
) -> tuple[Network, int]:
    """Lower the error of a network by damped Gauss-Newton steps.

    Args:
        network: The cores to start from.
        data: The tensor, of norm 1 and with the network's shape.
        steps: The most steps to take. It stops sooner if the error stalls.
        enough: An error at which to stop.
        check: Called before each step.

    Returns:
        The network, and the number of steps taken.
    """
    structure = network.structure
    jacobian = Jacobian(structure, data.dtype)
    posv = lapack("posv", data.dtype)
    first = jacobian.ends[0][1]

    def linearize(vector: Array) -> tuple[Array, Array, float]:
        matrix = jacobian(vector)
        residual = data.reshape(-1) - vector[:first] @ matrix[:first]
        return matrix, residual, float(np.linalg.norm(residual))

    vector = np.concatenate([core.reshape(-1) for core in balance(list(network.cores))])
    matrix, residual, error = linearize(vector)
    errors, damping, accepted, taken = [error], tuning.LM_DAMPING, True, 0
    while taken < steps and error > enough and damping < tuning.LM_MAX_DAMPING:
        check()
        taken += 1
        if accepted:
            adjoint = matrix.conj() if data.dtype.kind == "c" else matrix
            hessian, gradient = adjoint @ matrix.T, adjoint @ residual
        shift = max(damping * error, GRAM_ROUNDING) * hessian.trace().real / len(hessian)
        _, change, failed = posv(hessian + shift * np.eye(len(hessian)), gradient)
        matrix, trial_residual, trial = linearize(vector + change)
        accepted = not failed and trial < error
        if accepted:
            vector, residual, error = vector + change, trial_residual, trial
        damping *= tuning.LM_DAMPING_DOWN if accepted else tuning.LM_DAMPING_UP
        errors.append(error)
        window = tuning.LM_STALL_STEPS
        if taken >= window and error > tuning.LM_STALL_RATIO * errors[-window]:
            break
    pairs = zip(jacobian.ends, structure.core_shapes, strict=True)
    return Network(structure, tuple(vector[a:b].reshape(s).copy() for (a, b), s in pairs)), taken
