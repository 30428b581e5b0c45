"""The chance that an evaluation succeeds."""

from collections.abc import Mapping

import numpy as np
from scipy.special import erfcx, log_ndtr

from ..._core import Array
from ..features.latent import Distance
from .gp import STEPS, GPSurrogate
from .surrogate import Observations

_LEAST_BLUR = 0.1  # of the gap between the labels; without it the edge would be a wall

# A failing region stays unknown, so its promise never fades and would outweigh any fixed power
# of the chance. So the power grows with each failure among the recent trials.
_CAUTION = 2
_CAUTION_GROWTH = 5
_RECENT_TRIALS = 8


def log_ndtr_slope(z: Array) -> Array:
    """The derivative of the log of the normal distribution function."""
    return np.sqrt(2 / np.pi) / erfcx(-z / np.sqrt(2))


class _LabelGP(GPSurrogate):
    """Two labels need no warp, so the power stays at its start of one."""

    _steps: Mapping[str, float] = {name: step for name, step in STEPS.items() if name != "power"}


class SuccessModel:
    """Regression on labels, read as a probit classifier.

    It is a model of its own, because a made-up value would put a cliff in the objective's.
    """

    def __init__(self, distance: Distance, points: Array, failed: Array, lost: Array) -> None:
        """``lost`` marks the failures that gave nothing at all. Only they raise the caution."""
        gp = _LabelGP(distance, Observations(points, failed.astype(np.float64)))
        self._posterior = gp.posterior
        self._failure = gp.warp(1.0).max()
        _, noise = gp.amplitudes(gp.parameters)
        self._blur = max(noise**0.5, _LEAST_BLUR * self._failure)
        self._caution = _CAUTION * _CAUTION_GROWTH ** int(lost[-_RECENT_TRIALS:].sum())

    def log_weight(self, points: Array) -> Array:
        """The log of the chance of success, raised to the power of the caution."""
        mean, std = self._posterior.predict(points)
        return self._caution * log_ndtr((self._failure / 2 - mean) / np.hypot(std, self._blur))

    def log_weight_with_gradient(self, points: Array) -> tuple[Array, Array]:
        """The same, and its gradient for the points."""
        mean, std, backward = self._posterior.predict_with_backward(points)
        blurred = np.hypot(std, self._blur)
        z = (self._failure / 2 - mean) / blurred
        d_mean = -self._caution * log_ndtr_slope(z) / blurred
        return self._caution * log_ndtr(z), backward(d_mean, d_mean * z * std / blurred)
