"""A simulated dose-response screen, for the tests and the benchmark."""

import numpy as np

CLEAN, FLAT, WILD = range(3)


def dose_response(x, bottom, top, ec50, hill):
    with np.errstate(divide="ignore"):
        return bottom + (top - bottom) / (1 + (ec50 / x) ** hill)


def simulate(count, seed, doses=None, shares=(0.7, 0.15, 0.15), noise=5.0):
    """Molar doses, responses in percent (a curve to a row), and each curve's kind and true parameters."""
    generator = np.random.default_rng(seed)
    doses = np.repeat(np.geomspace(1e-10, 3e-5, 12), 2) if doses is None else doses
    kinds = generator.choice(3, count, p=shares)
    low, high = np.log10([doses[doses > 0].min(), doses.max()])
    truth = np.column_stack(
        (
            generator.normal(0, 5, count),
            generator.normal(100, 10, count),
            10 ** generator.uniform(low + 0.25 * (high - low), high - 0.25 * (high - low), count),
            generator.uniform(0.7, 2.5, count) * generator.choice((-1, 1), count),
        )
    )
    truth[kinds == FLAT, 0] = truth[kinds == FLAT, 1]
    responses = dose_response(doses, *truth.T[:, :, None]) + generator.normal(0, noise, (count, doses.size))
    wild = (kinds == WILD).nonzero()[0]
    jumps = generator.uniform(50, 200, wild.size) * generator.choice((-1, 1), wild.size)
    responses[wild, generator.integers(doses.size, size=wild.size)] += jumps
    return doses, responses, kinds, truth
