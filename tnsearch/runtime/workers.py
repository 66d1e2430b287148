"""The choice of where a search runs its jobs. Their outcomes are the same everywhere."""

import sys

from tnsearch.errors import InputError
from tnsearch.fitting.targets.base import Target
from tnsearch.runtime.executor import Executor
from tnsearch.runtime.options import Workers
from tnsearch.runtime.ray.address import cluster_address
from tnsearch.runtime.ray.executor import AutoExecutor, RayExecutor
from tnsearch.runtime.ray.messages import Request


def open_executor(
    target: Target, workers: Workers, address: str | None, expected_seconds: float
) -> Executor:
    """The executor for a search. Nothing starts until an outcome is asked for.

    Args:
        target: What the jobs fit.
        workers: How many worker processes to use; 0 runs the jobs in this process. With "auto",
            one for each outstanding job, as far as there are cores.
        address: The Ray cluster to use. Without it: the one that the caller is connected to, or
            else RAY_ADDRESS, or else a Ray of our own on this machine.
        expected_seconds: How long the search should take on one core.

    Raises:
        InputError: The address cannot be used.
    """
    if workers == 0:
        if address is not None:
            raise InputError("workers=0 runs in this process, so it cannot go with an address")
        return Executor(target)
    count = None if workers == "auto" else workers
    request = Request(None, count, count or 1, target.nbytes, gpus=target.device.gpus())
    ray = sys.modules.get("ray")
    if address is None and ray is not None and ray.is_initialized():
        context = ray.get_runtime_context()
        request = request._replace(address=context.gcs_address, runtime_env={**context.runtime_env})
    elif cluster := cluster_address(address):
        return RayExecutor(target, request._replace(address=cluster))
    if count is None:
        return AutoExecutor(target, request, expected_seconds)
    return RayExecutor(target, request)
