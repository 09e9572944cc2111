"""Thirteen atoms find their lowest-energy shape, the icosahedron, from random positions.

Annealing finds the right valley, and L-BFGS goes to its floor. The published energy is -44.326801.
"""

import numba
import numpy as np

import thalweg as tw

ATOMS = 13


@numba.njit
def energy_and_gradient(x):
    energy, gradient = 0.0, np.zeros(x.size)
    for i in range(0, x.size, 3):
        for j in range(0, i, 3):
            square = (x[i] - x[j]) ** 2 + (x[i + 1] - x[j + 1]) ** 2 + (x[i + 2] - x[j + 2]) ** 2
            attraction = 1.0 / square**3
            energy += 4.0 * attraction * (attraction - 1.0)
            pull = 24.0 * attraction * (1.0 - 2.0 * attraction) / square
            for axis in range(3):
                gradient[i + axis] += pull * (x[i + axis] - x[j + axis])
                gradient[j + axis] -= pull * (x[i + axis] - x[j + axis])
    return energy, gradient


def lowest_structure(seed):
    annealed = tw.minimize(
        energy_and_gradient,
        bounds=[(-2, 2)] * (3 * ATOMS),
        jac=True,
        method=tw.methods.Annealing(temperature=0.5, cooling=0.2, steps=400_000, polish=False),
        seed=seed,
    )
    return annealed, tw.minimize(energy_and_gradient, annealed.x, jac=True, method="l-bfgs")


if __name__ == "__main__":
    annealed, relaxed = lowest_structure(seed=0)
    print(f"after annealing: {annealed.fun:.6f}")
    print(f"after L-BFGS:    {relaxed.fun:.6f}")
    print(relaxed.message)
