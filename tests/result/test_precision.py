from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from tnsearch.errors import InputError
from tnsearch.result.result import load

CHAIN = ((3, 4, 5), [(0,), (1,), (2,)], [(0, 1), (1, 2)], [2, 2])


@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_errors_are_those_of_the_rounded_cores(result, field, dtype, tmp_path):
    result.select(index=-1).astype(dtype, field).save(tmp_path / "r.npz")
    small = load(tmp_path / "r.npz")
    assert small.params == result.front[-1].params
    assert small.nbytes == small.params * np.dtype(dtype).itemsize
    assert small.reconstruct().dtype == np.float32
    error = np.linalg.norm(small.reconstruct() - field) / np.linalg.norm(field)
    assert small.error == pytest.approx(error, abs=2e-7)
    assert np.finfo(dtype).eps / 10 < small.error < 10 * np.finfo(dtype).eps


def test_a_goal_that_rounding_breaks_is_reported(result, field):
    exact = result.select(tol=1e-9)
    small = exact.astype("float16", field)
    assert exact.target_met
    assert not small.target_met
    assert all(a.error > b.error for a, b in pairwise(small.front))


@pytest.mark.parametrize("scale", [1e9, 1e-9])
def test_the_scale_is_shared_among_the_cores(random_network, result_of, scale):
    network = random_network(*CHAIN)
    result = result_of(replace(network, cores=(scale * network.cores[0], *network.cores[1:])))
    assert result.astype("float16", result.reconstruct()).error < 2e-3


def test_refusals(random_network, result_of):
    network = random_network(*CHAIN)
    huge = result_of(replace(network, cores=tuple(1e6 * core for core in network.cores)))
    x = huge.reconstruct()
    for dtype, data, message in [("f2", x, "too large"), ("i1", x, "int8"), ("f4", x.T, "shape")]:
        with pytest.raises(InputError, match=message):
            huge.astype(dtype, data)


def test_complex_cores_stay_complex(random_network, result_of):
    result = result_of(random_network(*CHAIN, dtype=complex))
    assert result.astype("float32", result.reconstruct()).network.cores[0].dtype == np.complex64
    with pytest.raises(InputError, match="complex"):
        result.astype("float16", result.reconstruct())
