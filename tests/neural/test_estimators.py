import signal
import threading

import numpy as np
import pytest
from sklearn import datasets, neural_network
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import KFold, cross_val_score
from sklearn.utils.estimator_checks import check_estimator

import thalweg as tw

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
WINE, DIABETES = datasets.load_wine(return_X_y=True), datasets.load_diabetes(return_X_y=True, scaled=False)
SQUARE = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])


@pytest.mark.parametrize("model", [tw.Perceptron(), tw.MLPClassifier(), tw.MLPRegressor()], ids=repr)
def test_scikit_learn_contract(model):
    results = check_estimator(model, on_fail=None, on_skip=None)
    assert [result["check_name"] for result in results if result["status"] == "failed"] == []


@pytest.mark.parametrize("solver", ["adam", "sgd"])
@pytest.mark.parametrize("target", ["binary", "classes", "labels", "numbers"])
def test_steps_equal_those_of_scikit_learn(solver, target):
    random = np.random.default_rng(0)
    X, Y = random.normal(size=(50, 5)), random.normal(size=(50, 3))
    y = {"binary": Y[:, 0] > 0, "classes": Y.argmax(axis=1), "labels": (Y > 0) * 1, "numbers": Y}[target]
    name = "MLPRegressor" if target == "numbers" else "MLPClassifier"
    options = {
        "hidden_layer_sizes": (9, 7),
        "solver": solver,
        "batch_size": 16,
        "shuffle": False,
        "alpha": 0.1,
        "max_iter": 4,
        "warm_start": True,
    }
    ours = getattr(tw, name)(scale=False, random_state=0, **options).fit(X, y)
    theirs = getattr(neural_network, name)(random_state=0, **options).fit(X, y)
    ours.coefs_, ours.intercepts_ = theirs.coefs_, theirs.intercepts_
    ours.network_.learner.hand_to("")  # scikit-learn's warm start forgets the momentum
    for mine, reference in zip(ours.fit(X, y).coefs_, theirs.fit(X, y).coefs_, strict=True):
        np.testing.assert_allclose(mine, reference, atol=1e-10)
    if target != "numbers":  # for several outputs it descends their sum, but reports their mean
        np.testing.assert_allclose(ours.loss_curve_[-4:], theirs.loss_curve_[-4:])


@pytest.mark.parametrize(
    ("kind", "data", "least"),
    [
        (tw.MLPClassifier, datasets.load_breast_cancer(return_X_y=True), 0.97),
        (tw.MLPClassifier, WINE, 0.975),
        (tw.MLPClassifier, datasets.load_digits(return_X_y=True), 0.975),
        (tw.MLPRegressor, DIABETES, 0.46),
    ],
)
def test_defaults_on_raw_data(kind, data, least):
    assert (
        cross_val_score(kind(random_state=0), *data, cv=KFold(5, shuffle=True, random_state=0)).mean()
        >= least
    )


def test_units_do_not_matter_and_coefs_are_in_raw_units():
    X, y = DIABETES
    model = tw.MLPRegressor(solver="adam", max_iter=5, random_state=0)
    predicted = model.fit(X, y).predict(X)
    (up, down), (hidden, out) = model.coefs_, model.intercepts_
    np.testing.assert_allclose((np.maximum(X @ up + hidden, 0) @ down + out).ravel(), predicted)
    np.testing.assert_allclose(model.hidden_activations(X)[0], np.maximum(X @ up + hidden, 0), atol=1e-10)
    X = (X + 1e3) * np.logspace(-200, 200, 10)
    np.testing.assert_allclose(model.fit(X, 1e-9 * y).predict(X), 1e-9 * predicted, rtol=1e-6)


def test_warm_starts_and_partial_fits_continue_exactly(tmp_path):
    options = {"solver": "adam", "batch_size": 16, "dropout": 0.1, "random_state": 0}
    whole = tw.MLPClassifier(max_iter=6, **options).fit(*WINE)
    tw.save(tw.MLPClassifier(max_iter=3, warm_start=True, **options).fit(*WINE), tmp_path / "model")
    assert tw.load(tmp_path / "model").fit(*WINE).loss_curve_ == whole.loss_curve_
    partial = tw.MLPClassifier(**options)
    for _ in range(6):
        partial.partial_fit(*WINE, classes=[0, 1, 2])
    assert partial.loss_curve_ == whole.loss_curve_


