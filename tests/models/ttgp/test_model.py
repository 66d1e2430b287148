import json

import numpy as np
import pytest
from sklearn.base import clone, is_regressor
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from tnsearch import TTGP, InputError
from tnsearch.models.ttgp import model as module


def table(rows, columns=4, seed=0):
    """The first column acts with the last, and the noise has variance 0.01."""
    rng = np.random.default_rng(seed)
    x = rng.uniform(-1, 1, (rows, columns))
    signal = np.sin(2 * x[:, 0] + 2 * x[:, -1]) + x[:, columns // 2] ** 2
    return x, signal + 0.1 * rng.standard_normal(rows)


X, Y = table(400)
TEST = table(1000, seed=1)


def mse(model, x=TEST[0], y=TEST[1]):
    return np.mean((model.predict(x) - y) ** 2)


@pytest.fixture(scope="module")
def teacher():
    return TTGP(6, 6).fit(X, Y)


@pytest.mark.parametrize(
    ("columns", "covariance", "seed"), [(1, "kronecker", 0), (1, "subset", 1), (2, "subset", 2)]
)
def test_a_fine_grid_gives_the_exact_process(columns, covariance, seed):
    x, y = table(80, columns, seed)
    model = TTGP(25, 12, covariance).fit(x, y)
    kernel = model.signal_variance_ * RBF(model.length_scales_)
    exact = GaussianProcessRegressor(kernel, alpha=model.noise_variance_, optimizer=None)
    at = 0.9 * table(50, columns, 9)[0]
    mean, std = exact.fit(x, y - y.mean()).predict(at, return_std=True)
    ours = model.predict(at, return_std=True)
    assert ours[0] == pytest.approx(mean + y.mean(), abs=0.01)
    assert ours[1] == pytest.approx(std, rel=0.05)


def test_the_kernel_is_learnt(teacher):
    assert mse(teacher) < 0.015
    assert 0.007 < teacher.noise_variance_ < 0.014
    assert teacher.length_scales_[1] > 5 * teacher.length_scales_[0]  # column 1 does nothing


def test_many_rows_are_learnt_from_subsets(monkeypatch):
    for name, value in ("SUBSET", 100), ("CLUSTER", 50):
        monkeypatch.setattr(f"tnsearch.models.ttgp.kernel.{name}", value)
    assert mse(TTGP(6, 4).fit(*table(1500))) < 0.013


def test_the_mean_holds_the_predictions_on_the_grid(teacher):
    points = np.stack(np.meshgrid(*teacher.grid_, indexing="ij"), -1).reshape(-1, 4)
    values = teacher.mean_.contract().ravel() * Y.std() + Y.mean()
    assert teacher.predict(points) == pytest.approx(values)
    assert teacher.params_ == sum(core.size for core in teacher.mean_.cores)


def test_beyond_the_grid_the_mean_is_flat_and_the_std_grows(teacher):
    mean, std = teacher.predict([[far, 0, 0, 0] for far in (1, 2, 1e200)], return_std=True)
    assert mean == pytest.approx(mean[0])
    assert std[0] < 0.1 < std[1] < std[2] < np.inf


def test_units_do_not_matter():
    x, y = table(60, 2)
    plain = TTGP(5, 3).fit(x, y).predict(x, return_std=True)
    moved = x * [1e6, 1e-6] + [1e7, 0]
    mean, std = TTGP(5, 3).fit(moved, 1e-9 * (y + 5)).predict(moved, return_std=True)
    assert np.array([mean * 1e9 - 5, std * 1e9]) == pytest.approx(np.array(plain), abs=1e-4)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("x", "y"),
    [
        (X[:20], np.full(20, 3.0)),
        (np.ones((20, 3)), Y[:20] * 1e-3),
        (X[:10, :1], X[:10, 0]),
        (X[:30, :2] > 0, (X[:30, :1] > 0).astype(int)),
        (np.repeat(X[:2, :3], 10, axis=0), np.repeat(Y[:2], 10)),
    ],
)
def test_degenerate_tables(x, y):
    model = TTGP(4, 3).fit(x, y)
    for each in model, model.compress(x, y, max_fits=3):
        mean, std = each.predict(x, return_std=True)
        assert mean == pytest.approx(y.ravel(), abs=0.05)
        assert np.isfinite(std).all()


