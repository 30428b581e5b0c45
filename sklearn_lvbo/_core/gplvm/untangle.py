"""A better start for point latents than PCA alone."""

import numpy as np

from .. import Array
from ..data.missing import Data
from ..kernels.latent import RBF, Biased
from ..numerics.parallel import Workers
from .active_set import cluster_centres
from .objectives import InducingModel, Schedule, starting_parameters

SPARE_COMPONENTS = 2


def untangle(
    data: Data,
    Z: Array,
    length_scale: Array,
    max_iter: int,
    workers: Workers,
    rng: np.random.RandomState,
) -> Array:
    """Fit a small sparse model with spare components, and keep the most relevant, whitened.

    Sheets of data that PCA lays on top of each other can pass one another in the spare ones.
    """
    kernel = Biased(RBF.starting_at(length_scale))
    start = starting_parameters(Z, kernel)
    start["Z_inducing"] = cluster_centres(Z / length_scale, 50, rng) * length_scale
    schedule = Schedule(max_iter, 1e-6, "lbfgs", lambda loss: None)
    found = InducingModel(data, kernel, workers).train(start, schedule)
    relevance = kernel.with_theta(found["theta"]).sensitivity() * found["Z"].var(axis=0)
    Z = np.take(found["Z"], np.argsort(-relevance)[:-SPARE_COMPONENTS], axis=1)
    return (Z - Z.mean(axis=0)) / Z.std(axis=0)
