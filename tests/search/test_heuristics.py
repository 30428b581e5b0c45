"""Each heuristic of the latent search, shown by a result that is lost without it.

The survey's distance from outside observations and the caution after failures are in
test_minimize.py.
"""

import numpy as np
import pytest
from helpers import manifold
from scipy.spatial.distance import cdist, pdist
from sklearn.decomposition import PCA

from sklearn_lvbo import LatentBayesOptimizer
from sklearn_lvbo._search.models import regressors


def test_initial_points_are_spread_out():
    optimizer = LatentBayesOptimizer(PCA(2)).fit(manifold(300))
    rng = np.random.default_rng(0)
    ours = []
    at_random = []
    for seed in range(20):
        trials = optimizer.set_params(random_state=seed).create_study().ask(5)
        ours.append(pdist([trial.latent for trial in trials]).min())
        at_random.append(pdist(rng.choice(optimizer.embedding_, 5, replace=False)).min())
    assert np.mean(ours) > 2 * np.mean(at_random)


def misses_in(n_components, n_iter, n_targets):
    """What searches leave of their targets' distances, over that to the nearest training row."""
    rng = np.random.default_rng(0)
    data = rng.normal(size=(300, n_components)) @ rng.normal(size=(n_components, 40))
    targets, X = np.split(data, [n_targets])
    optimizer = LatentBayesOptimizer(PCA(n_components), n_iter=n_iter, random_state=0).fit(X)
    return -optimizer.score(targets) / cdist(targets, X).min(axis=1).mean()


def test_the_trend_finds_a_bowl_from_few_values():
    assert misses_in(8, n_iter=13, n_targets=5) < 0.25


def test_garments_are_matched_in_ten_iterations(garments, fashion):
    results = [garments.set_params(n_iter=10).search(image) for image in fashion.test_data[:20]]
    excess = [result.fun / result.reconstruction_distance - 1 for result in results]
    assert np.mean(excess) < 0.012


@pytest.mark.slow
def test_evolution_pays_in_many_components():
    assert misses_in(30, n_iter=45, n_targets=4) < 0.125


def test_steps_from_the_best_reach_a_box_without_training_latents():
    X = manifold()
    optimizer = LatentBayesOptimizer(PCA(2), bounds=[(5, 25)] * 2, init="random", random_state=0)
    (target,) = optimizer.fit(X).inverse_transform([[21, 8]])
    result = optimizer.minimize(lambda sample: np.linalg.norm(sample - target))
    np.testing.assert_allclose(result.x, [21, 8], atol=0.1)


def test_uniform_initial_points_do_not_crowd_the_corners():
    optimizer = LatentBayesOptimizer(PCA(2), bounds=[(-1, 1)] * 2, init="random").fit(manifold())
    studies = (optimizer.set_params(random_state=seed).create_study() for seed in range(40))
    Z = [trial.latent for study in studies for trial in study.ask(5)]
    assert np.mean(np.abs(Z)) == pytest.approx(0.5, abs=0.05)


@pytest.mark.slow
def test_the_forest_gains_from_many_landmarks(garments, fashion, monkeypatch):
    def excess():
        garments.set_params(surrogate="forest")
        results = [garments.search(image) for image in fashion.test_data[100:160]]
        return np.mean([result.fun / result.reconstruction_distance - 1 for result in results])

    many = excess()
    monkeypatch.setattr(regressors, "_FOREST_LANDMARKS", regressors._LANDMARKS)
    assert many < 0.9 * excess()
