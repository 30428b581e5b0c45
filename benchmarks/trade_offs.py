"""A measured limit and two fronts, beside Optuna and BoTorch on principal components."""

import argparse
import time
from functools import partial

import numpy as np
import problems
from common import header, row
from joblib import Parallel, delayed
from peers import botorch_nehvi, optuna_several

from sklearn_lvbo import BayesianGPLVM, LatentBayesOptimizer
from sklearn_lvbo._search.objectives.pareto import hypervolume, is_on_front

BUDGET = 60
WIDTH = 8
LEAST_MOMENT = -0.08
PENALTY = 1000  # of lift over drag, for each unit of moment below the limit


class Task:
    """A problem whose ``truth`` gives outputs by name, and its goals."""

    def __init__(self, problem, objectives, limits=None):
        self.problem = problem
        self.objectives = objectives
        self.limits = limits
        self.optimizer = LatentBayesOptimizer(
            BayesianGPLVM(5), n_iter=BUDGET - 5, clip=problem.name != "airfoil", random_state=0
        ).fit(problem.X)
        self.examples = np.array(
            [self.costs(problem.truth(x)) for x in filter(problem.feasible, problem.X)]
        )
        self.examples = self.examples[~np.isnan(self.examples).any(axis=1)]
        front = self.examples[is_on_front(self.examples)][:, : len(objectives)]
        self.reference = front.max(axis=0) + 0.1 * np.ptp(front, axis=0)

    def costs(self, outputs):
        """The objectives to minimise, and then how far the moment falls short."""
        costs = [-outputs[k] if aim == "max" else outputs[k] for k, aim in self.objectives.items()]
        return np.array([*costs, LEAST_MOMENT - outputs["moment"]] if self.limits else costs)

    def judge(self, costs):
        """The best value within the limit, or the hypervolume as a share of all the examples'."""
        costs = np.array(costs)
        costs = costs[~np.isnan(costs).any(axis=1)]
        if self.limits:
            return -costs[costs[:, 1] <= 0, 0].min(initial=0)
        return hypervolume(costs, self.reference) / hypervolume(self.examples, self.reference)


class Meter:
    """A task's black box. It keeps every cost, and the time spent outside it."""

    def __init__(self, task):
        self.task = task
        self.costs = []
        self.waits = []
        self.last = time.perf_counter()

    def __call__(self, sample):
        self.waits.append(time.perf_counter() - self.last)
        outputs = self.task.problem.truth(sample)
        self.costs.append(self.task.costs(outputs))
        self.last = time.perf_counter()
        return outputs

    def figures(self):
        return self.task.judge(self.costs), np.median(self.waits[5:])


def ours(task, seed, refine):
    meter = Meter(task)
    task.optimizer.set_params(random_state=seed, refine=refine).optimize(
        meter, objectives=task.objectives, limits=task.limits, constraints=task.problem.constraint
    )
    return meter.figures()


def penalised(task, seed, refine):
    meter = Meter(task)

    def objective(sample):
        cost, shortfall = task.costs(meter(sample))
        return cost + PENALTY * max(shortfall, 0)

    optimizer = task.optimizer.set_params(random_state=seed, refine=refine)
    optimizer.minimize(objective, constraints=task.problem.constraint)
    return meter.figures()


def theirs(task, seed, peer):
    """For a missing output, a peer is told the worst value so far."""
    decode, bounds, start = problems.on_principal_components(task.problem, WIDTH, seed)
    meter = Meter(task)

    def objective(z):
        costs = task.costs(meter(decode(z)))
        return np.where(np.isnan(costs), np.nan_to_num(np.fmax.reduce(meter.costs)), costs)

    peer(objective, bounds, start, BUDGET, seed, task.reference)
    return meter.figures()


def airfoil():
    problem = problems.airfoil()
    problem.truth = problems.airfoil_module()["analyse"]
    return problem


def plate():
    def outputs(sample):
        return {"temperature": problems.plate_temperature(sample), "ink": sample.mean()}

    problem = problems.heat_sink()
    problem.truth = outputs
    return problem


TASKS = {
    "limit": lambda: Task(airfoil(), {"mean": "max"}, {"moment": (LEAST_MOMENT, None)}),
    "airfoil": lambda: Task(airfoil(), {"mean": "max", "moment": "max"}),
    "plate": lambda: Task(plate(), {"temperature": "min", "ink": "min"}),
}


def runners(task):
    runs = {"latent search": partial(ours, refine=False), "refine=True": partial(ours, refine=True)}
    if task.limits:
        runs["a penalty, latent"] = partial(penalised, refine=False)
        runs["a penalty, refined"] = partial(penalised, refine=True)
    runs["Optuna GPSampler"] = partial(theirs, peer=optuna_several)
    if not task.limits:
        runs["BoTorch qLogNEHVI"] = partial(theirs, peer=botorch_nehvi)
    return runs


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first-seed", type=int, default=0)
    seeds = range(first := parser.parse_args().first_seed, first + 10)
    header("optuna", "botorch", "neuralfoil")
    for name, make in TASKS.items():
        task = make()
        row(name, "median", "lower q.", "upper q.", "proposal, s")
        row("  all examples", task.judge(task.examples))
        for label, run in runners(task).items():
            scores, waits = np.transpose(Parallel(-1)(delayed(run)(task, seed) for seed in seeds))
            row(f"  {label}", *np.quantile(scores, [0.5, 0.25, 0.75]).tolist(), np.median(waits))