@pytest.mark.parametrize(
    "options",
    [{}, {"topology": "ring"}, {"topology": "tucker"}, {"method": "rounding"}, {"refit": False}],
    ids=str,
)
def test_compression_halves_the_mean_and_keeps_the_error(teacher, options):
    before = teacher.predict(X)
    small = teacher.compress(X, Y, max_params=teacher.params_ // 2, max_fits=10, **options)
    report = small.compression_
    assert small.params_ <= report.candidates[report.pick].params <= teacher.params_ // 2
    assert mse(small) < 1.03 * mse(teacher)
    assert str(report).count(">") == 1
    assert np.array_equal(teacher.predict(X), before)
    assert teacher.compression_ is None


def test_a_cap_holds_even_where_the_error_does_not(teacher):
    small = teacher.compress(X, Y, max_params=24, max_fits=5)
    assert (small.params_, small.compression_.target_met) == (24, False)


def test_candidates_are_scored_on_rows_that_they_never_saw(teacher, monkeypatch):
    sizes, regress = [], module.regress
    monkeypatch.setattr(module, "regress", lambda *a: sizes.append(len(a[2])) or regress(*a))
    teacher.compress(X, Y, method="rounding")
    assert (set(sizes[:-1]), sizes[-1]) == ({320}, 400)
    small = teacher.compress(X, Y, method="rounding", validation=TEST)
    picked = small.compression_.candidates[small.compression_.pick]
    assert picked.excess == pytest.approx(mse(small) / mse(teacher) - 1)


def test_a_grid_of_six_billion_points_is_never_built():
    x, y = table(150, 14)
    model = TTGP(5, 3).fit(x, y)
    small = model.compress(x, y, max_params=400, max_fits=3)
    assert small.params_ < model.params_
    assert small.score(*table(200, 14, 1)) > 0.8


def test_a_seed_repeats_and_the_global_state_stays():
    state = np.random.get_bit_generator().state["state"]
    x, y = table(60, 3)
    a, b = (TTGP(4, 3).fit(x, y).compress(x, y, max_fits=4).predict(x) for _ in range(2))
    assert np.array_equal(a, b)
    np.testing.assert_equal(np.random.get_bit_generator().state["state"], state)


def test_scikit_learn_accepts_it():
    model = clone(TTGP(rank=3)).set_params(grid_size=[5, 6])
    assert is_regressor(model)
    assert not hasattr(model, "mean_")
    assert cross_val_score(make_pipeline(StandardScaler(), model), *table(120, 2), cv=2).min() > 0.9


@pytest.mark.parametrize("covariance", ["subset", "kronecker"])
def test_a_saved_model_predicts_the_same(covariance, tmp_path):
    x, y = table(60, 3)
    model = TTGP([4, 3, 5], 3, covariance).fit(x, y).compress(x, y, max_fits=4)
    model.save(path := tmp_path / "gp.npz")
    loaded = TTGP.load(path)
    assert loaded.get_params() == model.get_params()
    np.testing.assert_allclose(loaded.predict(x, True), model.predict(x, True), atol=1e-12)


@pytest.mark.parametrize(
    "change", [{"scalars": [1, -1, 1, 0]}, {"columns": [[0], [1], [1]]}, {"seen": []}], ids=str
)
def test_a_damaged_file_is_refused(teacher, change, tmp_path):
    teacher.save(path := tmp_path / "gp.npz")
    with np.load(path, allow_pickle=False) as file:
        entries = dict(file)
    entries["meta"] = json.dumps(json.loads(entries["meta"].item()) | change).encode()
    np.savez(path, **entries)
    with pytest.raises(InputError, match="damaged"):
        TTGP.load(path)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda m: TTGP().predict(X), "not fitted"),
        (lambda m: TTGP().fit(X * 1e308, Y), "x has a value beyond"),
        (lambda m: TTGP().fit(Y, Y), "rows, columns"),
        (lambda m: TTGP().fit(X, Y[1:]), "one value for each"),
        (lambda m: TTGP().fit(X, Y * np.nan), "y: .*NaN"),
        (lambda m: TTGP().fit(X, None), "y: "),
        (lambda m: TTGP().fit(X * 1j, Y), "complex"),
        (lambda m: TTGP().fit(X[:1], Y[:1]), "at least 2"),
        (lambda m: TTGP().fit(*table(5, 49)), "49 columns"),
        (lambda m: TTGP(1).fit(X, Y), "grid_size must be 2"),
        (lambda m: TTGP([4, 4]).fit(X, Y), "lists 2 sizes"),
        (lambda m: TTGP(30, 30).fit(X, Y), "lower the rank"),
        (lambda m: TTGP(rank=2.5).fit(X, Y), "rank"),
        (lambda m: TTGP(covariance="kron").fit(X, Y), "kronecker"),
        (lambda m: TTGP().set_params(rnak=2), "did you mean 'rank'"),
        (lambda m: m.predict(X[:, :3]), "fitted on 4"),
        (lambda m: m.compress(X, Y, tol=-1), "tol must be"),
        (lambda m: m.compress(X, Y, max_params=5), "smallest mean"),
        (lambda m: m.compress(X, Y, validation=0), "holds out 0"),
        (lambda m: m.compress(X, Y, method="round"), "rounding"),
        (lambda m: m.compress(X, Y, topology="rnig"), "ring"),
    ],
)
def test_bad_input_is_named(teacher, call, cause):
    with pytest.raises(InputError, match=cause) as caught:
        call(teacher)
    assert "\n" not in str(caught.value)


def test_data_frames_keep_their_columns(tmp_path):
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame({"a": np.arange(30), "b": np.arange(30) % 2 > 0})
    TTGP(4, 2).fit(frame, frame.a).save(tmp_path / "gp.npz")
    model = TTGP.load(tmp_path / "gp.npz")
    np.testing.assert_array_equal(model.predict(frame), model.predict(frame.to_numpy(float)))
    for call in (model.predict, lambda x: model.score(x, frame.a)):
        with pytest.raises(InputError, match="column 0 of x is 'b'"):
            call(frame[["b", "a"]])
    with pytest.raises(InputError, match=r"NaN at position \(0, 1\)$"):
        model.predict([[0, np.nan]])


def test_a_variance_beyond_floating_point_is_infinite():
    assert TTGP(3, 2).fit(X[:30], 1e200 * Y[:30]).noise_variance_ == np.inf
