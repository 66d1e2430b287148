import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.networks import nothing, quick
from tnsearch.backend import slabs
from tnsearch.fitting import randomized_svd, tuning
from tnsearch.fitting.sample import in_one_block, submatrix
from tnsearch.fitting.svd import unfold


def matrix_with(values, shape, seed=0, complex_=False):
    rng = np.random.default_rng(seed)
    left, right = (
        np.linalg.qr(rng.standard_normal((n, len(values), 2)) @ [1, 1j if complex_ else 0])[0]
        for n in shape
    )
    return (left * values / np.linalg.norm(values)) @ right.T


def cut(x, tol, limit=0.0, cap=10**6):
    cutter = randomized_svd.StreamedCutter(1.0, tol, limit, 1, nothing)
    basis, rest = cutter(x, [0], cap)
    return basis.shape[1], np.linalg.norm(x - basis @ rest), cutter.lost**0.5


@quick
@given(
    st.integers(0, 999),
    st.sampled_from([0.2, 1e-2, 1e-4, 1e-9]),
    st.sampled_from([(150, 400), (400, 150), (20, 300)]),
    st.booleans(),
)
def test_a_cut_keeps_to_its_error_at_nearly_the_least_rank(seed, tol, shape, complex_):
    values = np.random.default_rng(seed).uniform(0.4, 0.93) ** np.arange(min(shape))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tuning, "GRAM_MAX_ROWS", 32)
        patch.setattr(slabs, "SLAB", 1000)
        rank, error, lost = cut(matrix_with(values, shape, seed, complex_), tol)
    tails = np.cumsum(values[::-1] ** 2) / (values @ values)
    assert error <= tol * 1.001
    assert error <= lost * 1.001
    assert rank <= 1.05 * np.count_nonzero(tails > tol**2) + 1


@pytest.mark.parametrize("shape", [(64, 5000), (1100, 1200)])
def test_noise_is_shed_only_within_the_limit(shape):
    noise = np.random.default_rng(1).standard_normal(shape)
    x = matrix_with(np.ones(7), shape) + 0.04 * noise / np.linalg.norm(noise)
    assert cut(x, 0.02, limit=0.05)[0] == 7
    rank, error, _ = cut(x, 0.02, limit=0.03)
    assert rank > 7
    assert error <= 0.0201


def test_a_huge_matrix_of_noise_is_given_up(monkeypatch):
    monkeypatch.setattr(tuning, "GRAM_MAX_ROWS", 32)
    monkeypatch.setattr(tuning, "FULL_SVD_MAX_SIDE", 100)
    x = np.random.default_rng(0).standard_normal((600, 600))
    rank, error, lost = cut(x / np.linalg.norm(x), 0.05)
    assert rank == 64
    assert lost == pytest.approx(error, rel=1e-3)


@quick
@given(st.permutations(range(4)), st.sets(st.integers(0, 3), max_size=3))
def test_a_sample_is_a_submatrix_whatever_the_layout(axes, modes):
    x = np.arange(20 * 3 * 40 * 30).reshape(20, 3, 40, 30).transpose(axes)
    assert in_one_block(x)
    assert not in_one_block(x[::2])
    whole, sample = unfold(x, sorted(modes)), submatrix(x, sorted(modes))
    rows, columns = np.unravel_index(np.argsort(whole, axis=None)[sample], whole.shape)
    assert (rows == rows[:, :1]).all()
    assert (columns == columns[:1]).all()
    assert len(np.unique(sample)) == sample.size
    assert np.array_equal(sample, submatrix(x.copy(), sorted(modes)))
