"""Each heuristic of the latent search, switched on and off. Targets are training images."""

from functools import partial
from unittest.mock import patch

import numpy as np
from common import header, row
from sklearn.decomposition import PCA

from sklearn_lvbo import LatentBayesOptimizer
from sklearn_lvbo._search.acquisition import success
from sklearn_lvbo._search.features.latent import Decoded
from sklearn_lvbo._search.samplers import latent as sampler
from sklearn_lvbo._search.space import latent as space
from sklearn_lvbo.datasets import fetch_fashion_mnist


def searches(optimizer, targets, **options):
    for seed, target in enumerate(targets):
        yield optimizer.set_params(random_state=seed, **options).search(target)


def within_10(optimizer, targets, **options):
    results = searches(optimizer, targets, **options)
    return 100 * np.mean([r.fun <= 1.1 * r.reconstruction_distance for r in results])


def excess(optimizer, targets):
    return 100 * np.mean(
        [r.fun / r.reconstruction_distance - 1 for r in searches(optimizer, targets)]
    )


def late_failures(optimizer, targets):
    """Samples as bright as the target fail, so the best lies at the edge."""
    shares = []
    for seed, target in enumerate(targets):

        def objective(sample, target=target):
            failed = sample.mean() > 0.8 * target.mean()
            return np.nan if failed else np.linalg.norm(sample - target)

        optimizer.set_params(random_state=seed, n_iter=35, distance="decoded")
        shares.append(np.isnan(optimizer.minimize(objective).func_vals[20:]).mean())
    return 100 * np.mean(shares)


if __name__ == "__main__":
    header()
    X = fetch_fashion_mnist().data
    targets = X[50_000:50_200]
    flat = LatentBayesOptimizer(random_state=0).fit(X[:5000])
    wide = LatentBayesOptimizer(PCA(20), n_iter=45, random_state=0).fit(X[:5000])
    bright = targets[targets.mean(axis=1) > 0.3][:20]

    def early(n_iter=10):
        return within_10(flat, targets, n_iter=n_iter, distance="decoded")

    def euclidean():
        return within_10(flat, targets, n_iter=25, distance="euclidean")

    heuristics = {
        "trend: within 10%, 10 iterations": (Decoded, "_has_trend", False, early),
        "spread starts: within 10%, 5 iterations": (space, "_RIVALS", 1, partial(early, 5)),
        "survey: within 10%, euclidean": (sampler, "_SURVEY_TRIALS", 0, euclidean),
        "evolution: % above B, PCA(20)": (
            sampler,
            "_FEWEST_TO_EVOLVE",
            np.inf,
            lambda: excess(wide, targets[:20]),
        ),
        "caution: % of late trials failed": (
            success,
            "_CAUTION_GROWTH",
            1,
            lambda: late_failures(flat, bright),
        ),
    }
    row("Heuristic", "on", "off")
    for name, (owner, attribute, off, measure) in heuristics.items():
        with patch.object(owner, attribute, off):
            without = measure()
        row(f"  {name}", measure(), without)
