"""Speed of `minimize` beside its peers: python benchmarks/minimize.py [SECTION ...]

Every library gets the same objective and a whole call is timed, set-up and our final check included.
"""

from harness import best_time, print_table, process_time  # isort: skip

import sys
import tracemalloc

import nlopt
import numba
import numpy as np
import pygad
import pygmo
import scipy.optimize

import thalweg as tw

SIZE = 10
START = np.random.default_rng(1).uniform(-2, 2, SIZE)
BOUNDS = [(-5.0, 5.0)] * SIZE


@numba.njit
def rosenbrock(x):
    total = 0.0
    for i in range(x.size - 1):
        total += 100.0 * (x[i + 1] - x[i] ** 2) ** 2 + (1.0 - x[i]) ** 2
    return total


@numba.njit
def rosenbrock_pair(x):
    total, gradient = 0.0, np.zeros(x.size)
    for i in range(x.size - 1):
        gap = x[i + 1] - x[i] ** 2
        total += 100.0 * gap**2 + (1.0 - x[i]) ** 2
        gradient[i] += -400.0 * x[i] * gap - 2.0 * (1.0 - x[i])
        gradient[i + 1] += 200.0 * gap
    return total, gradient


@numba.njit
def chain_pair(x):
    """Masses on stiffening springs between two walls: an easier problem, solved in fewer steps."""
    total, gradient = 0.0, np.zeros(x.size)
    for i in range(x.size):
        sag = x[i] - (i % 7) * 0.3
        stretch = x[i] - x[i - 1]
        total += sag**2 + 0.5 * sag**4 + 5.0 * stretch**2
        gradient[i] += 2.0 * sag + 2.0 * sag**3 + 10.0 * stretch
        gradient[i - 1] -= 10.0 * stretch
    return total, gradient


def plain_objective(x):
    """A cheap function that is not compiled, so that each library's own cost shows."""
    return (x - 1.0) @ (x - 1.0) + (x[0] * x[1] - 2.0) ** 2


def plain_gradient(x):
    gradient = 2.0 * (x - 1.0)
    gradient[:2] += 2.0 * (x[0] * x[1] - 2.0) * x[1::-1]
    return gradient


def plain_hessian(x):
    hessian = 2.0 * np.eye(x.size)
    cross = 4.0 * x[0] * x[1] - 4.0
    hessian[:2, :2] += [[2.0 * x[1] ** 2, cross], [cross, 2.0 * x[0] ** 2]]
    return hessian


def as_pair(result):
    return result.nfev, result.fun


class PygmoProblem:
    def fitness(self, x):
        return (rosenbrock(x),)

    def get_bounds(self):
        return np.transpose(BOUNDS)


def with_pygmo(algorithm, members):
    population = pygmo.algorithm(algorithm).evolve(pygmo.population(PygmoProblem(), members, seed=1))
    return population.problem.get_fevals(), population.champion_f[0]


def with_pygad():
    breeder = pygad.GA(
        num_generations=100,
        num_parents_mating=50,
        sol_per_pop=100,
        num_genes=SIZE,
        fitness_func=lambda _, x, __: -rosenbrock(x),
        random_seed=1,
        suppress_warnings=True,
    )
    breeder.run()
    return 100 * 100, -breeder.best_solution()[1]


def with_nlopt(algorithm, objective, start):
    optimizer = nlopt.opt(algorithm, start.size)
    optimizer.set_min_objective(objective)
    optimizer.set_xtol_rel(1e-9)
    if algorithm == nlopt.LD_LBFGS:
        optimizer.set_vector_storage(10)
    optimizer.optimize(start)
    return optimizer.get_numevals(), optimizer.last_optimum_value()


def per_evaluation(title, contests):
    rows = []
    for name, ours, peers in contests:
        seconds, (count, value) = best_time(ours)
        for peer, job in peers.items():
            peer_seconds, (peer_count, peer_value) = best_time(job, repeats=3)
            cost, peer_cost = 1e6 * seconds / count, 1e6 * peer_seconds / peer_count
            rows.append(
                [
                    name,
                    cost,
                    peer,
                    peer_cost,
                    peer_cost / cost,
                    peer_seconds / seconds,
                    float(value),
                    float(peer_value),
                ]
            )
    print_table(title, ["method", "µs", "peer", "µs", "ratio", "whole call", "our f", "peer's f"], rows)


def compiled():
    def ours(method, **options):
        return lambda: as_pair(tw.minimize(rosenbrock, START, method=method, seed=1, **options))

    budget = {"bounds": BOUNDS, "max_evals": 100_000}
    anneal = {
        "pygmo": lambda: with_pygmo(
            pygmo.simulated_annealing(n_T_adj=100, n_range_adj=10, bin_size=10, seed=1), 1
        )
    }
    dual = {
        "SciPy": lambda: as_pair(
            scipy.optimize.dual_annealing(rosenbrock, BOUNDS, maxiter=500, no_local_search=True, rng=1)
        )
    }
    simplex = {
        "NLopt": lambda: with_nlopt(nlopt.LN_NELDERMEAD, lambda x, _: rosenbrock(x), START),
        "SciPy": lambda: as_pair(
            scipy.optimize.minimize(
                rosenbrock,
                START,
                method="Nelder-Mead",
                options={"adaptive": True, "maxfev": 20_000, "xatol": 1e-9},
            )
        ),
    }
    contests = [
        (
            "genetic",
            ours("genetic", **budget),
            {"pygmo": lambda: with_pygmo(pygmo.sga(1000, seed=1), 100), "PyGAD": with_pygad},
        ),
        ("annealing", ours("annealing", **budget), anneal | dual),
        ("metropolis", ours("metropolis", **budget), anneal),
        ("random-walk", ours("random-walk", **budget), anneal),
        ("nelder-mead", ours("nelder-mead"), simplex),
    ]
    per_evaluation("Per evaluation: njit Rosenbrock in 10 dimensions", contests)


