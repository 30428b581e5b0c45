"""Concrete recipes and a large sheet, beside BoTorch on the raw columns."""

import argparse
import contextlib
import io
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from common import header, row, timed
from joblib import Parallel, delayed
from peers import botorch_batch
from sklearn.decomposition import PCA
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_lvbo import Column, LatentBayesOptimizer
from sklearn_lvbo.__main__ import main

# Made up, for a kilogram.
PRICES = {
    "cement": 0.11,
    "slag": 0.05,
    "ash": 0.04,
    "water": 0.001,
    "superplastic": 1.5,
    "coarseagg": 0.012,
    "fineagg": 0.015,
}
COST_WEIGHT = 0.4
AGE = 28
STEP = 0.1
N_KNOWN = 100
ROUNDS = 3
BATCH = 5


class Concrete:
    """Strength less a share of the cost. Boosted trees on all rows stand in for the laboratory."""

    def __init__(self, path):
        table = pd.read_csv(path)
        self.X = table.drop(columns="strength").round(1)
        self._trees = GradientBoostingRegressor(n_estimators=500, max_depth=4, random_state=0)
        self._trees.fit(self.X, table["strength"])

    def merit(self, X):
        return self._trees.predict(X) - COST_WEIGHT * X[list(PRICES)] @ pd.Series(PRICES)

    def known(self, seed):
        return self.X[self.X["age"] == AGE].sample(N_KNOWN, random_state=seed)


def ours(known, seed, refine=True, unit=1):
    """The next batch, from all rows so far. ``unit`` multiplies the water."""
    units = pd.Series(1, known.columns).mask(known.columns == "water", unit)
    X = known * units
    columns = {n: Column(X[n].min(), X[n].max(), STEP * units[n]) for n in PRICES}
    reducer = make_pipeline(StandardScaler(), PCA(5))
    optimizer = LatentBayesOptimizer(reducer, refine=refine, as_frame=True, random_state=seed)
    study = optimizer.fit(X).create_study(columns=columns | {"age": Column(fixed=AGE)})

    def propose(rows, merits):
        study.extend(rows * units, -merits)
        return (pd.DataFrame([trial.sample for trial in study.ask(BATCH)]) / units).round(6)

    return propose


def theirs(known, seed):
    bounds = known[list(PRICES)].agg(["min", "max"]).T.to_numpy()

    def propose(rows, merits):
        batch = botorch_batch(rows[list(PRICES)].to_numpy(), merits, bounds, BATCH, seed)
        return pd.DataFrame(batch.round(1), columns=list(PRICES)).assign(age=AGE)

    return propose


def campaign(problem, seed, planner, **options):
    """The best proposal's merit, the best known row's, and the number of invalid proposals."""
    rows = known = problem.known(seed)
    propose = planner(known, seed, **options)
    for _ in range(ROUNDS):
        rows = pd.concat([rows, propose(rows, problem.merit(rows).to_numpy())], ignore_index=True)
    new = rows[N_KNOWN:]
    valid = (new >= known.min()) & (new <= known.max()) & (new == new.round(1))
    return problem.merit(new).max(), problem.merit(known).max(), (~valid.all(axis=1)).sum()


def concrete(problem, seeds):
    row("Concrete", "median best", "beats known", "invalid")
    for label, planner, options in [
        ("refine=True", ours, {}),
        ("the same, water in grams", ours, {"unit": 1000}),
        ("latent search", ours, {"refine": False}),
        ("BoTorch qLogEI", theirs, {}),
    ]:
        runs = Parallel(-1)(delayed(campaign)(problem, s, planner, **options) for s in seeds)
        best, known, invalid = np.transpose(runs)
        row(f"  {label}", np.median(best), int((best > known).sum()), int(invalid.sum()))
    row("  the best known row", np.median(known))


def large_sheet():
    """1,000 rows, 19 inputs and a result. Our time includes the files and the held-out test."""
    rng = np.random.default_rng(0)
    X = rng.random((1000, 19)).round(3)
    y = np.sin(3 * X[:, :6]).sum(axis=1) + X[:, 6] * X[:, 7] + rng.normal(0, 0.05, len(X))
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
        path = Path(folder, "sheet.csv")
        pd.DataFrame(X).add_prefix("x").assign(y=y).to_csv(path, index=False)
        seconds, status = timed(main, ["suggest", str(path), "--maximize=y", f"--out={path}.csv"])
    assert status == 0
    bounds = np.column_stack([X.min(axis=0), X.max(axis=0)])
    botorch_batch(X[:10], y[:10], bounds, 1, 0)  # so that its imports are not timed
    row("A large sheet", "suggest", "BoTorch")
    row("  seconds", seconds, timed(botorch_batch, X, y, bounds, BATCH, 0)[0])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("concrete", help="a CSV of Yeh's (1998) concrete data")
    parser.add_argument("--first-seed", type=int, default=0)
    options = parser.parse_args()
    header("botorch")
    large_sheet()
    concrete(Concrete(options.concrete), range(options.first_seed, options.first_seed + 10))
