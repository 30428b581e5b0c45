"""Choosing rows that stand for a data set (Haddad et al. 2020, 3)."""

import warnings
from collections.abc import Callable

import numpy as np
from scipy.cluster.vq import kmeans2
from sklearn.cluster import kmeans_plusplus

from .. import Array
from ..kernels.latent import Kernel
from ..numerics.linalg import spread_indices, squared_distances

_CLUSTERED_ROWS = 5000
_LLOYD_ITERATIONS = 10
_UNLINKED = 1e-2  # of the noise's deviation

Selector = Callable[[Array, int, Kernel, float, np.random.RandomState], Array]


def cluster_centres(Z: Array, count: int, rng: np.random.RandomState) -> Array:
    """k-means centres, from a bounded sample of the rows."""
    # scikit-learn's KMeans sums across threads in no fixed order, and a fit amplifies that.
    Z = Z[spread_indices(len(Z), max(_CLUSTERED_ROWS, count))]
    centres = kmeans_plusplus(Z, count, random_state=rng)[0]
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "One of the clusters is empty")
        return kmeans2(Z, centres, iter=_LLOYD_ITERATIONS, minit="matrix")[0]


def ivm(Z: Array, count: int, kernel: Kernel, noise: float, rng: np.random.RandomState) -> Array:
    """Greedy entropy reduction: with Gaussian noise, the largest posterior variance each time."""
    variance = kernel.diag(Z)
    factor = np.empty((count, len(Z)))
    chosen = np.empty(count, dtype=np.intp)
    # A stationary prior ties every row at first; chance breaks the tie, so rounds differ.
    first = rng.choice(np.flatnonzero(variance == variance.max()))
    for k in range(count):
        chosen[k] = i = variance.argmax() if k else first
        # Under a short length scale, most earlier choices are too far away to matter.
        linked = np.flatnonzero(np.abs(factor[:k, i]) > _UNLINKED * np.sqrt(noise))
        earlier = linked if len(linked) < k / 3 else slice(k)
        covariance = kernel(Z[i : i + 1], Z)[0] - factor[earlier, i] @ factor[earlier]
        factor[k] = covariance / np.sqrt(max(variance[i], 0) + noise)
        variance -= factor[k] ** 2
        variance[i] = -np.inf
    return chosen


def kmeans(Z: Array, count: int, kernel: Kernel, noise: float, rng: np.random.RandomState) -> Array:
    """The distinct rows nearest to the k-means centres of the latents."""
    chosen = np.empty(count, dtype=np.intp)
    distances = squared_distances(cluster_centres(Z, count, rng), Z)
    for k in range(count):
        chosen[k] = distances[k].argmin()
        distances[:, chosen[k]] = np.inf
    return chosen


def random(Z: Array, count: int, kernel: Kernel, noise: float, rng: np.random.RandomState) -> Array:
    """A uniform choice."""
    return rng.choice(len(Z), count, replace=False)


SELECTORS: dict[str, Selector] = {"ivm": ivm, "kmeans": kmeans, "random": random}
