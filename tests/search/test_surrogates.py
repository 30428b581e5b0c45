"""Kernels, surrogates, warping and acquisition."""

import numpy as np
import pytest
from helpers import assert_close, manifold, numeric_gradient
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import quad
from scipy.stats import norm
from sklearn.decomposition import PCA

from sklearn_lvbo import BayesianGPLVM, LatentBayesOptimizer
from sklearn_lvbo._core.kernels.profiles import PROFILES
from sklearn_lvbo._core.numerics.linalg import add_jitter
from sklearn_lvbo._search.acquisition.criteria import ACQUISITIONS, log_expected_improvement
from sklearn_lvbo._search.features.latent import DISTANCES
from sklearn_lvbo._search.models import Observations
from sklearn_lvbo._search.models.gp import GPSurrogate
from sklearn_lvbo._search.models.uncertain_inputs import UncertainInputSurrogate
from sklearn_lvbo.metrics import approximate_geodesic_distance, hellinger_distance


def domain_of(optimizer):
    return optimizer._options(None, None, None).domain


@pytest.fixture(scope="module")
def domain():
    reducer = BayesianGPLVM(3, n_inducing=15, max_iter=60)
    return domain_of(LatentBayesOptimizer(reducer, random_state=0).fit(manifold(q=3, noise=0.1)))


def observe(distance, Z, Z_var, y):
    """With these variances, in place of the reducer's own."""
    distance.around = lambda k, offsets: distance.compute(Z[k] + np.sqrt(Z_var[k]) * offsets)
    return Observations(distance.compute(Z), y, range(len(Z)))


@pytest.mark.parametrize("kernel", PROFILES)
@pytest.mark.parametrize("name", DISTANCES)
@given(seed=st.integers(0, 10**6), spread=st.sampled_from([0.01, 1, 10]))
def test_every_kernel_is_symmetric_and_positive_semi_definite(domain, name, kernel, seed, spread):
    rng, distance = np.random.default_rng(seed), DISTANCES[name](domain, PROFILES[kernel])
    Z_var = np.exp(rng.normal(-2, 3, (40, 3))) if seed % 2 else None
    points = distance.compute(spread * rng.normal(size=(40, 3)), Z_var=Z_var)
    theta = distance.prior.mean + rng.normal(size=len(distance.prior.mean))
    K = distance.kernel(theta, points, points)
    np.testing.assert_allclose(K, K.T, atol=1e-10)
    np.testing.assert_allclose(K.diagonal(), distance.kernel.diagonal(theta, points), atol=1e-9)
    assert np.linalg.eigvalsh(K)[0] > -1e-9


@pytest.mark.parametrize("kernel", PROFILES)
@pytest.mark.parametrize("name", DISTANCES)
def test_hyperparameter_gradients(domain, name, kernel):
    rng, distance = np.random.default_rng(0), DISTANCES[name](domain, PROFILES[kernel])
    Z = rng.normal(size=(8, 3))
    model = UncertainInputSurrogate(
        distance, observe(distance, Z, rng.random((8, 3)) / 9, Z[:, 0] ** 2)
    )
    at = model.parameters | {"log_noise": np.array(-2.0), "theta": distance.prior.mean + 0.1}
    for objective in (model.objective, model.variational_objective):
        gradients = objective(at)[1]
        for key, value in at.items():
            expected = numeric_gradient(lambda x, f=objective, k=key: f(at | {k: x})[0], value)
            np.testing.assert_allclose(gradients[key], expected, rtol=1e-5, atol=1e-6, err_msg=key)


@pytest.mark.parametrize("name", DISTANCES)
def test_predictions_use_the_kernel_that_was_fitted(domain, name):
    rng, distance = np.random.default_rng(0), DISTANCES[name](domain, PROFILES["matern52"])
    A, B = (
        distance.compute(domain.reducer.embedding[:9]),
        distance.compute(domain.reducer.embedding[9:14]),
    )
    theta = distance.prior.mean + rng.normal(size=len(distance.prior.mean))
    assert_close(
        distance.kernel(theta, A, B),
        distance.kernel.correlate(theta, distance.kernel.pair(A, B))[0],
        1e-9,
    )


