"""Polynomials through ten noisy points of sin(2πx): too stiff at order 1, right at 3, and wild at 9.

A penalty rescues order 9, and so do more points. No fit can beat the noise, 0.2, on new points.
"""

import numpy as np

import thalweg as tw

NOISE = 0.2


def sample(size, rng):
    x = np.linspace(0, 1, size)
    return x[:, None], np.sin(2 * np.pi * x) + NOISE * rng.normal(size=size)


def errors(seed):
    """The root mean square error of each fit, on its own points and on a thousand new ones."""
    rng = np.random.default_rng(seed)
    few, many, new = sample(10, rng), sample(100, rng), sample(1000, rng)
    fits = {f"order {order}": (tw.PolynomialRegression(order), few) for order in range(10)}
    fits["order 9, alpha=1e-4"] = tw.PolynomialRegression(9, alpha=1e-4), few
    fits["order 9, alpha=auto"] = tw.PolynomialRegression(9, alpha="auto"), few
    fits["order 9, 100 points"] = tw.PolynomialRegression(9), many
    table = {}
    for name, (model, training) in fits.items():
        model.fit(*training)
        table[name] = [np.sqrt(np.mean((model.predict(X) - y) ** 2)) for X, y in (training, new)]
    return table


if __name__ == "__main__":
    # Ten points vary a lot by chance, so average over many such experiments.
    experiments = [errors(seed) for seed in range(100)]
    print(f"{'':20}{'training':>10}{'test':>8}")
    for name in experiments[0]:
        training, test = np.mean([table[name] for table in experiments], axis=0)
        print(f"{name:20}{training:10.3f}{test:8.3f}")
