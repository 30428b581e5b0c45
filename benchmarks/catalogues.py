"""Screening published campaigns, beside EDBO's runs, BayBE and a forest. Name parts to run some."""

import argparse
import logging
import tracemalloc
import warnings
from functools import partial

import campaigns
import numpy as np
import pandas as pd
from common import header, median_time, row, timed
from joblib import Parallel, delayed
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestRegressor
from sklearn.pipeline import make_pipeline

from sklearn_lvbo import BayesianGPLVM, Column, create_study
from sklearn_lvbo.features import MoleculeFeatures, SequenceFeatures

MARKS = (15, 25, 50)


def rows_of(X, rows):
    return X.iloc[rows] if hasattr(X, "iloc") else [X[k] for k in rows]


def screened(campaign, seed, features=None, designed=False):
    """The study at the end. Unless ``designed``, it starts from the protocol's random rows."""
    columns = {name: Column(descriptors=table) for name, table in campaign.descriptors.items()}
    study = create_study(
        candidates=campaign.X,
        features=features,
        columns=columns,
        objectives={"y": "max"},
        random_state=seed,
    )
    count = 0
    if not designed:
        start = campaign.start(seed)
        count = len(study.extend(rows_of(campaign.X, start), campaign.y[start]))
    for _ in range(count, campaign.budget, campaign.batch):
        for trial in study.ask(campaign.batch):
            study.tell(trial, campaign.y[trial.index])
    return study


def ours(campaign, seed, **options):
    return [trial.index for trial in screened(campaign, seed, **options).trials]


def at_random(campaign, seed):
    return np.random.default_rng(seed).choice(len(campaign.y), campaign.budget, replace=False)


def forest(campaign, seed, features):
    """Refitted once a plate, and ranked by its mean."""
    F = features.fit_transform(campaign.X)
    tried = list(campaign.start(seed))
    while len(tried) < campaign.budget:
        model = RandomForestRegressor(100, random_state=seed).fit(F[tried], campaign.y[tried])
        scores = model.predict(F)
        scores[tried] = -np.inf
        tried += list(np.argsort(-scores)[: campaign.batch])
    return tried


def baybe(campaign, seed):
    """At its defaults, from the same first rows, and with the same descriptors."""
    from baybe import Campaign
    from baybe.parameters import (
        CategoricalParameter,
        CustomDiscreteParameter,
        NumericalDiscreteParameter,
    )
    from baybe.searchspace import SearchSpace
    from baybe.targets import NumericalTarget
    from baybe.utils.random import set_random_seed

    def parameter(name, values):
        if name in campaign.descriptors:
            table = campaign.descriptors[name].dropna(axis=1)
            return CustomDiscreteParameter(name, table.loc[:, table.nunique() > 1])
        is_number = values.dtype.kind in "fi"
        kind = NumericalDiscreteParameter if is_number else CategoricalParameter
        return kind(name, values.unique().tolist())

    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    set_random_seed(seed)
    X = campaign.X.reset_index(drop=True)
    space = SearchSpace.from_dataframe(X, [parameter(*item) for item in X.items()])
    peer = Campaign(space, NumericalTarget("y").to_objective())
    tried = batch = list(campaign.start(seed))
    while len(tried) < campaign.budget:
        peer.add_measurements(X.loc[batch].assign(y=campaign.y[batch]))
        peer.toggle_discrete_candidates(X.loc[batch], exclude=True)
        batch = list(peer.recommend(campaign.batch).index)
        tried = tried + batch
    return tried


def runs(optimizer, campaign, seeds):
    """Each seed's tried rows, and the median seconds. Every worker has one thread."""
    done = Parallel(-1)(delayed(timed)(optimizer, campaign, seed) for seed in range(seeds))
    return [np.array(tried) for _, tried in done], float(np.median([own for own, _ in done]))


def show_yields(label, yields, seconds=""):
    bests = np.array([[max(own[:mark]) for mark in MARKS] for own in yields])
    errors = bests.std(axis=0) / np.sqrt(len(bests))
    cells = (f"{mean:.1f} ± {error:.1f}" for mean, error in zip(bests.mean(0), errors, strict=True))
    row(f"  {label}", *cells, seconds)