def test_decoded_distance_learns_whether_shape_or_detail_matters():
    X = np.random.default_rng(0).normal(size=(600, 3)) * [3, 2, 0.5]
    domain = domain_of(LatentBayesOptimizer(PCA(3)).fit(X))
    distance, Z = DISTANCES["decoded"](domain, PROFILES["matern52"]), domain.reducer.embedding[:40]
    for axis in range(3):
        y = np.sin(Z[:, axis] / Z[:, axis].std())
        model = GPSurrogate(distance, Observations(distance.compute(Z), y))
        assert model.parameters["theta"][:3].argmin() == axis


NO_TREND = [0.0, 0.0, 0.0, -np.inf]


def squared_distance(domain, name, theta, Z, Z_var=None):
    distance = DISTANCES[name](domain, PROFILES["rbf"])
    points = distance.compute(Z, Z_var=Z_var)
    return -2 * np.log(distance.kernel(np.array(theta), points, points)[0, 1])


def test_each_kernel_follows_the_distance_that_it_names(domain):
    Z, Z_var = (
        np.array([[0.1, 0.2, 0.3], [0.11, 0.19, 0.32]]),
        np.array([[0.5] * 3, [0.51, 0.5, 0.48]]),
    )
    widths, gap = Z_var + domain.reducer.units**2, Z[0] - Z[1]
    hellinger = hellinger_distance(Z[0], widths[0], Z[1], widths[1])
    jeffreys = 0.5 * np.sum((widths + gap**2) / widths[::-1] - 1)
    wasserstein = np.sum((gap**2 + np.subtract(*np.sqrt(Z_var)) ** 2) / domain.reducer.units**2)
    for name, expected in (
        ("hellinger", 8 * hellinger**2),
        ("jeffreys", jeffreys),
        ("wasserstein", wasserstein),
    ):
        assert squared_distance(domain, name, [0.0] * 3, Z, Z_var) == pytest.approx(
            expected, rel=1e-3
        )

    pairs = [
        z + 1e-3 * np.random.default_rng(0).normal(size=(2, 3))
        for z in domain.reducer.embedding[:6]
    ]
    chords = [np.sum(np.subtract(*domain.reducer.decode(Z)) ** 2) for Z in pairs]
    ratios = np.array([squared_distance(domain, "decoded", NO_TREND, Z) for Z in pairs]) / chords
    assert np.ptp(ratios) < 1e-4 * ratios.mean()
    arcs = [approximate_geodesic_distance(domain.reducer.metric, *Z) ** 2 for Z in pairs]
    assert (
        np.corrcoef([squared_distance(domain, "geodesic", [-3.0], Z) for Z in pairs], arcs)[0, 1]
        > 0.99
    )


def test_variance_without_reencoding_matches_the_encoders(optimizer):
    reducer = optimizer._reducer()
    Z = reducer.embedding
    ratio = reducer.variance(Z) / reducer.encoded_variance(reducer.decode(Z))
    assert np.quantile(np.abs(ratio - 1), 0.8) < 0.1


@pytest.mark.parametrize("name", DISTANCES)
def test_uncertain_inputs_give_the_plain_gp_as_variances_vanish(domain, name):
    rng, distance = np.random.default_rng(0), DISTANCES[name](domain, PROFILES["matern52"])
    Z, new = domain.reducer.embedding[:25], distance.compute(domain.reducer.embedding[25:])
    y = np.sin(Z[:, 0]) + Z[:, 1] + 0.1 * rng.normal(size=25)
    plain = GPSurrogate(distance, Observations(distance.compute(Z), y)).posterior.predict(new)
    gaps = []
    for variance in (0.3, 1e-12):
        model = UncertainInputSurrogate(
            distance, observe(distance, Z, np.full_like(Z, variance), y)
        )
        gaps.append(np.abs(np.subtract(model.posterior.predict(new), plain)).max())
    assert gaps[1] < 0.03 < 0.1 < gaps[0]

    # What is left above is the optimisers' tolerance and the bound's jitter. So give the exact GP
    # the same hyperparameters, and the same jitter in its Nystrom approximation of the kernel.
    covariance = model.posterior.covariance
    points = distance.compute(Z)
    K = covariance(points, points)
    projection = np.linalg.solve(add_jitter(K), K)
    noisy = K @ projection + model.amplitudes(model.parameters)[1] * np.eye(25)
    cross = covariance(new, points) @ projection
    mean = 1 + cross @ np.linalg.solve(noisy, model.warp(model.power) - 1)
    variance = covariance.diagonal(new) - np.sum(cross * np.linalg.solve(noisy, cross.T).T, axis=1)
    np.testing.assert_allclose(model.posterior.predict(new), [mean, np.sqrt(variance)], atol=0.002)


