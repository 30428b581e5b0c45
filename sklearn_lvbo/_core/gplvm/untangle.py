"""A better start for point latents than PCA alone."""

import numpy as np

from .. import Array
from ..data.missing import Data
from ..kernels.latent import RBF, Biased
from ..numerics.parallel import Workers
from .descent import Schedule, descend
from .objectives import InducingModel, QuickModel
from .selectors import cluster_centres
from .state import starting_state

SPARE_COMPONENTS = 2
_INDUCING = 50
_TOL = 1e-6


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
    Z_inducing = cluster_centres(Z / length_scale, _INDUCING, rng) * length_scale
    model = (QuickModel if data.n_dropped else InducingModel)(data, kernel, workers)
    start = starting_state(Z, kernel).through(Z_inducing)
    found = descend(model, start, Schedule(max_iter, _TOL, "lbfgs"))
    relevance = kernel.with_theta(found.theta).sensitivity() * found.Z.var(axis=0)
    Z = np.take(found.Z, np.argsort(-relevance)[:-SPARE_COMPONENTS], axis=1)
    return (Z - Z.mean(axis=0)) / Z.std(axis=0)
