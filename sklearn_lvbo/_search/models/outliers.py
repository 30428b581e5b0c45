"""Outliers: values far above what their neighbours predict. A surrogate does without them."""

import numpy as np

from ..._core import Array
from ..._core.numerics.linalg import LOG_2PI, add_diagonal, inverse_and_logdet

_NOISE_LEVELS = (1e-4, 3e-3, 1e-1)  # shares of the signal variance, from exact to noisy
_OUTLIER_CHANCE = 0.002  # the prior; it is low because a true value that is dropped misleads too
_MOST_OUTLIERS = 0.25  # of the values
_SUSPICIOUS = 2.0  # deviations above the other values' prediction
_FEWEST_VALUES = 8


def find_outliers(K: Array, y: Array) -> Array:
    """Which values lie far above what all the others predict, under the kernel matrix K.

    Each value comes from the GP, or is an outlier and uniform over the values' range. The likeliest
    split is sought greedily, at each of a few noise levels, so that noise is kept.
    """
    outliers = np.zeros(len(y), dtype=bool)
    if len(y) >= _FEWEST_VALUES and np.ptp(y) > 0:
        splits = [_likeliest_split(add_diagonal(K.copy(), noise), y) for noise in _NOISE_LEVELS]
        outliers[max(splits)[1]] = True
    return outliers


def _likeliest_split(K: Array, y: Array) -> tuple[float, list[int]]:
    """The log likelihood at the best signal variance, and the values that are left out."""
    precision, logdet = inverse_and_logdet(K)
    outlier_density = np.log(_OUTLIER_CHANCE / np.ptp(y))
    weights = precision @ y
    pivots = precision.diagonal().copy()
    # Dropping a value takes one outer product from the precision. These are their factors.
    factors = np.empty((int(_MOST_OUTLIERS * len(y)), len(y)))
    dropped: list[int] = []
    splits = []
    while True:
        count = len(y) - len(dropped)
        signal = float(y @ weights) / count
        if signal <= 0:  # the rest are all equal
            break
        fit = -0.5 * (count * (LOG_2PI + 1 + np.log(signal)) + logdet)
        splits.append((float(fit + len(dropped) * outlier_density), dropped.copy()))

        # Each value's distance above its leave-one-out prediction, in deviations.
        pivots[dropped] = np.inf
        surprises = weights / np.sqrt(signal * pivots)
        worst = int(surprises.argmax())
        if surprises[worst] < _SUSPICIOUS or len(dropped) == len(factors):
            break
        earlier = factors[: len(dropped)]
        column = precision[worst] - earlier[:, worst] @ earlier
        logdet += np.log(column[worst])
        factors[len(dropped)] = column / np.sqrt(column[worst])
        weights -= column * (weights[worst] / column[worst])
        pivots -= column**2 / column[worst]
        dropped.append(worst)
    return max(splits)
