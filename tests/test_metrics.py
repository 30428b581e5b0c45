import numpy as np
import pytest
from helpers import assert_close, manifold, numeric_gradient
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from scipy.spatial.distance import directed_hausdorff
from scipy.stats import multivariate_normal
from sklearn.decomposition import PCA

from sklearn_lvbo import LatentBayesOptimizer, metrics
from sklearn_lvbo._core.numerics.geodesic import path_energy

seeds = st.integers(0, 10**6)


def sphere(Z):
    """The unit sphere in latitude and longitude."""
    return np.eye(2) * np.column_stack([np.ones(len(Z)), np.cos(Z[:, 0]) ** 2])[:, None]


@given(seeds)
def test_hellinger_matches_quadrature(seed):
    rng = np.random.default_rng(seed)
    means, roots = rng.normal(size=(2, 2)), rng.uniform(-1, 1, (2, 2, 2))
    covariances = roots @ roots.transpose(0, 2, 1) + 0.2 * np.eye(2)
    grid = np.stack(np.meshgrid(*[np.linspace(-12, 12, 241)] * 2), axis=-1)
    p, q = (multivariate_normal(*pair).pdf(grid) for pair in zip(means, covariances, strict=True))
    expected = np.sqrt(0.5 * np.sum((np.sqrt(p) - np.sqrt(q)) ** 2) * 0.1**2)
    actual = metrics.hellinger_distance(means[0], covariances[0], means[1], covariances[1])
    assert actual == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("covariance", [[1, -1], [[1, 2], [0, 1]], [1, 1, 1], [1, np.nan]])
def test_hellinger_refuses_what_is_no_covariance(covariance):
    with pytest.raises(ValueError, match="covariance must"):
        metrics.hellinger_distance([0, 0], covariance, [0, 0], [1, 1])


@given(seeds)
def test_geodesic_on_a_sphere_is_the_great_circle(seed):
    a, b = np.random.default_rng(seed).uniform(-1, 1, (2, 2))
    angle = np.arccos(
        np.sin(a[0]) * np.sin(b[0]) + np.cos(a[0]) * np.cos(b[0]) * np.cos(a[1] - b[1])
    )
    path, length = metrics.geodesic_path(sphere, a, b)
    assert length == pytest.approx(angle, rel=1e-3)
    np.testing.assert_array_equal(path[[0, -1]], [a, b])


@given(seeds)
def test_geodesic_is_never_longer_than_the_straight_line(surface_reducer, seed):
    a, b = np.random.default_rng(seed).uniform(-3, 3, (2, 2))
    G = surface_reducer.metric_tensor(a + (np.arange(2000)[:, None] + 0.5) / 2000 * (b - a))
    straight = np.sqrt((b - a) @ G @ (b - a)).mean()
    path, length = metrics.geodesic_path(surface_reducer, a, b, n_points=12, max_iter=20)
    chord = np.linalg.norm(np.subtract(*surface_reducer.inverse_transform(path[[0, -1]])))
    assert chord <= length <= straight * (1 + 1e-6)


def test_geodesic_goes_round_a_hill():
    def hill(Z):
        return np.eye(2) * (1 + 30 * np.exp(-8 * np.sum(Z**2, axis=1)))[:, None, None] ** 2

    path, length = metrics.geodesic_path(hill, [-2, 0], [2, 0])
    assert length < 4.7 and np.abs(path[:, 1]).max() > 0.7


def test_path_energy_gradient():
    path = np.random.default_rng(0).normal(size=(5, 2))
    expected = numeric_gradient(lambda path: path_energy(sphere, path, 1e-4)[0], path)
    assert_close(path_energy(sphere, path, 1e-4)[1], expected, 1e-6)


def test_approximate_geodesic():
    assert metrics.approximate_geodesic_distance(sphere, [0, 0], [np.pi / 3, 2]) == pytest.approx(
        np.sqrt(np.pi**2 / 9 + 4 * (1 + 0.25) / 2)
    )
    flat = LatentBayesOptimizer(PCA(2)).fit(manifold())
    assert metrics.approximate_geodesic_distance(flat, [0, 0], [3, 4]) == pytest.approx(5)
    with pytest.raises(TypeError, match="LatentBayesOptimizer"):
        metrics.geodesic_path(flat.reducer_, [0, 0], [1, 1])


@given(seeds)
def test_hausdorff_matches_scipy(seed):
    a, b = np.random.default_rng(seed).random((2, 12, 15)) > 0.9
    A, B = np.argwhere(a), np.argwhere(b)
    expected = max(directed_hausdorff(A, B)[0], directed_hausdorff(B, A)[0])
    assert metrics.hausdorff_distance(a, 255 * b.astype(np.uint8)) == pytest.approx(expected)
    assert metrics.hausdorff_distance(a, 0 * b) == np.hypot(12, 15)


def test_tangent_distance_forgives_small_moves_but_not_other_garments(fashion):
    a, b = (ndimage.gaussian_filter(image.reshape(28, 28), 1) for image in fashion.test_data[:2])
    moved = ndimage.shift(ndimage.rotate(a, 4, reshape=False), (0.6, -0.4))
    assert metrics.tangent_distance(a, moved) < 0.5 * np.linalg.norm(a - moved)
    assert (
        5 * metrics.tangent_distance(a, moved)
        < metrics.tangent_distance(a, b)
        < np.linalg.norm(a - b)
    )
    assert metrics.tangent_distance(a, b) == pytest.approx(metrics.tangent_distance(b, a))
