"""Telling noise from roughness.

A smooth model leaves scatter in both cases. But at two nearly equal samples a rough objective
gives nearly equal values, and a noisy one does not.
"""

import numpy as np

from ..._core import Array
from ..._core.numerics.linalg import squared_distances
from .model import Model

NEAR_REPEAT = 2e-4  # of the samples' spread
_DISAGREEMENT = 0.05  # of the scatter; true noise falls below it 3 times in 100


def near_repeats(model: Model, trials: Array) -> tuple[Array, Array]:
    """The pairs of these trials whose samples are nearly equal, as two arrays of places in it."""
    space = model.distance.space
    X = space.scaler.forward(model.history.samples[trials])
    X = (X - X.mean(axis=0)) / space.sample_spread
    first, second = np.nonzero(np.triu(squared_distances(X, X) < NEAR_REPEAT**2, k=1))
    return first, second


def is_noisy(model: Model) -> bool:
    """Whether the values scatter, and a near repeat shows it too."""
    fit = model.fit
    scatter = fit.surrogate.scatter
    if not scatter:
        return False
    values = fit.surrogate.warp(fit.surrogate.power)
    first, second = near_repeats(model, fit.trials)
    return bool((np.abs(values[first] - values[second]) > _DISAGREEMENT * scatter).any())