def show(label, optimizer, campaign, seeds, count=None):
    tried, seconds = runs(optimizer, campaign, seeds)
    if count is None:
        show_yields(label, [campaign.y[own] for own in tried], seconds)
        return
    found = [[campaign.found(own[: len(own) // k], count) for k in (2, 1)] for own in tried]
    error = np.std(found, axis=0)[1] / np.sqrt(seeds)
    row(f"  {label}", *np.mean(found, axis=0), error, seconds)


def reactions(seeds):
    row("Mean best yield after", *MARKS, "seconds")
    show_yields("EDBO, published", campaigns.edbo_yields())
    for name, campaign in [
        ("descriptors", campaigns.arylation(True)),
        ("names", campaigns.arylation(False)),
        ("Suzuki", campaigns.suzuki()),
    ]:
        show(name, ours, campaign, seeds)
        show(f"{name}, our own first batch", partial(ours, designed=True), campaign, seeds)
        show(f"{name}, at random", at_random, campaign, 1000)


def materials(seeds, optimizers=(ours, at_random)):
    row("The best 5% found", "halfway", "at the end", "±", "seconds")
    for name in campaigns.MATERIALS:
        campaign = campaigns.material(name)
        count = int(np.ceil(0.05 * len(campaign.y)))
        for optimizer in optimizers:
            show(f"{name}, {optimizer.__name__}", optimizer, campaign, seeds, count)


def beside_baybe(seeds):
    row("Mean best yield after", *MARKS, "seconds")
    for name, described in [("descriptors", True), ("names", False)]:
        for optimizer in (ours, baybe):
            show(f"{name}, {optimizer.__name__}", optimizer, campaigns.arylation(described), seeds)
    materials(seeds, (ours, baybe))


STRINGS = {
    "Enamine": (campaigns.enamine, MoleculeFeatures),
    "SIX6": (campaigns.six6, SequenceFeatures),
}


def strings(seeds):
    row("The best 100 found", "halfway", "at the end", "±", "seconds")
    for name, (load, features) in STRINGS.items():
        for optimizer in (ours, forest):
            run = partial(optimizer, features=features())
            show(f"{name}, {optimizer.__name__}", run, load(), seeds, 100)


def latent(seeds):
    """Each reducer is fitted once, on all candidates."""
    row("The best 100 found", "halfway", "at the end", "±", "seconds")
    for name, (load, features) in STRINGS.items():
        campaign = load()
        for reducer in (PCA(10), PCA(100), BayesianGPLVM(10)):
            pipeline = make_pipeline(features(), reducer.set_params(random_state=0))
            run = partial(ours, features=pipeline.fit_transform(campaign.X))
            show(
                f"{name}, {type(reducer).__name__}({reducer.n_components})",
                run,
                campaign,
                seeds,
                100,
            )


def told(candidates, features, y, n_trials):
    study = create_study(candidates=candidates, features=features, random_state=0)
    study.extend(candidates[:n_trials], y[:n_trials])
    return study


def scale(_):
    campaign = campaigns.enamine()
    F = MoleculeFeatures().fit_transform(campaign.X)

    def plate(n):
        studies = [told(campaign.X, F, -campaign.y, 300) for _ in range(3)]
        return median_time(lambda: studies.pop().ask(n), repeats=3)

    seconds = {n: plate(n) for n in (8, 384, 1536)}
    row("A plate from 10,449, after 300", *seconds)
    row("  seconds", *seconds.values())

    # Sums of two molecules' fingerprints stand in for a larger library.
    rng = np.random.default_rng(0)
    row("A plate of 96 after 100, from", "seconds", "GB beyond")
    for size in (100_000, 1_000_000):
        first, second = rng.integers(len(F), size=(2, size))
        features = F[first] + F[second]
        tracemalloc.start()
        y = -campaign.y[first] - campaign.y[second]
        spent, _ = timed(lambda y=y, F=features: told(np.arange(len(y)), F, y, 100).ask(96))
        row(f"  {size:,}", spent, tracemalloc.get_traced_memory()[1] / 1e9)
        tracemalloc.stop()


def intervals(seeds):
    """On the trials of finished screens, which are chosen for being good or uncertain."""
    screens = {name: (campaigns.material(name), None) for name in campaigns.MATERIALS}
    screens["Arylation, descriptors"] = campaigns.arylation(True), None
    screens["Arylation, names"] = campaigns.arylation(False), None
    screens["Suzuki"] = campaigns.suzuki(), None
    screens |= {name: (load(), features()) for name, (load, features) in STRINGS.items()}

    def coverage(campaign, features, seed, is_random):
        random = campaign._replace(first=campaign.budget)
        table = screened(random if is_random else campaign, seed, features).cross_validate()
        return 100 * np.mean(np.abs(table["y"] - table["y_predicted"]) <= 1.96 * table["y_std"])

    row("95% intervals hold, %", "screened", "random rows")
    for name, screen in screens.items():
        count = seeds if screen[1] is None else 2
        jobs = (delayed(coverage)(*screen, s, flag) for flag in (0, 1) for s in range(count))
        row(f"  {name}", *np.reshape(Parallel(-1)(jobs), (2, -1)).mean(axis=1))


def importance(seeds):
    """The arylation with a column of noise, after 100 random rows."""
    campaign = campaigns.arylation(True)
    X = campaign.X.assign(noise=np.random.default_rng(0).random(len(campaign.y)))
    campaign = campaign._replace(X=X, first=100, budget=100)
    shares = pd.concat([screened(campaign, s).importance() for s in range(seeds)], axis=1)
    row("Importance", "mean", "% first", "% last")
    for name, own in shares.iterrows():
        ranks = (100 * np.mean(ends == name) for ends in (shares.idxmax(), shares.idxmin()))
        row(f"  {name}", own.mean(), *ranks)


PARTS = {
    reactions: 100,
    materials: 50,
    strings: 30,
    beside_baybe: 8,
    latent: 4,
    scale: 1,
    intervals: 10,
    importance: 30,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=", ".join(part.__name__ for part in PARTS))
    parser.add_argument("--seeds", type=int)
    options = parser.parse_args()
    header("rdkit")
    for part, seeds in PARTS.items():
        if part.__name__ in options.parts or not options.parts:
            part(options.seeds or seeds)
