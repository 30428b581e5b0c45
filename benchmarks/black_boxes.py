"""Black-box searches beside other optimizers, at equal budgets on the same latent space."""

import argparse
import warnings
from contextlib import suppress

import numpy as np
import problems
from common import header, row
from joblib import Parallel, delayed
from peers import PEERS, skopt_gp
from sklearn.decomposition import PCA
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel

from sklearn_lvbo import BayesianGPLVM, LatentBayesOptimizer

BUDGET = 40
COMPONENTS = 5


class FittedProblem(problems.Problem):
    def __init__(self, problem):
        super().__init__(**vars(problem))
        options = {"n_iter": BUDGET - 5, "random_state": 0}
        self.ours = LatentBayesOptimizer(BayesianGPLVM(COMPONENTS), **options).fit(self.X)
        self.pca = LatentBayesOptimizer(PCA(COMPONENTS), **options).fit(self.X)

    def judge(self, Z, samples, values):
        """The true value of a peer's pick. Under noise it too picks by a GP's mean."""
        if self.noise:
            kernel = ConstantKernel() * Matern(Z.std(axis=0), nu=2.5) + WhiteKernel(0.1)
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                values = (
                    GaussianProcessRegressor(kernel, normalize_y=True).fit(Z, values).predict(Z)
                )
        return self.truth(samples[np.nanargmin(values)])


def run_ours(problem, seed, **options):
    optimizer = problem.ours.set_params(random_state=seed)
    return optimizer.minimize(problem.objective(seed), constraints=problem.constraint, **options)


def run_random(problem, seed):
    order = np.random.default_rng(seed).permutation(len(problem.X))
    rows = [k for k in order if problem.feasible(problem.X[k])][:BUDGET]
    values = np.array(list(map(problem.objective(seed), problem.X[rows])))
    return problem.judge(problem.ours.embedding_[rows], problem.X[rows], values)


class BudgetSpent(Exception):
    pass


def run_peer(problem, seed, peer, space):
    """A peer starts from feasible training latents, as ours does.

    It is told zero lift for a failure. An infeasible proposal gets the same and costs it
    nothing, up to twice the budget in proposals.
    """
    func, paid = problem.objective(seed), []

    def objective(z):
        sample = space.inverse_transform(z[None])[0]
        if not problem.feasible(sample):
            return 0.0
        paid.append((z, sample, func(sample)))
        if len(paid) == BUDGET:
            raise BudgetSpent
        return float(np.nan_to_num(paid[-1][2]))

    first = space.set_params(random_state=seed).create_study(constraints=problem.constraint).ask(5)
    with suppress(BudgetSpent):
        peer(objective, space.bounds_, np.array([t.latent for t in first]), 2 * BUDGET, seed)
    return problem.judge(*map(np.array, zip(*paid, strict=True)))


def one_seed(problem, seed):
    results = {
        "sklearn_lvbo": problem.truth(run_ours(problem, seed).best_sample),
        "random training samples": run_random(problem, seed),
    }
    results |= {name: run_peer(problem, seed, peer, problem.ours) for name, peer in PEERS.items()}
    results["PCA with gp_minimize"] = run_peer(problem, seed, skopt_gp, problem.pca)
    return results


def compare_batches(problem, seeds):
    """The rounds, initial points included, that reach the single proposals' final median."""
    problem.ours.set_params(n_iter=2 * BUDGET - 5)
    curves = {
        size: np.median(
            [np.fmin.accumulate(run_ours(problem, s, batch_size=size).func_vals) for s in seeds],
            axis=0,
        )[size - 1 :: size]
        for size in (1, 4)
    }
    goal = curves[1][BUDGET - 1]
    for size, curve in curves.items():
        rounds = 1 + int(np.argmax(curve <= goal)) if curve[-1] <= goal else f">{len(curve)}"
        row(f"  rounds to {goal:.4g}, batches of {size}", rounds)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first-seed", type=int, default=0)
    seeds = range(first := parser.parse_args().first_seed, first + 10)
    header("scikit-optimize", "optuna", "botorch", "neuralfoil")
    for make in (problems.airfoil, problems.classifier, problems.noisy):
        problem = FittedProblem(make())
        runs = Parallel(-1)(delayed(one_seed)(problem, seed) for seed in seeds)
        row(problem.name, "median", "lower q.", "upper q.")
        for name in runs[0]:
            row(f"  {name}", *np.quantile([run[name] for run in runs], [0.5, 0.25, 0.75]).tolist())
        if not problem.noise:
            compare_batches(problem, seeds)
