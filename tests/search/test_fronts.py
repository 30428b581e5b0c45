"""The mathematics of fronts and limits, against another library and against sampling."""

import moocore
import numpy as np
import pytest
from helpers import assert_close, manifold, numeric_gradient
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm
from sklearn.decomposition import PCA

from sklearn_lvbo import LatentBayesOptimizer
from sklearn_lvbo._search.acquisition.criteria import log_chance_within
from sklearn_lvbo._search.acquisition.hypervolume import HypervolumeImprovement
from sklearn_lvbo._search.models.warp import Warp
from sklearn_lvbo._search.objectives.pareto import balanced, hypervolume, is_on_front


@given(st.integers(0, 1000), st.integers(2, 4), st.integers(1, 30), st.booleans())
def test_fronts_and_hypervolumes_match_another_library(seed, count, n, ties):
    costs = np.random.default_rng(seed).uniform(0, 5, (n, count))
    costs = costs.round() if ties else costs
    reference = np.full(count, 4.5)
    assert hypervolume(costs, reference) == pytest.approx(moocore.hypervolume(costs, ref=reference))
    assert (is_on_front(costs) == moocore.is_nondominated(costs, keep_weakly=True)).all()


def test_the_balanced_member_does_not_depend_on_units():
    front = np.array([[0, 10], [1, 6], [4, 4.5], [10, 0]])
    assert balanced(front) == balanced(front * [1e6, 1e-3] - 7) == 2


TARGETS = [[0.4], [None, None], [None, 0.2], [None, None, None], [None, 0.1, None, None]]


def problem(targets):
    rng = np.random.default_rng(len(targets))
    costs = rng.uniform(0.2, 1, (8, len(targets)))
    reference = np.full(len(targets), 1.1)
    means = rng.uniform(0, 0.6, (3, len(targets)))
    return costs[is_on_front(costs)], reference, means, rng.uniform(0.1, 0.3, means.shape)


@pytest.mark.parametrize("targets", TARGETS)
def test_the_improvement_agrees_with_sampling(targets):
    front, reference, means, stds = problem(targets)
    scores = HypervolumeImprovement(front, reference, targets)(means, stds).values
    before = moocore.hypervolume(front, ref=reference)
    for mean, std, score in zip(means, stds, scores, strict=True):
        draws = np.random.default_rng(0).normal(mean, std, (3000, len(targets)))
        for k, target in enumerate(targets):
            draws[:, k] = draws[:, k] if target is None else np.abs(draws[:, k] - target)
        gains = [moocore.hypervolume(np.vstack([front, y]), ref=reference) - before for y in draws]
        assert abs(np.exp(score) - np.mean(gains)) < 4 * np.std(gains) / len(gains) ** 0.5


@pytest.mark.parametrize("shift", [0, 3])  # far behind the front, every term underflows
@pytest.mark.parametrize("targets", TARGETS)
def test_the_improvements_gradients(targets, shift):
    front, reference, means, stds = problem(targets)
    means, stds = means + shift, stds / (1 + shift)
    score = HypervolumeImprovement(front, reference, targets)
    _, d_means, d_stds = score(means, stds)
    assert_close(d_means, numeric_gradient(lambda x: score(x, stds).values.sum(), means), 1e-5)
    assert_close(d_stds, numeric_gradient(lambda x: score(means, x).values.sum(), stds), 1e-5)


@pytest.mark.parametrize("ends", [(-np.inf, 0.5), (-1, np.inf), (0.2, 0.3)])
def test_the_chance_of_meeting_a_limit(ends):
    mean, std = np.array([-30, -1, 0.26, 2, 30]), np.array([0.5, 1, 0.1, 2, 0.5])
    values, d_mean, d_std = log_chance_within(mean, std, *ends)
    chances = norm.cdf(ends[1], mean, std) - norm.cdf(ends[0], mean, std)
    assert_close(np.exp(values), chances, 1e-10)
    assert np.isfinite(values).all() and values.min() < -1000
    expected = numeric_gradient(lambda x: log_chance_within(x, std, *ends).values.sum(), mean)
    np.testing.assert_allclose(d_mean, expected, rtol=1e-5, atol=1e-6)
    expected = numeric_gradient(lambda x: log_chance_within(mean, x, *ends).values.sum(), std)
    np.testing.assert_allclose(d_std, expected, rtol=1e-5, atol=1e-6)


@given(st.integers(0, 1000), st.sampled_from([0.0, 0.6, 1.7]), st.booleans())
def test_a_limit_is_warped_as_the_values_are(seed, power, steep):
    y = np.random.default_rng(seed).normal(size=12)
    y = np.exp(8 * y) if steep else y
    warp = Warp(y)
    assert_close(warp.apply(power, y), warp(power), 1e-9)
    beyond = warp.apply(power, np.array([-np.inf, y.min() - 1, 2 * y.max() + 9, np.inf]))
    assert beyond[0] < beyond[1] < 0 < warp(power).max() < beyond[2] < beyond[3]


def test_the_joint_acquisitions_gradient():
    X = manifold(q=3)
    study = (
        LatentBayesOptimizer(PCA(2), refine=True)
        .fit(X)
        .create_study(
            objectives={"a": "max", "b": 0.1}, limits={"a": (None, 0.9), "c": (-0.5, 0.5)}
        )
    )
    for k, x in enumerate(X[:25]):
        study.add(x, np.nan if k == 3 else dict(zip("abc", np.sin(4 * x), strict=False)))
    study.ask(2)
    surrogate = study.result().models[0]
    acquisition = surrogate._acquisition
    F = acquisition.model.features.transform(X[30:33])
    scores, gradients = acquisition.with_gradient(F)
    assert_close(scores, acquisition(F), 1e-9)
    assert_close(gradients, numeric_gradient(lambda x: acquisition(x).sum(), F), 1e-4)
