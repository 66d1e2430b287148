from functools import reduce
from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.random import default_rng
from scipy.optimize import approx_fprime
from scipy.stats import chisquare
from sklearn.model_selection import GridSearchCV

from problems.qubits import data
from tnsearch import BornMachine, InputError
from tnsearch.models.born.likelihood import Block

seeded = settings(derandomize=True, max_examples=25, deadline=None, database=None)


@pytest.fixture
def frame():
    rng = default_rng(0)
    x = rng.standard_normal(300)
    colour = np.array(["red", "=blue", "grün"])[np.digitize(x, [-0.5, 0.5])]
    return pd.DataFrame({"colour": colour, "coin": rng.random(300) < 0.3, "x": x, "zero": 0})


@seeded
@given(st.integers(0, 99), st.lists(st.integers(1, 6), min_size=1, max_size=4), st.integers(1, 4))
def test_the_model_is_a_distribution_and_training_never_loses(seed, sizes, rank):
    table = default_rng(seed).integers(sizes, size=(40, len(sizes))) + 5
    model = BornMachine(rank, smoothing=0, max_sweeps=4, tol=0).fit(table)
    chances = np.exp(model.score_samples(list(product(*model.categories_))))
    state = reduce(lambda a, b: np.tensordot(a, b, 1), model.cores_)[0, ..., 0]
    assert chances.sum() == pytest.approx(1)
    assert np.allclose(state.transpose(np.argsort(model.order_)).ravel() ** 2, chances)
    assert (np.diff(model.history_) < 1e-5).all()
    assert model.kl_divergence(table) == pytest.approx(min(model.history_), abs=1e-9)
    assert max(model.ranks_, default=1) <= rank


def test_the_slope_equals_finite_differences():
    rng = default_rng(0)
    block = Block(rng.random((9, 2)), rng.integers(3, size=9), rng.random((9, 4)), np.ones(9) / 9)
    x = rng.random((3, 2, 4))
    numeric = approx_fprime(x.ravel(), lambda v: block.descend(v.reshape(x.shape), 0)[1])
    assert np.allclose(-2 * block.slope(x, block.amplitudes(x)).ravel(), numeric, atol=1e-6)


@seeded
@given(st.permutations(range(12)))
def test_bars_and_stripes_are_exact_from_any_shuffle(shuffle):
    table = data.bars_and_stripes()[:, shuffle]
    model = BornMachine(8).fit(table)
    assert model.kl_divergence(table) < 1e-3
    assert np.array_equal(np.unique(model.sample(500), axis=0), np.unique(table, axis=0))


def test_bonds_adapt_and_parity_is_learnt():
    bits = data.bit_strings(8)
    even = bits[bits.sum(1) % 2 == 0]
    model = BornMachine().fit(even)
    assert model.ranks_ == [2] * 7
    assert model.kl_divergence(even) < 1e-5
    assert BornMachine().fit(bits).ranks_ == [1] * 7


def test_seriation_helps_a_shuffled_chain():
    table = default_rng(0).permutation(data.markov_chain(default_rng(0), 2000, 20), axis=1)
    seriated, as_given = (BornMachine(2, order).fit(table) for order in ("seriate", "given"))
    assert seriated.score(table) > as_given.score(table) + 1


def test_samples_follow_the_scores():
    table = default_rng(0).integers([2, 6, 3], size=(60, 3)).cumsum(1) % [2, 6, 3]
    model = BornMachine(2, [2, 0, 1], smoothing=0.2).fit(table)
    rows, counts = np.unique(model.sample(50_000), axis=0, return_counts=True)
    assert chisquare(counts, 50_000 * np.exp(model.score_samples(rows))).pvalue > 1e-3
    assert model.kl_divergence(rows, np.exp(model.score_samples(rows))) == pytest.approx(0)


def test_a_thousand_variables_stay_finite(tmp_path):
    table = data.markov_chain(default_rng(0), 300, 1000, 0.3).repeat([2, *[1] * 999], 1)
    model = BornMachine(2, "given", max_sweeps=1, smoothing=0).fit(table[:200])
    model.save(tmp_path / "m.npz")
    model = BornMachine.load(tmp_path / "m.npz")
    assert -660 < model.score(table[200:]) < -600  # the source's entropy is 611
    assert -660 < model.score(model.sample(50)) < -560


def test_validation_keeps_the_best_sweep():
    table = data.markov_chain(default_rng(0), 400, 30)
    train, held = table[:100], table[100:]
    scores = [BornMachine(max_sweeps=k).fit(train).score(held) for k in range(4)]
    assert BornMachine().fit(train, validation=held).score(held) >= max(scores)


