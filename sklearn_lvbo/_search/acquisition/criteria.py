"""What one more evaluation is worth, in logs so that far candidates are still told apart."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from scipy.special import log_ndtr, ndtr

from ..._core import Array
from ..._core.numerics.linalg import LOG_2PI
from ..models.gp import GPPosterior
from ..models.success import SuccessModel, log_ndtr_slope
from ..models.surrogate import Posterior

_PI_MARGIN = 0.05  # of a typical value's excess; without it PI takes ever smaller steps
LCB_DEVIATIONS = 1.96
_LCB_RESOLUTION = 0.01  # of a typical excess; gains well above it are scored by their log
_FAR_TAIL = -1e3  # in deviations; below it the exact gain cancels, and its limit is used
_NO_DENSITY = 30.0  # in deviations; exp is slow where its result is subnormal


class Scores(NamedTuple):
    """A criterion's values, and their derivatives by the mean and by the deviation."""

    values: Array
    d_mean: Array
    d_std: Array


# From the predictive mean, the deviation and the incumbent's value: scores to maximise.
Criterion = Callable[[Array, Array, float], Scores]


def log_expected_improvement(mean: Array, std: Array, incumbent: float | Array) -> Scores:
    """The log of Siddique (2018), eq. 31, for a minimum: std (z cdf(z) + pdf(z))."""
    z = (incumbent - mean) / std
    below = z < 0
    # Below zero all three are divided by the density, which would underflow.
    low = np.minimum(z, 0)
    pdf = np.where(below, 1, np.exp(-0.5 * (np.clip(z, 0, _NO_DENSITY) ** 2 + LOG_2PI)))
    cdf = np.where(below, 1 / log_ndtr_slope(low), ndtr(z))
    gain = np.where(z > _FAR_TAIL, z * cdf + pdf, 1 / (3 + low**2))
    log_divisor = np.where(below, -0.5 * (low**2 + LOG_2PI), 0)
    improvement = std * gain
    return Scores(np.log(improvement) + log_divisor, -cdf / improvement, pdf / improvement)


def log_probability_of_improvement(mean: Array, std: Array, incumbent: float) -> Scores:
    """The log chance of beating the incumbent by a margin."""
    z = (incumbent - _PI_MARGIN - mean) / std
    d_mean = -log_ndtr_slope(z) / std
    return Scores(log_ndtr(z), d_mean, d_mean * z)


def lower_confidence_bound(mean: Array, std: Array, incumbent: float) -> Scores:
    """The bound's gain on the incumbent, on a log-like scale so that a log chance can be added."""
    gain = incumbent - mean + LCB_DEVIATIONS * std
    slope = 1 / np.hypot(gain, _LCB_RESOLUTION)
    return Scores(np.arcsinh(gain / _LCB_RESOLUTION), -slope, LCB_DEVIATIONS * slope)


ACQUISITIONS: dict[str, Criterion] = {
    "ei": log_expected_improvement,
    "pi": log_probability_of_improvement,
    "lcb": lower_confidence_bound,
}


class Acquisition(Protocol):
    """The score that a strategy maximises, and that ``plot_acquisition`` draws."""

    def __call__(self, points: Array) -> Array:
        """The score of each described point."""

    def with_gradient(self, points: Array) -> tuple[Array, Array]:
        """The scores, and their gradients for the points. The surrogates must be GPs."""


@dataclass(frozen=True)
class PlainAcquisition:
    """A criterion for one output, weighted by the chance of success."""

    criterion: Criterion
    posterior: Posterior
    incumbent: float
    success: SuccessModel | None

    def __call__(self, points: Array) -> Array:
        scores = self.criterion(*self.posterior.predict(points), self.incumbent).values
        return scores if self.success is None else scores + self.success.log_weight(points)

    def with_gradient(self, points: Array) -> tuple[Array, Array]:
        assert isinstance(self.posterior, GPPosterior)
        mean, std, backward = self.posterior.predict_with_backward(points)
        scores, d_mean, d_std = self.criterion(mean, std, self.incumbent)
        gradients = backward(d_mean, d_std)
        if self.success is None:
            return scores, gradients
        weights, d_weights = self.success.log_weight_with_gradient(points)
        return scores + weights, gradients + d_weights
