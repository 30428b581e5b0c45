"""Declared columns, from nothing, beside Optuna's GPSampler. Each problem's minimum is zero."""

import argparse
import warnings

import numpy as np
from common import header, row, timed
from skopt.benchmarks import branin, hart6

from sklearn_lvbo import Column, create_study

BUDGET = 50
BRANIN_MINIMUM = 5 / (4 * np.pi)
HARTMANN_MINIMUM = -3.32236801141551

# Each catalyst has its own best heat, and each solvent its own best time. Then comes a cost.
CATALYSTS = {
    "Pd": (0.7, 0.0),
    "Ni": (0.4, 0.15),
    "Cu": (0.2, 0.4),
    "Fe": (0.9, 0.6),
    "Co": (0.5, 0.3),
}
SOLVENTS = {"water": (0.2, 0.3), "THF": (0.6, 0.0), "DMF": (0.8, 0.1), "toluene": (0.4, 0.5)}


def reaction(x):
    heat, catalyst_cost = CATALYSTS[x["catalyst"]]
    hours, solvent_cost = SOLVENTS[x["solvent"]]
    misses = [
        (x["heat"] - 20) / 100 - heat,
        x["hours"] / 24 - hours,
        np.log10(x["dose"] / 0.02) / 3,
    ]
    return 1 - np.exp(-4 * np.sum(np.square(misses))) + catalyst_cost + solvent_cost


PROBLEMS = {
    "Branin": (
        {"a": Column(-5, 10), "b": Column(0, 15)},
        lambda x: branin([x["a"], x["b"]]) - BRANIN_MINIMUM,
    ),
    "Hartmann-6": (
        dict.fromkeys("abcdef", Column(0, 1)),
        lambda x: hart6(np.array([x[name] for name in "abcdef"])) - HARTMANN_MINIMUM,
    ),
    "Mixed": (
        {
            "catalyst": Column(choices=list(CATALYSTS)),
            "solvent": Column(choices=list(SOLVENTS)),
            "heat": Column(20, 120),
            "hours": Column(0, 24),
            "dose": Column(1e-3, 1, log=True),
        },
        reaction,
    ),
}


def ours(columns, objective, seed):
    study = create_study(columns=columns, random_state=seed)
    for _ in range(BUDGET):
        (trial,) = study.ask()
        study.tell(trial, objective(trial.sample))
    return min(trial.value for trial in study.trials)


def optuna_gp(columns, objective, seed):
    import optuna
    from optuna.distributions import CategoricalDistribution, FloatDistribution

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    warnings.filterwarnings("ignore", category=optuna.exceptions.ExperimentalWarning)
    space = {
        name: CategoricalDistribution(column.choices)
        if column.choices
        else FloatDistribution(column.low, column.high, column.log, column.step)
        for name, column in columns.items()
    }
    study = optuna.create_study(sampler=optuna.samplers.GPSampler(seed=seed))
    for _ in range(BUDGET):
        trial = study.ask(space)
        study.tell(trial, objective(trial.params))
    return study.best_value


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=20)
    seeds = range(parser.parse_args().seeds)
    header("optuna", "torch")
    optuna_gp(*PROBLEMS["Branin"], seed=0)  # so that its imports are not timed
    row(f"Regret after {BUDGET}", "median", "quartile", "quartile", "median s", "/ ours")
    for name, problem in PROBLEMS.items():
        # They take turns, so that a slow spell of the machine falls on both alike.
        runs = np.array([[timed(f, *problem, seed) for f in (ours, optuna_gp)] for seed in seeds])
        seconds = np.median(runs[:, :, 0], axis=0)
        for k, optimizer in enumerate(("ours", "Optuna")):
            regrets = np.quantile(runs[:, k, 1], [0.5, 0.25, 0.75])
            row(f"  {name}, {optimizer}", *regrets, seconds[k], seconds[k] / seconds[0])
