"""Cases in which a careless default returns a poor model, or ignores what it was given."""

import copy

import numpy as np
import pytest
from sklearn import datasets

import thalweg as tw

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
WINE, DIABETES = datasets.load_wine(return_X_y=True), datasets.load_diabetes(return_X_y=True)
SQUARE, XOR = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
LINE = np.random.default_rng(1).uniform(size=(600, 1))


@pytest.mark.parametrize(("activation", "periods"), [("relu", 5), ("tanh", 3), ("logistic", 4)])
def test_a_target_that_turns_many_times_is_learned(activation, periods):
    y = np.sin(2 * np.pi * periods * LINE[:, 0])
    model = tw.MLPRegressor(activation=activation, random_state=0).fit(LINE[:300], y[:300])
    assert model.score(LINE[300:], y[300:]) > 0.97


def test_two_spirals_are_told_apart():
    angle, y = 6 * np.pi * LINE, np.arange(600) % 2
    X = angle * np.hstack((np.cos(angle), np.sin(angle))) * (2 * y[:, None] - 1)
    assert tw.MLPClassifier(random_state=0).fit(X[:400], y[:400]).score(X[400:], y[400:]) > 0.75


@pytest.mark.parametrize("bits", [5, 6])
def test_a_whole_truth_table_is_learned(bits):
    X = (np.arange(2**bits)[:, None] >> np.arange(bits)) & 1
    parity = X.sum(axis=1) % 2
    assert tw.MLPClassifier(random_state=0).fit(X, parity).score(X, parity) == 1.0


def test_early_stopping_does_not_stop_short():
    y = np.sin(6 * LINE[:, 0])
    model = tw.MLPRegressor(early_stopping=True, random_state=0).fit(LINE[:100], y[:100])
    assert model.score(LINE[100:], y[100:]) > 0.97


def test_the_first_fit_of_a_warm_start_is_an_ordinary_one():
    cold, warm = (tw.MLPClassifier(warm_start=flag, random_state=0).fit(*WINE) for flag in (False, True))
    assert warm.loss_curve_ == cold.loss_curve_
    assert warm.fit(*WINE).loss_curve_[: cold.n_iter_] == cold.loss_curve_


@pytest.mark.parametrize("by_class", [True, False])
def test_weights_count_in_a_stream_of_single_rows(by_class):
    model = tw.MLPClassifier(
        5, class_weight={1: 3} if by_class else None, learning_rate_init=0.02, random_state=0
    )
    for label in [0, 1] * 200:
        model.partial_fit([[0.0]], [label], None if by_class else [1 + 2 * label], classes=[0, 1])
    assert model.predict_proba([[0.0]])[0, 1] == pytest.approx(0.75, abs=0.03)


def test_a_given_rate_is_used_on_few_rows():
    assert tw.MLPClassifier(learning_rate_init=0.01, random_state=0).fit(SQUARE, XOR).solver_ == "adam"
    for solver, options in {"adam": {"learning_rate_init": 0.1}, "sgd": {"momentum": 0.5}}.items():
        chosen = tw.Network([2, 3, 1], seed=0).fit(SQUARE, XOR, **options)
        named = tw.Network([2, 3, 1], seed=0).fit(SQUARE, XOR, solver=solver, **options)
        np.testing.assert_array_equal(chosen.weights, named.weights)


def test_an_explosion_that_only_half_recovers_is_an_error():
    with pytest.raises(ValueError, match="diverged"):
        tw.MLPRegressor(solver="adam", learning_rate_init=3.0, random_state=0).fit(*DIABETES)


def test_a_large_penalty_is_no_explosion():
    curve = tw.MLPClassifier(solver="adam", alpha=1e5, max_iter=5, random_state=0).fit(*WINE).loss_curve_
    assert curve[-1] < curve[0]


def test_setting_one_layer_changes_the_model_and_a_copy_does_not():
    model = tw.MLPClassifier(solver="adam", max_iter=1, random_state=0).fit(*WINE)
    model.coefs_[1], model.intercepts_[1] = np.zeros((100, 3)), np.zeros(3)
    copy.deepcopy(model.intercepts_)[1] = np.arange(3)
    np.testing.assert_allclose(model.predict_proba(WINE[0]), 1 / 3)


@pytest.mark.parametrize("model", [tw.MLPRegressor(), tw.Perceptron(), tw.Network([2, 1])], ids=type)
@pytest.mark.parametrize("name", ["X", "y", "sample_weight"])
def test_masked_values_are_refused(model, name):
    given = {"X": SQUARE, "y": XOR, "sample_weight": np.ones(4)}
    with pytest.raises(ValueError, match=f"{name} has masked"):
        model.fit(**given | {name: np.ma.masked_equal(given[name], 1)})


def test_a_network_warns_of_targets_beyond_its_outputs():
    with pytest.warns(UserWarning, match="only reaches from 0 to 1"):
        tw.Network([2, 1], seed=0).fit(SQUARE, [0, 5, 5, 9])


def test_a_few_noisy_rows_are_not_interpolated():
    y = 3 * LINE[:, 0] + 0.5 * np.random.default_rng(0).normal(size=600)
    for first in range(0, 48, 16):
        few = slice(first, first + 16)
        assert tw.MLPRegressor(random_state=0).fit(LINE[few], y[few]).score(LINE, y) > 0.6
