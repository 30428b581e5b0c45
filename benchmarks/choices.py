"""Search by choice, with simulated people. Name parts to run only those: catalogue, generated,
peer, speed."""

import sys

import numpy as np
from common import header, rate, row, timed
from joblib import Parallel, delayed
from peers import botorch_choices
from people import likenesses, pick
from sklearn.decomposition import PCA

from sklearn_lvbo import LatentBayesOptimizer
from sklearn_lvbo.datasets import fetch_fashion_mnist, load_fashion_sample

N_WANTED = 100
N_FOR_THE_PEER = 30
PEER_COMPONENTS = (5, 12, 30)
WANTED_PER_SEED = 10
N_OPTIONS = 9
N_ROUNDS = 15


class NearestNeighbours:
    """The baseline: the favourite, and its nearest unseen neighbours by their pixels."""

    def __init__(self, X, rng):
        self.X = X
        self.unseen = np.ones(len(X), dtype=bool)
        self.rows = rng.choice(len(X), N_OPTIONS, replace=False)

    def ask(self):
        return self.rows

    def choose(self, place):
        favourite = self.rows[place]
        self.unseen[self.rows] = False
        squares = np.einsum("ij,ij->i", self.X, self.X) - 2 * self.X @ self.X[favourite]
        nearest = np.argsort(np.where(self.unseen, squares, np.inf))[: N_OPTIONS - 1]
        self.rows = np.append(favourite, nearest)


class Ours:
    """A study, taken back to its start, behind the same two methods."""

    def __init__(self, study, n_options):
        self.study = study
        self.n_options = n_options
        for _ in range(study.result().n_rounds):
            study.undo()

    def ask(self):
        self.options = self.study.ask(self.n_options)
        return [trial.index for trial in self.options]

    def choose(self, place):
        self.study.choose(self.options[place])


def rounds_to_find(search, features, rng, random_share=0.0, change_after=0):
    """The round in which the wanted row is clicked, counted from the last change of mind."""
    seen = []
    for number in range(-change_after, N_ROUNDS):
        if number in (-change_after, 0):
            wanted = rng.choice(np.setdiff1d(np.arange(len(features)), seen))
        rows = search.ask()
        seen.extend(rows)
        place = pick(np.linalg.norm(features[rows] - features[wanted], axis=1), rng, random_share)
        if rows[place] == wanted and number >= 0:
            return number + 1
        search.choose(place)
    return np.inf


