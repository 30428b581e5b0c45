"""Acquisition functions, in logs so that far candidates are still told apart."""

from collections.abc import Callable

import numpy as np
from scipy.special import erfcx, log_ndtr, ndtr

from ..._core import Array

# From the predictive mean, deviation and the best value so far: a score to maximise.
Acquisition = Callable[[Array, Array, float], Array]


def log_expected_improvement(mean: Array, std: Array, best: float) -> Array:
    """The log of Siddique (2018), eq. 31, for a minimum."""
    z = (best - mean) / std
    low, high = np.minimum(z, 0), np.maximum(z, 0)
    # Below zero the density is factored out. The remainder tends to 1 / z^2, and cancels first.
    remainder = np.where(
        low > -1e3,
        1 + low * np.sqrt(np.pi / 2) * erfcx(-low / np.sqrt(2)),
        1 / (3 + low**2),
    )
    tail = np.log(remainder) - 0.5 * (low**2 + np.log(2 * np.pi))
    body = np.log(high * ndtr(high) + np.exp(-0.5 * np.minimum(high, 30) ** 2) / np.sqrt(2 * np.pi))
    return np.log(std) + np.where(z < 0, tail, body)


def log_probability_of_improvement(mean: Array, std: Array, best: float) -> Array:
    """With a margin of 5% of the values' spread, without which it takes ever smaller steps."""
    return log_ndtr((best - 0.05 - mean) / std)


def lower_confidence_bound(mean: Array, std: Array, best: float) -> Array:
    """The bound's gain on the best, on a log-like scale so that a log chance can be added."""
    return np.arcsinh(100 * (best - mean + 1.96 * std))


ACQUISITIONS: dict[str, Acquisition] = {
    "ei": log_expected_improvement,
    "pi": log_probability_of_improvement,
    "lcb": lower_confidence_bound,
}
