"""Choosing rows that stand for a data set, and fitting through them (Haddad et al. 2020, 3)."""

import warnings
from collections.abc import Callable

import numpy as np
from scipy.cluster.vq import kmeans2
from sklearn.cluster import kmeans_plusplus

from .. import Array
from ..data.missing import Data, take
from ..kernels.latent import Kernel
from ..numerics.linalg import spread_indices, squared_distances
from ..numerics.optimize import Parameters, minimize_scaled
from ..numerics.parallel import Workers
from .encoder import PointEncoder
from .objectives import ExactModel, Schedule

Selector = Callable[[Array, int, Kernel, float, np.random.RandomState], Array]


def cluster_centres(Z: Array, count: int, rng: np.random.RandomState) -> Array:
    """k-means centres, from a bounded sample of the rows."""
    # scikit-learn's KMeans sums across threads in no fixed order, and a fit amplifies that.
    Z = Z[spread_indices(len(Z), max(5000, count))]
    centres = kmeans_plusplus(Z, count, random_state=rng)[0]
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "One of the clusters is empty")
        return kmeans2(Z, centres, iter=10, minit="matrix")[0]


def ivm(Z: Array, count: int, kernel: Kernel, noise: float, rng: np.random.RandomState) -> Array:
    """Greedy entropy reduction: with Gaussian noise, the largest posterior variance each time."""
    variance = kernel.diag(Z)
    factor = np.empty((count, len(Z)))
    chosen = np.empty(count, dtype=np.intp)
    # A stationary prior ties every row at first; chance breaks the tie, so rounds differ.
    first = rng.choice(np.flatnonzero(variance == variance.max()))
    for k in range(count):
        chosen[k] = i = variance.argmax() if k else first
        covariance = kernel(Z[i : i + 1], Z)[0] - factor[:k, i] @ factor[:k]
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


def train_active_set(
    data: Data,
    kernel: Kernel,
    parameters: Parameters,
    select: Callable[[Parameters], Array],
    schedule: Schedule,
    workers: Workers,
) -> Parameters:
    """Each round: choose rows, fit an exact model to them, and place every other row."""
    previous = np.inf
    for _ in range(schedule.max_iter):
        active, Z = np.sort(select(parameters)), parameters["Z"].copy()
        inactive = np.setdiff1d(np.arange(len(Z)), active)
        model, own = ExactModel(data.subset(active), kernel), parameters | {"Z": Z[active]}
        # Few steps, so that the active rows do not overfit and drift away from the others.
        own = minimize_scaled(
            model.objective,
            own,
            model.steps(own, model.decoder(own)),
            max_iter=6 if len(inactive) else 20,
            tol=0,
            solver=schedule.solver,
        )
        Z[active] = own["Z"]
        encoder = PointEncoder(model.decoder(own), Z[spread_indices(len(Z), 1000)])
        loss = model.objective(own)[0] - _place(Z, inactive, data, encoder, workers)
        schedule.report(loss)
        parameters = own | {"Z": Z, "active": active}
        if abs(previous - loss) < schedule.tol * data.n_values:
            break
        previous = loss
    return parameters


def _place(Z: Array, rows: Array, data: Data, encoder: PointEncoder, workers: Workers) -> float:
    """Encode rows afresh into Z: from where it lay, a row is stranded once the active ones move."""

    def place(block: slice) -> float:
        found = encoder.encode(
            data.block(rows[block]), take(data.observed, rows[block]), max_iter=4
        )
        Z[rows[block]] = found.Z
        return float(found.score.sum())

    return sum(workers.map(place, len(rows), 512))