def test_a_stream_of_single_raw_rows_is_learned():
    (X, y), model = WINE, tw.MLPClassifier(random_state=0)
    for row in np.random.default_rng(0).integers(len(X), size=500):
        model.partial_fit(X[[row]], y[[row]], classes=[0, 1, 2])
    assert model.score(X, y) > 0.95


@pytest.mark.parametrize("solver", ["adam", "lbfgs"])
def test_early_stopping_restores_the_best_weights(solver):
    X, y = DIABETES
    model = tw.MLPRegressor(solver=solver, learning_rate_init=0.02, random_state=0)
    scores = model.fit(X[:100], y[:100], X_val=X[100:], y_val=y[100:]).validation_scores_
    assert model.score(X[100:], y[100:]) == pytest.approx(max(scores))
    assert model.best_validation_score_ == max(scores) > scores[-1]


def test_an_error_leaves_the_model_as_it_was():
    X, y = datasets.load_diabetes(return_X_y=True, as_frame=True)
    model = tw.MLPRegressor(solver="sgd", max_iter=3, random_state=0).fit(X, y)
    before = model.predict(X)
    with pytest.raises(ValueError, match="diverged"):
        model.set_params(learning_rate_init=100.0).fit(X, y)
    with pytest.raises(ValueError, match='NaN in column "bmi"'):
        model.fit(X.assign(bmi=np.nan), y)
    np.testing.assert_array_equal(model.predict(X), before)


def test_ctrl_c_keeps_what_was_learned(request):
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, earlier))
    model = tw.MLPClassifier(solver="adam", max_iter=1, n_iter_no_change=np.inf, random_state=0).fit(*WINE)
    threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        model.set_params(max_iter=10**6).fit(*WINE)
    assert model.n_iter_ > 1
    assert model.score(*WINE) > 0.95


def test_the_threshold_rule_stops_at_separation_and_says_when_there_is_none():
    gate = tw.Perceptron().fit(SQUARE, [-1, -1, -1, 1])
    assert gate.separated_
    assert gate.loss_curve_[-1] == 0 < gate.loss_curve_[-2]
    with pytest.warns(ConvergenceWarning, match="did not separate"):
        assert not tw.Perceptron().fit(SQUARE, [0, 1, 1, 0]).separated_


def test_the_delta_rule_reaches_least_squares():
    X, y = WINE[0][:, :3], np.where(WINE[1] == 0, 1, -1)
    unit = tw.Perceptron(rule="delta", batch_size="full", tol=0.0).fit(X, y)
    exact = np.linalg.lstsq(np.c_[X, np.ones(len(X))], y)[0]
    np.testing.assert_allclose([*unit.coef_[0], *unit.intercept_], exact, rtol=1e-5)


def test_the_delta_rule_for_each_example_skips_close_ones():
    targets, weights = [-1, 1, 1, 1], np.zeros(3)
    for x, target in list(zip(np.c_[SQUARE, np.ones(4)], targets, strict=True)) * 20:
        if abs(target - weights @ x) >= 0.4:
            weights += 0.1 * (target - weights @ x) * x
    options = {"eta0": 0.1, "skip_within": 0.4, "max_iter": 20, "tol": None, "shuffle": False, "scale": False}
    unit = tw.Perceptron(rule="delta", **options).fit(SQUARE, targets)
    np.testing.assert_allclose([*unit.coef_[0], *unit.intercept_], weights)


def test_a_named_solver_takes_standardized_inputs_as_they_are():
    X, y = (WINE[0] - WINE[0].mean(axis=0)) / WINE[0].std(axis=0), WINE[1]
    models = [
        tw.MLPClassifier(solver="adam", max_iter=3, random_state=0, scale=flag) for flag in (True, False)
    ]
    assert models[0].fit(X, y).loss_curve_ == models[1].fit(X, y).loss_curve_


def test_weights_decide_between_contradictory_rows():
    X, y = np.zeros((40, 1)), [0, 1] * 20
    model = tw.MLPClassifier(class_weight={1: 2}, random_state=0).fit(X, y, sample_weight=[1.0, 1.5] * 20)
    assert model.predict_proba(X[:1])[0, 1] == pytest.approx(0.75, abs=0.02)


def test_defaults_on_raw_pixels(shared_data):
    data = np.load(shared_data / "mnist5k.npz")
    folds = KFold(5, shuffle=True, random_state=0)
    X = data["X"].astype(np.float32)
    assert cross_val_score(tw.MLPClassifier(random_state=0), X, data["y"], cv=folds).mean() >= 0.94
