"""Refinement's gradients, its ascent, its trust region and its schedule."""

import numpy as np
import pytest
from helpers import manifold, numeric_gradient
from hypothesis import given
from hypothesis import strategies as st
from sklearn.decomposition import PCA

from sklearn_lvbo import LatentBayesOptimizer
from sklearn_lvbo._search.acquisition.ascent import ascend
from sklearn_lvbo._search.acquisition.criteria import ACQUISITIONS
from sklearn_lvbo._search.features.local import NEAREST_TRIALS
from sklearn_lvbo._search.objectives.history import History
from sklearn_lvbo._search.parts import choose_parts
from sklearn_lvbo._search.samplers.trust_region import radius_after
from sklearn_lvbo._search.space.near_examples import ExampleSpace, TrustRegion
from sklearn_lvbo._search.space.point import ADDED, REFINED, Point

X = manifold(400, q=4, d=10)


def options_of(data=X, **options):
    return LatentBayesOptimizer(PCA(2), refine=True, **options).fit(data)._options(None, None, None)


def space_of(data):
    return ExampleSpace(options_of(data).domain)


def history_of(samples, y, origin=ADDED):
    points = [Point(sample, origin, np.zeros(2)) for sample in samples]
    return History.of_values(points, np.asarray(y, dtype=float))


def acquisition_of(options, samples, y):
    return choose_parts(options).acquire(history_of(samples, y))


@pytest.mark.parametrize("name", ACQUISITIONS)
@given(mean=st.floats(-3, 30), std=st.floats(0.05, 3))
def test_criteria_have_the_right_derivatives(name, mean, std):
    def criterion(at):
        return ACQUISITIONS[name](at[:1], at[1:], 0.0)

    at = np.array([mean, std])
    expected = numeric_gradient(lambda at: criterion(at).values[0], at, step=1e-7)
    np.testing.assert_allclose(np.ravel(criterion(at)[1:]), expected, rtol=1e-4, atol=1e-6)


@pytest.mark.parametrize("kernel", ["matern52", "rbf"])
@pytest.mark.parametrize("failures", [False, True])
@pytest.mark.parametrize("clip", [False, True])
def test_the_gradient_that_a_step_climbs(kernel, failures, clip):
    options = options_of(kernel=kernel, clip=clip)
    space = ExampleSpace(options.domain)
    y = np.sin(2 * X[:20, 0]) + X[:20, 1] ** 2
    acquisition = acquisition_of(options, X[:20], np.where(failures & (X[:20, 2] > 0.5), np.nan, y))
    features = acquisition.model.features
    (centre,) = space.examples.standardise(X[:1])
    basis = 4 * space.directions(centre)
    region = TrustRegion(space, centre, basis)

    U = np.random.default_rng(0).normal(size=(3, len(basis))) / 3
    S = region.standardised(U)
    assert np.allclose(S, centre + U @ basis) != clip
    scores, d_F = acquisition.with_gradient(features.of_standardised(S))
    np.testing.assert_allclose(scores, acquisition.at(space, region.samples(U)), rtol=1e-5)

    def total(U):
        return acquisition(features.of_standardised(region.standardised(U))).sum()

    actual = region.backward(S, features.backward(d_F))
    np.testing.assert_allclose(actual, numeric_gradient(total, U), rtol=1e-3, atol=1e-4)


@given(seed=st.integers(0, 1000))
def test_ascent_finds_the_top_of_a_long_hill(seed):
    rng = np.random.default_rng(seed)
    top = rng.uniform(-0.3, 0.3, 5)
    curvatures = np.geomspace(1, 10, 5)

    def score(U):
        return -((U - top) ** 2) @ curvatures, -2 * (U - top) * curvatures

    U, scores = ascend(score, lambda U: U, rng.uniform(-0.4, 0.4, (3, 5)), 40)
    assert np.abs(U - top).max() < 0.01 and scores.tolist() == score(U)[0].tolist()


def test_directions_follow_the_neighbours_and_not_the_whole_data():
    t = np.linspace(0, 2 * np.pi, 4000)
    space = space_of(np.column_stack([np.cos(t), np.sin(t), 0 * t]))
    for sample, tangent in (([1, 0, 0], 1), ([0, 1, 0], 0)):
        (centre,) = space.examples.standardise(np.array([sample], dtype=float))
        first, _ = space.directions(centre)
        assert abs(first[tangent]) > 0.999 * np.linalg.norm(first)


def test_a_thin_direction_is_given_more_than_its_spread():
    data = np.random.default_rng(0).normal(size=(200, 2)) * [1, 0.001]
    wide, thin = space_of(data).directions(np.zeros(2))
    assert 0.004 < np.linalg.norm(thin) / np.linalg.norm(wide) < 0.02


def test_the_radius_follows_the_trials():
    def radius(values, noisy=False):
        return radius_after(history_of(X[: len(values)], values, REFINED), noisy)

    first = radius([1])
    assert radius([2, 1]) > first and radius([1, 1]) > first  # a tie shows a plateau
    assert radius([1, 2, np.nan, 2]) < first == radius([1, 2, 2, 0, 2, 2])
    assert radius([1, *[2] * 9], noisy=True) >= first
    shrinking = [radius([1, *[2] * misses]) for misses in range(60)]
    assert 0.01 < min(shrinking) < 0.05 and shrinking.count(first) > 3  # it opens again


def test_the_model_learns_whether_fine_detail_matters():
    spreads = np.geomspace(1, 0.01, 10)
    data = np.random.default_rng(0).normal(size=(400, 10)) * spreads
    y = np.sin(data[:, 0]) + np.sin(data[:, 7] / spreads[7])
    model = acquisition_of(options_of(data), data[:40], y[:40]).model
    mean, _ = model.predict(model.features.transform(data[40:]), output=0)
    assert np.std(mean - y[40:]) < 0.45 * y.std()


def test_the_model_keeps_to_the_nearest_trials_even_on_a_plateau():
    gaps = np.linalg.norm(X - X[0], axis=1)
    assert len(acquisition_of(options_of(), X, gaps).model.fits[0].trials) == NEAREST_TRIALS
    plateau = acquisition_of(options_of(), X, gaps > np.quantile(gaps, 0.9))
    assert np.isfinite(plateau(plateau.model.features.transform(X))).all()