def test_a_frame_round_trips_by_name(frame, tmp_path):
    model = BornMachine(bins=3, max_rank=np.int64(4)).fit(frame)
    model.save(tmp_path / "m.npz")
    loaded = BornMachine.load(tmp_path / "m.npz")
    assert loaded.get_params() == model.get_params()
    assert np.array_equal(loaded.score_samples(frame.iloc[:, ::-1]), model.score_samples(frame))
    drawn = loaded.sample(200)
    assert np.array_equal(drawn, model.sample(200))
    assert set(drawn[:, 0]) == set(frame.colour)
    assert model.score(drawn) > -3
    assert np.isfinite(model.score(frame.assign(zero=1, x=1e9)))


def test_scikit_learn_can_tune_it():
    table = data.markov_chain(default_rng(0), 300, 6)
    search = GridSearchCV(BornMachine(), {"max_rank": [1, 2]}, cv=2).fit(table)
    assert search.best_params_ == {"max_rank": 2}


def test_a_rare_category_does_not_spoil_the_choice():
    table = data.markov_chain(default_rng(0), 300, 6)
    table[0, 3] = 2
    warning = "column 3 .* value 2, which was not in training: .* 1 of 150 rows"
    with pytest.warns(RuntimeWarning, match=warning):
        search = GridSearchCV(BornMachine(), {"max_rank": [1, 2]}, cv=2).fit(table)
    assert search.best_params_ == {"max_rank": 2}
    with pytest.warns(RuntimeWarning, match=warning):
        model = BornMachine(2).fit(table[150:], validation=table[:150])
    with pytest.warns(RuntimeWarning, match=warning):
        assert model.score(table[:150]) == model.score_samples(table[1:150]).mean()
    with pytest.raises(InputError, match="not in training"):
        model.score_samples(table[:150])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"max_rank": 0}, "1 or more"),
        ({"max_rank": 2.5}, "whole number"),
        ({"max_rank": 2000}, "limit is 2,048"),
        ({"order": "seriated"}, "did you mean 'seriate'"),
        ({"order": [0, 0, 1]}, "each of the 3 columns once"),
        ({"order": [[0], [1, 2]]}, "a column in order must be a whole number"),
        ({"order": None}, "each of the 3 columns once"),
        ({"cutoff": 10**400}, "from 0 to below 1"),
        ({"smoothing": np.nan}, "from 0 to below 1"),
        ({"tol": "small"}, "must be a number"),
        ({"rank": 3}, "max_rank"),
    ],
)
def test_bad_options(options, cause):
    with pytest.raises(InputError, match=cause):
        BornMachine().set_params(**options).fit(np.eye(3))


def test_bad_use(frame, tmp_path):
    model = BornMachine(bins=2).fit(frame)
    np.savez(tmp_path / "other.npz", x=np.ones(3))
    for call, cause in [
        (lambda: BornMachine().sample(), "not fitted"),
        (lambda: BornMachine().fit(frame), "column 'x' .* continuous"),
        (lambda: model.score(frame.drop(columns="x")), "no column 'x'"),
        (lambda: model.score(np.eye(3)), "3 columns, not 4"),
        (lambda: model.score(frame.assign(colour="pink")), "'pink', which was not in training"),
        (lambda: model.score(frame.assign(x="a")), "holds text"),
        (lambda: model.kl_divergence(frame, [1]), "for each row"),
        (lambda: model.sample(10**12), "limit"),
        (lambda: BornMachine.load(tmp_path / "other.npz"), "not a tnsearch Born machine"),
    ]:
        with pytest.raises(InputError, match=cause):
            call()


@pytest.mark.parametrize(
    "weights",
    [
        "abc",
        ["a", "b"],
        object(),
        [[1], [1, 2]],
        [1j, 1],
        [1, np.nan],
        [1, -1],
        [0, 0],
        [1],
        10**400,
    ],
    ids=lambda weights: type(weights).__name__,
)
def test_bad_weights(weights):
    with pytest.raises(InputError, match="weights"):
        BornMachine().fit(np.eye(2)).kl_divergence(np.eye(2), weights)


def test_the_scale_of_weights_is_free():
    model = BornMachine(max_sweeps=10**30).fit(np.eye(2))
    expected = 0.4 * np.log(0.4 / 0.5) + 0.6 * np.log(0.6 / 0.5)
    for weights in ([2, 3], [1e308, 1.5e308]):
        assert model.kl_divergence(np.eye(2), weights) == pytest.approx(expected, abs=1e-5)


def test_a_row_scores_the_same_among_thousands(frame):
    model = BornMachine(bins=3).fit(frame)
    rows = model.sample(5000)
    np.testing.assert_allclose(model.score_samples(rows)[-9:], model.score_samples(rows[-9:]))
