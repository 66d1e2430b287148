from concurrent.futures import ThreadPoolExecutor
from threading import Event

import numpy as np
from threadpoolctl import ThreadpoolController

import tnsearch

X = np.random.default_rng(0).random((5, 5, 5, 5))


def search(progress=None):
    result = tnsearch.search(X, "ring", tol=0.3, max_fits=4, workers=0, progress=progress)
    return [core.tobytes() for core in result.network.cores]


def test_searches_in_threads_run_as_if_alone():
    alone, blas = search(), ThreadpoolController().select(user_api="blas")
    first_runs, second_runs, seen = Event(), Event(), []

    def threads():
        return {pool["num_threads"] for pool in blas.info()}

    def in_first(progress):
        first_runs.set()
        assert second_runs.wait(60)

    def in_second(progress):
        second_runs.set()
        first.result(60)
        seen.append(threads())

    with ThreadPoolExecutor(1) as setter:  # a live thread would keep the pools to itself
        limit = setter.submit(blas.limit, limits=2).result()
    try:
        before = threads()
        with ThreadPoolExecutor(1) as one, ThreadPoolExecutor(1) as other:
            first = one.submit(search, in_first)
            assert first_runs.wait(60)
            assert other.submit(search, in_second).result() == first.result() == alone
            assert threads() == before
            search(lambda progress: seen.append(threads()))
        assert set.union(*seen) == {1}
    finally:
        with limit:  # its exit restores the pools
            pass