def catalogue(fashion, optimizer):
    people = likenesses(fashion.data, fashion.target)
    cases = {name: (name, N_OPTIONS, {}) for name in people}
    cases |= {
        "pixels, a click in ten at random": ("pixels", N_OPTIONS, {"random_share": 0.1}),
        "pixels, a new wish after 4 rounds": ("pixels", N_OPTIONS, {"change_after": 4}),
        **{f"pixels, {n} options": ("pixels", n, {}) for n in (2, 4, 16)},
    }

    def with_seed(seed):
        optimizer.set_params(random_state=seed)
        study = optimizer.create_choice_study(candidates=fashion.data)
        found = np.full((len(cases), 2, WANTED_PER_SEED), np.nan)
        for own, (person, n_options, habits) in zip(found, cases.values(), strict=True):
            for k in range(WANTED_PER_SEED):
                searches = [Ours(study, n_options)]
                if n_options == N_OPTIONS:
                    searches.append(NearestNeighbours(fashion.data, np.random.default_rng(seed)))
                for place, search in enumerate(searches):
                    rng = np.random.default_rng([seed, k, 1])
                    own[place, k] = rounds_to_find(search, people[person], rng, **habits)
        return found

    found = np.dstack(Parallel(-1)(map(delayed(with_seed), range(N_WANTED // WANTED_PER_SEED))))
    row("Found, %, by round", 5, 10, 15, "baseline, 10")
    for name, (ours, baseline) in zip(cases, found, strict=True):
        baseline = "" if np.isnan(baseline).any() else rate(baseline <= 10)
        row(f"  {name}", *(rate(ours <= number) for number in (5, 10, 15)), baseline)


def distance_after_rounds(optimizer, wanted, seed, random_share=0.0):
    study = optimizer.set_params(random_state=seed).create_choice_study()
    rng = np.random.default_rng(seed)
    for _ in range(N_ROUNDS):
        options = study.ask(N_OPTIONS)
        distances = np.array([np.linalg.norm(trial.sample - wanted) for trial in options])
        study.choose(options[pick(distances, rng, random_share)])
    return np.linalg.norm(study.result().best_sample - wanted)


def for_each(function, targets):
    return np.array(Parallel(-1)(delayed(function)(x, seed) for seed, x in enumerate(targets)))


def generated(fashion, optimizer):
    def by_choice(refine, random_share=0.0):
        return lambda wanted, seed: distance_after_rounds(
            optimizer.set_params(refine=refine, clip=True), wanted, seed, random_share
        )

    def by_distances(wanted, seed):
        return optimizer.set_params(refine=False, clip=False, random_state=seed).search(wanted).fun

    searches = {
        "latent search, 30 true distances": by_distances,
        "choices, decoded": by_choice(False),
        "choices, refine=True": by_choice(True),
        "the same, a click in ten at random": by_choice(True, 0.1),
    }
    found = {name: for_each(f, fashion.test_data[:N_WANTED]) for name, f in searches.items()}
    row("Mean distance", f"of {N_WANTED}", f"of {N_FOR_THE_PEER}", "beats latent")
    for name, distances in found.items():
        closer = (distances < found["latent search, 30 true distances"]).sum()
        row(f"  {name}", distances.mean(), distances[:N_FOR_THE_PEER].mean(), closer)


def run_peer(pca, Z, wanted, seed):
    """In the box of the examples' principal components, from nine of them."""
    rng = np.random.default_rng(seed)

    def distances(points):
        return np.linalg.norm(pca.inverse_transform(points).clip(0, 1) - wanted, axis=1)

    bounds = np.column_stack([Z.min(axis=0), Z.max(axis=0)])
    start = rng.choice(Z, N_OPTIONS, replace=False)
    best, seconds = botorch_choices(
        lambda z: pick(distances(z), rng), bounds, start, N_ROUNDS, seed
    )
    return distances(best[None])[0], seconds


def peer(fashion, optimizer):
    row("Mean distance", f"of {N_FOR_THE_PEER}")
    for n_components in PEER_COMPONENTS:
        pca = PCA(n_components, random_state=0).fit(fashion.data)
        Z = pca.transform(fashion.data)
        distances = for_each(
            lambda wanted, seed, pca=pca, Z=Z: run_peer(pca, Z, wanted, seed)[0],
            fashion.test_data[:N_FOR_THE_PEER],
        )
        row(f"  BoTorch, {n_components} components", distances.mean())


def round_seconds(study, wanted):
    """Of each choice and the next ask."""
    rng = np.random.default_rng(0)
    options = study.ask(N_OPTIONS)
    seconds = []
    for _ in range(N_ROUNDS - 1):
        distances = np.array([np.linalg.norm(trial.sample - wanted) for trial in options])
        storing = timed(study.choose, options[pick(distances, rng)])[0]
        asking, options = timed(study.ask, N_OPTIONS)
        seconds.append(storing + asking)
    return seconds


def speed(fashion, optimizer):
    X = fetch_fashion_mnist().data
    wanted = fashion.test_data[0]
    optimizer.set_params(refine=False)
    setting_up, study = timed(optimizer.create_choice_study, candidates=X)
    seconds = {
        "60,000 rows": round_seconds(study, wanted),
        "refine=True": round_seconds(
            optimizer.set_params(refine=True).create_choice_study(), wanted
        ),
    }
    for n_components in PEER_COMPONENTS:
        pca = PCA(n_components, random_state=0).fit(fashion.data)
        Z = pca.transform(fashion.data)
        seconds[f"BoTorch, {n_components} components"] = run_peer(pca, Z, wanted, 0)[1]
    row("A round, s", "least", "median", "most")
    for name, own in seconds.items():
        row(f"  {name}", *np.quantile(own, [0, 0.5, 1]).tolist())
    row("Making the study of 60,000 rows, s", setting_up)


if __name__ == "__main__":
    header("botorch")
    fashion = load_fashion_sample()
    default = LatentBayesOptimizer(random_state=0).fit(fashion.data)
    for part in (catalogue, generated, peer, speed):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part(fashion, default)
