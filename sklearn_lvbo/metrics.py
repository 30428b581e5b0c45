"""Distances between Gaussians, between latent points, and between images."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from ._core import Array
from ._core.numerics.geodesic import shortest_path
from ._core.numerics.linalg import cholesky
from ._validation import check_count

__all__ = [
    "approximate_geodesic_distance",
    "geodesic_path",
    "hausdorff_distance",
    "hellinger_distance",
    "tangent_distance",
]


def _two_points(a: ArrayLike, b: ArrayLike) -> tuple[Array, Array]:
    first, second = np.asarray(a, dtype=float).ravel(), np.asarray(b, dtype=float).ravel()
    if first.shape != second.shape:
        raise ValueError(f"The points have {first.size} and {second.size} coordinates.")
    if not (np.isfinite(first).all() and np.isfinite(second).all()):
        raise ValueError("The points contain NaN or infinity.")
    return first, second


def _covariance(given: ArrayLike, q: int) -> Array:
    cov = np.atleast_1d(np.asarray(given, dtype=float))
    cov = np.diag(cov) if cov.ndim == 1 else cov
    if cov.shape != (q, q):
        raise ValueError(
            f"A covariance must have shape ({q},) or ({q}, {q}); got {np.shape(given)}."
        )
    symmetric = np.abs(cov - cov.T).max() <= 1e-8 * np.abs(cov).max()
    if not symmetric or np.linalg.eigvalsh(cov)[0] <= 0:
        raise ValueError("A covariance must be finite, symmetric and positive definite.")
    return cov


def hellinger_distance(
    mean_a: ArrayLike, cov_a: ArrayLike, mean_b: ArrayLike, cov_b: ArrayLike
) -> float:
    """The Hellinger distance between two Gaussians (Siddique 2018, eq. 40).

    Parameters
    ----------
    mean_a, mean_b : array-like of shape (q,)
        The means.
    cov_a, cov_b : array-like of shape (q, q) or (q,)
        The covariances, or their diagonals. Square the deviations that ``transform`` returns.

    Returns
    -------
    float
        From 0 for equal Gaussians to 1 for disjoint ones.

    Examples
    --------
    >>> from sklearn_lvbo.metrics import hellinger_distance
    >>> round(hellinger_distance([0, 0], [1, 1], [1, 0], [1, 1]), 3)
    0.343
    """
    a, b = _two_points(mean_a, mean_b)
    first, second = _covariance(cov_a, len(a)), _covariance(cov_b, len(a))
    factors = [cholesky(cov) for cov in (first, second, (first + second) / 2)]
    logs = [np.log(factor.diagonal()).sum() for factor in factors]
    gap = np.linalg.solve(factors[2], a - b)
    log_overlap = (logs[0] + logs[1]) / 2 - logs[2] - gap @ gap / 8
    return float(np.sqrt(max(0.0, -np.expm1(log_overlap))))


def _metric_of(model: Any) -> Callable[[Array], Array]:
    metric = getattr(model, "metric_tensor", model)
    if not callable(metric):
        raise TypeError(
            f"{type(model).__name__} has no metric_tensor. Pass a fitted reducer of this package, "
            "a fitted LatentBayesOptimizer around any reducer, or a function of latent points."
        )
    return lambda Z: np.asarray(metric(Z), dtype=float)


def approximate_geodesic_distance(model: Any, start: ArrayLike, end: ArrayLike) -> float:
    """A straight step's length under the mean of its ends' metrics (Siddique 2018, eq. 43).

    It is close to the geodesic distance for near points only.

    Parameters
    ----------
    model : estimator or callable
        Anything with ``metric_tensor``, or a function from points (n, q) to metrics (n, q, q).
    start, end : array-like of shape (q,)
        Latent points.

    Returns
    -------
    float
        The distance, in the units of the data.
    """
    a, b = _two_points(start, end)
    G = _metric_of(model)(np.array([a, b])).mean(axis=0)
    return float(np.sqrt(max((a - b) @ G @ (a - b), 0)))


def geodesic_path(
    model: Any, start: ArrayLike, end: ArrayLike, *, n_points: int = 32, max_iter: int = 100
) -> tuple[Array, float]:
    """A shortest path along the data between two latent points (Siddique 2018, eq. 42).

    Decode the path to morph one sample into another. The search is local, from three starts,
    and its result is never longer than the straight line.

    Parameters
    ----------
    model : estimator or callable
        Anything with ``metric_tensor``, or a function from points (n, q) to metrics (n, q, q).
    start, end : array-like of shape (q,)
        Latent points.
    n_points : int, default=32
        Points on the path, the ends included.
    max_iter : int, default=100
        The most L-BFGS iterations from each start.

    Returns
    -------
    path : ndarray of shape (n_points, q)
        Latent points, about evenly spaced along the data.
    length : float
        The path's length, in the units of the data.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_lvbo.metrics import geodesic_path
    >>> def half_plane(Z):
    ...     return np.eye(2) / Z[:, 1, None, None] ** 2
    >>> path, length = geodesic_path(half_plane, [-1, 1], [1, 1])
    >>> round(length, 2)
    1.76
    """
    check_count("n_points", n_points, least=2)
    check_count("max_iter", max_iter)
    return shortest_path(_metric_of(model), *_two_points(start, end), n_points, max_iter)


def _two_images(a: ArrayLike, b: ArrayLike) -> tuple[Array, Array, Array]:
    first, second = np.asarray(a, dtype=float), np.asarray(b, dtype=float)
    if first.ndim != 2 or first.shape != second.shape or min(first.shape) < 2:
        raise ValueError(
            f"This metric needs two grey images of one shape, (height, width); got {first.shape} "
            f"and {second.shape}. Reshape flat images first."
        )
    seen = ~(np.isnan(first) | np.isnan(second))
    if not seen.any() or np.isinf(first).any() or np.isinf(second).any():
        raise ValueError("The images must be finite, and share a pixel that is not NaN.")
    return first, second, seen


def hausdorff_distance(a: ArrayLike, b: ArrayLike, *, threshold: float | None = None) -> float:
    """The Hausdorff distance between the light shapes in two images.

    Parameters
    ----------
    a, b : array-like of shape (height, width)
        Images. A pixel that is NaN in either is left out.
    threshold : float, optional
        Pixels above it make the shape. The default is a quarter of the way up each image's range.

    Returns
    -------
    float
        In pixels, the farthest that a point of one shape lies from the other shape. It is the
        image's diagonal if just one shape is empty.

    Examples
    --------
    >>> from sklearn_lvbo.metrics import hausdorff_distance
    >>> hausdorff_distance([[1, 0, 0], [0, 0, 0]], [[0, 0, 1], [0, 0, 0]])
    2.0
    """
    *images, seen = _two_images(a, b)
    shapes = []
    for image in images:
        level = image[seen].min() + np.ptp(image[seen]) / 4 if threshold is None else threshold
        shapes.append(seen & (image > level))
    first, second = shapes
    if not (first.any() and second.any()):
        return float(np.hypot(*seen.shape)) if (first | second).any() else 0.0
    reach = ndimage.distance_transform_edt
    return float(max(reach(~first)[second].max(), reach(~second)[first].max()))


def _tangents(image: Array, seen: Array, smoothing: float) -> Array:
    # Dividing by the blurred mask keeps the edges of gaps from looking like edges of the shape.
    weight = np.maximum(ndimage.gaussian_filter(seen.astype(float), smoothing), 1e-12)
    d_y, d_x = np.gradient(ndimage.gaussian_filter(np.where(seen, image, 0), smoothing) / weight)
    y, x = np.indices(image.shape) / max(image.shape) - 0.5
    fields = [d_x, d_y, x * d_x, y * d_x, x * d_y, y * d_y, np.hypot(d_x, d_y)]
    return np.column_stack([field[seen] for field in fields])


def tangent_distance(a: ArrayLike, b: ArrayLike, *, smoothing: float = 1.0) -> float:
    """The Euclidean distance that remains after small shifts, turns, stretches and thickening.

    Both images may move, each along the plane of its six affine changes and its line weight.

    Parameters
    ----------
    a, b : array-like of shape (height, width)
        Images. A pixel that is NaN in either is left out.
    smoothing : float, default=1.0
        The width in pixels of the blur under which the changes are linearised.

    Returns
    -------
    float
        At most the Euclidean distance.
    """
    first, second, seen = _two_images(a, b)
    plane = np.hstack([_tangents(image, seen, smoothing) for image in (first, second)])
    gap = (first - second)[seen]
    return float(np.linalg.norm(gap - plane @ np.linalg.lstsq(plane, gap, rcond=1e-8)[0]))