def python():
    def pair(method, peer, **given):
        def ours():
            return as_pair(tw.minimize(plain_objective, START, method=method, **given))

        def theirs():
            return as_pair(scipy.optimize.minimize(plain_objective, START, method=peer, tol=1e-9, **given))

        return method + (" with jac" if given else ""), ours, {peer: theirs}

    def stochastic(method, peer, **given):
        def ours():
            return as_pair(
                tw.minimize(plain_objective, bounds=BOUNDS, method=method, max_evals=10_000, seed=1)
            )

        return method, ours, {peer.__name__: lambda: as_pair(peer(plain_objective, BOUNDS, rng=1, **given))}

    contests = [
        pair("nelder-mead", "Nelder-Mead"),
        *(
            pair(*names, **given)
            for names in (("bfgs", "BFGS"), ("l-bfgs", "L-BFGS-B"), ("cg", "CG"))
            for given in ({}, {"jac": plain_gradient})
        ),
        pair("newton", "trust-exact", jac=plain_gradient, hess=plain_hessian),
        stochastic("annealing", scipy.optimize.dual_annealing, maxiter=500),
        stochastic("genetic", scipy.optimize.differential_evolution, maxiter=65),
    ]
    per_evaluation("Per evaluation: a plain Python objective in 10 dimensions, against SciPy", contests)


def lbfgs():
    rows = []
    for name, function, size in [
        ("Rosenbrock", rosenbrock_pair, 100),
        *(("springs", chain_pair, n) for n in (100, 10_000, 1_000_000)),
    ]:
        start = np.random.default_rng(2).uniform(-0.5, 0.5, size)

        def for_nlopt(x, gradient, function=function):
            value, gradient[:] = function(x)
            return value

        jobs = [
            lambda f=function, x=start: as_pair(tw.minimize(f, x, jac=True, method="l-bfgs")),
            lambda f=for_nlopt, x=start: with_nlopt(nlopt.LD_LBFGS, f, x),
            lambda f=function, x=start: as_pair(
                scipy.optimize.minimize(
                    f, x, jac=True, method="L-BFGS-B", options={"ftol": 1e-15, "gtol": 1e-8}
                )
            ),
        ]
        timed = [best_time(job, repeats=20 if size < 1e5 else 1) for job in jobs]
        cells = [f"{1e3 * seconds:.3g} ms, {count}, {value:.10g}" for seconds, (count, value) in timed]
        rows.append([name, f"{size:,}", *cells, timed[1][0] / timed[0][0], timed[2][0] / timed[0][0]])
    header = ["problem", "size", "thalweg", "NLopt", "SciPy", "over NLopt", "over SciPy"]
    print_table("L-BFGS, a whole solve (time, evaluations, value)", header, rows)


def memory():
    rows = []
    for size in (100_000, 1_000_000, 10_000_000):
        start = np.random.default_rng(2).uniform(-0.5, 0.5, size)
        tw.minimize(chain_pair, start[:200], jac=True, method="l-bfgs")
        tracemalloc.start()
        tw.minimize(chain_pair, start, jac=True, method="l-bfgs")
        rows.append(
            [
                f"{size:,}",
                round(tracemalloc.get_traced_memory()[1] / 1e6),
                tracemalloc.get_traced_memory()[1] / start.nbytes,
            ]
        )
        tracemalloc.stop()
    print_table("L-BFGS, peak memory", ["size", "MB", "vectors"], rows)


def startup():
    function = "lambda x: (1 - x[0])**2 + 100*(x[1] - x[0]**2)**2"
    formula = "(1-x)^2 + 100*(y-x^2)^2"
    plain_peer = process_time(["-c", f"import scipy.optimize as so; so.minimize({function}, [-1.2, 1])"])
    njit_peer = process_time(
        ["-c", f"import numba, scipy.optimize as so; so.minimize(numba.njit({function}), [-1.2, 1])"]
    )
    scripts = {
        "Python function": ["-c", f"import thalweg as tw; tw.minimize({function}, [-1.2, 1])"],
        "njit function": [
            "-c",
            f"import numba, thalweg as tw; tw.minimize(numba.njit({function}), [-1.2, 1])",
        ],
        "formula": ["-c", f"import thalweg as tw; tw.minimize({formula!r}, [-1.2, 1])"],
        "command line": ["-m", "thalweg", "minimize", formula, "--start", "x=-1.2,y=1"],
    }
    rows = []
    for name, script in scripts.items():
        peer = njit_peer if name == "njit function" else plain_peer
        rows.append([name, process_time(script), peer, process_time(script, cold=True)])
    print_table("A whole process, in seconds", ["objective", "cache warm", "SciPy", "cache empty"], rows)


if __name__ == "__main__":
    sections = {section.__name__: section for section in (compiled, python, lbfgs, memory, startup)}
    for name in sys.argv[1:] or sections:
        sections[name]()
