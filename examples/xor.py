"""No line separates XOR's classes, so a perceptron fails. A hidden layer bends the boundary."""

import warnings

import thalweg as tw

X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]

with warnings.catch_warnings(record=True) as caught:
    warnings.simplefilter("always")
    perceptron = tw.Perceptron().fit(X, y)
print(f"perceptron: {perceptron.predict(X)} for {y}\n  {caught[0].message}")

network = tw.MLPClassifier(hidden_layer_sizes=(3,), activation="tanh", random_state=0).fit(X, y)
print(f"three hidden units: {network.predict(X)} for {y}")
for row, code in zip(X, network.hidden_activations(X)[0], strict=True):
    print(f"  {row} becomes {code.round(2)}")
