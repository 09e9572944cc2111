import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

import thalweg as tw

FUNCTIONS = {"sigmoid": expit, "tanh": np.tanh, "relu": lambda z: np.maximum(z, 0), "linear": lambda z: z}
XOR = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
seeds = st.integers(0, 2**31)


def assert_gradient_matches_differences(net, X, y, random):
    arguments = X, y, random.uniform(0.1, 2, len(X)), 0.7
    start, gradient = net.weights, net.loss_and_gradient(*arguments)[1]
    for direction in random.normal(size=(3, start.size)):
        losses = []
        for step in (1e-8, -1e-8):
            net.weights = start + step * direction
            losses.append(net.loss_and_gradient(*arguments)[0])
        assert (losses[0] - losses[1]) / 2e-8 == pytest.approx(gradient @ direction, rel=1e-4, abs=1e-5)


@given(seeds)
def test_random_graph_of_units(seed):
    random = np.random.default_rng(seed)
    edges = [(a, b) for b in range(3, 14) for a in range(b) if a == b - 3 or random.random() < 0.3]
    kinds = {unit: str(random.choice(list(FUNCTIONS))) for unit in range(3, 14)}
    outputs = [13, 11, 12, 7][: random.integers(3, 5)]  # 7 also feeds other units
    net = tw.Network.from_edges(
        random.permutation(edges), inputs=[0, 1, 2], outputs=outputs, activation=kinds, seed=seed
    )
    X = random.normal(size=(random.integers(1, 90), 3))
    values = list(X.T)
    for unit, kind in kinds.items():
        total = sum(values[a] * net.weights_between(a, b).item() for a, b in edges if b == unit)
        values.append(FUNCTIONS[kind](total + net.bias(unit)))
    assert net.weights.size == len(edges) + 11
    np.testing.assert_allclose(net.predict(X), np.transpose(values)[:, outputs], atol=1e-12)
    np.testing.assert_allclose(net.activations(X)[5], values[5], atol=1e-12)
    assert_gradient_matches_differences(net, X, random.random((len(X), len(outputs))), random)


@given(
    seeds,
    st.sampled_from(["softmax cross_entropy", "sigmoid cross_entropy", "exp poisson", "tanh squared_error"]),
)
def test_random_graph_of_masked_layers(seed, ending):
    random, (output, loss) = np.random.default_rng(seed), ending.split()
    sizes = random.integers(1, 40, 5)
    layers = [(size, str(random.choice(list(FUNCTIONS)))) for size in sizes[:-1]] + [(sizes[-1], output)]
    skips = [(a, b) for b in range(5) for a in range(b - 1) if random.random() < 0.5]
    masks = {(a, b): random.random((sizes[a], sizes[b])) < 0.6 for a, b in [(1, 2), *skips[:1]]}
    net = tw.Network(layers, skips=skips, masks=masks, loss=loss, seed=seed)
    X = random.normal(size=(random.integers(1, 90), sizes[0]))
    assert_gradient_matches_differences(net, X, random.dirichlet(np.ones(sizes[-1]), len(X)), random)


def test_large_layers_go_through_blas():
    random, net = np.random.default_rng(0), tw.Network([400, 500, 300], activation="tanh", seed=0)
    X = random.normal(size=(520, 400))
    hidden = np.tanh(X @ net.weights_between(0, 1) + net.bias(1))
    np.testing.assert_allclose(
        net.predict(X), np.tanh(hidden @ net.weights_between(1, 2) + net.bias(2)), atol=1e-12
    )
    assert_gradient_matches_differences(net, X, random.random((520, 300)), random)


@pytest.mark.parametrize("solver", ["adam", "sgd", "lbfgs", "cg", "annealing"])
def test_each_solver_learns_and_respects_masks(solver):
    mask = [[1, 0, 1], [0, 1, 1]]
    net = tw.Network([2, 3, 1], masks={(0, 1): mask}, activation="tanh", seed=0)
    before = net.loss_and_gradient(*XOR)[0]
    net.fit(*XOR, solver=solver, learning_rate_init=0.05, max_fun=3000)
    assert net.loss_and_gradient(*XOR)[0] < 0.7 * before
    np.testing.assert_array_equal(net.weights_between(0, 1) != 0, mask)


def test_dropout_steps_along_the_gradient_of_the_thinned_network():
    net = tw.Network([1, (4000, "tanh"), (1, "linear")], seed=0)
    up, down, bias = (
        net.weights_between(0, 1)[0].copy(),
        net.weights_between(1, 2)[:, 0].copy(),
        net.bias(2).copy(),
    )
    hidden = np.tanh(2.0 * up + net.bias(1))
    net.fit([[2.0]], [1.0], solver="sgd", momentum=0.0, learning_rate_init=0.1, max_iter=1, dropout=0.25)
    gates = (net.weights_between(1, 2)[:, 0] != down) / 0.75
    assert gates.mean() == pytest.approx(1, abs=0.03)
    error = (hidden * gates) @ down + bias - 1.0
    np.testing.assert_allclose(
        net.weights_between(0, 1)[0], up - 0.2 * error * down * gates * (1 - hidden**2)
    )


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: tw.Network({"x": 1, "a": 2, "b": 2, "y": 1}, skips=[("b", "a")]), "cycle: a -> b -> a"),
        (lambda: tw.Network.from_edges([("x", "h"), ("h", "h"), ("h", "y")]), "cycle: h -> h"),
        (lambda: tw.Network([2, 1], skips=[(0, "z")]), "no layer 'z'"),
        (lambda: tw.Network([2, 1], masks={(0, 1): [[1, 1]]}), r"shape \(2, 1\)"),
        (lambda: tw.Network([10**5, 10**5]), "limit"),
        (lambda: tw.Network([2, 1]).predict([[1, np.nan]]), "NaN in column 1"),
    ],
)
def test_refusals(build, message):
    with pytest.raises(ValueError, match=message):
        build()


def test_a_loaded_network_trains_on_identically(tmp_path):
    options = {"solver": "adam", "batch_size": 2, "max_iter": 3}
    net = tw.Network.from_edges([("a", "h"), ("b", "h"), ("h", "y"), ("a", "y")], seed=1).fit(*XOR, **options)
    tw.save(net, tmp_path / "net")
    loaded = tw.load(tmp_path / "net")
    np.testing.assert_array_equal(loaded.fit(*XOR, **options).weights, net.fit(*XOR, **options).weights)
    assert np.float64(1e-310) * 2 > 0  # training leaves denormal numbers switched on