def test_uncertain_inputs_predict_better_under_large_uneven_input_noise():
    domain = domain_of(LatentBayesOptimizer(PCA(1)).fit(np.linspace(-2, 2, 50)[:, None]))
    distance, new = (
        DISTANCES["euclidean"](domain, PROFILES["matern52"]),
        np.linspace(-1.8, 1.8, 99)[:, None],
    )
    errors = np.empty((10, 2))
    for seed in range(10):
        rng = np.random.default_rng(seed)
        truth, std = rng.uniform(-2, 2, (50, 1)), rng.choice([0.01, 0.4], (50, 1))
        y = np.sin(3 * truth[:, 0]) + 0.02 * rng.normal(size=50)
        observations = observe(distance, truth + std * rng.normal(size=(50, 1)), std**2, y)
        for k, surrogate in enumerate([GPSurrogate, UncertainInputSurrogate]):
            model = surrogate(distance, observations)
            mean = model.warp.undo(model.power, *model.posterior.predict(distance.compute(new)))[0]
            errors[seed, k] = np.sqrt(np.mean((mean - np.sin(3 * new[:, 0])) ** 2))
    assert errors[:, 1].mean() < 0.8 * errors[:, 0].mean()


def test_fantasies_keep_the_mean_and_remove_the_doubt(domain):
    distance = DISTANCES["decoded"](domain, PROFILES["matern52"])
    points = distance.compute(domain.reducer.embedding[:20])
    model = GPSurrogate(distance, Observations(points[:10], domain.reducer.embedding[:10, 0]))
    (mean, std), (new_mean, new_std) = (
        model.posterior.predict(points),
        model.posterior.with_fantasies(points[10:13]).predict(points),
    )
    assert_close(new_mean, mean, 1e-9)
    assert (new_std[10:13] < 0.1 * std[10:13]).all() and (new_std <= std + 1e-9).all()


@given(st.floats(-30, 6))
def test_log_expected_improvement_matches_quadrature(z):
    scaled = quad(lambda t: t * np.exp(t * z - t * t / 2), 0, 30, points=[0.03, 1, 6])[0]
    actual = log_expected_improvement(np.array([-2 * z]), np.array([2.0]), 0.0).values[0]
    assert actual == pytest.approx(np.log(2 * scaled) + norm.logpdf(z), abs=1e-6)


@pytest.mark.parametrize("name", ACQUISITIONS)
def test_acquisitions_tell_hopeless_points_apart(name):
    scores = ACQUISITIONS[name](np.geomspace(1e-2, 1e9, 200), np.full(200, 0.1), 0.0).values
    assert np.isfinite(scores).all() and (np.diff(scores) < 0).all()


def test_uncertain_inputs_bear_a_strong_trend_and_crowded_trials():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(50, 2))
    optimizer = LatentBayesOptimizer(PCA(2), surrogate="bayesian_gplvm", random_state=0).fit(X)
    known = np.vstack([3 * X[:15], 3 + 0.1 * rng.normal(size=(60, 2))])
    study = optimizer.create_study()
    study.extend(known, np.square(known - 3).sum(axis=1))
    mean, _ = study.predict([[3, 3]])["value"]
    assert abs(mean[0]) < 0.01
