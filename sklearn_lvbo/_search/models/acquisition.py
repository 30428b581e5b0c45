"""What one more evaluation is worth, in logs so that far candidates are still told apart."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import erfcx, log_ndtr, ndtr

from ..._core import Array
from ..._core.linalg import LOG_2PI
from .success import SuccessModel
from .surrogate import Posterior

# From the predictive mean, the deviation and the incumbent's value: a score to maximise.
Criterion = Callable[[Array, Array, float], Array]

PI_MARGIN = 0.05  # of a typical value's excess; without it PI takes ever smaller steps
LCB_DEVIATIONS = 1.96
_LCB_RESOLUTION = 0.01  # of a typical excess; gains well above it are scored by their log
_FAR_TAIL = -1e3  # in deviations; below it the exact remainder cancels to nothing
_NO_DENSITY = 30.0  # in deviations; exp is slow where its result is subnormal


def log_expected_improvement(mean: Array, std: Array, incumbent: float) -> Array:
    """The log of Siddique (2018), eq. 31, for a minimum."""
    z = (incumbent - mean) / std

    # Below zero the density is factored out. The remainder tends to 1 / (z^2 + 3).
    low = np.minimum(z, 0)
    exact = 1 + low * np.sqrt(np.pi / 2) * erfcx(-low / np.sqrt(2))
    remainder = np.where(low > _FAR_TAIL, exact, 1 / (3 + low**2))
    tail = np.log(remainder) - 0.5 * (low**2 + LOG_2PI)

    high = np.maximum(z, 0)
    density = np.exp(-0.5 * (np.minimum(high, _NO_DENSITY) ** 2 + LOG_2PI))
    body = np.log(high * ndtr(high) + density)
    return np.log(std) + np.where(z < 0, tail, body)


def log_probability_of_improvement(mean: Array, std: Array, incumbent: float) -> Array:
    """The log chance of beating the incumbent by a margin."""
    return log_ndtr((incumbent - PI_MARGIN - mean) / std)


def lower_confidence_bound(mean: Array, std: Array, incumbent: float) -> Array:
    """The bound's gain on the incumbent, on a log-like scale so that a log chance can be added."""
    return np.arcsinh((incumbent - mean + LCB_DEVIATIONS * std) / _LCB_RESOLUTION)


ACQUISITIONS: dict[str, Criterion] = {
    "ei": log_expected_improvement,
    "pi": log_probability_of_improvement,
    "lcb": lower_confidence_bound,
}


@dataclass(frozen=True)
class Acquisition:
    """The score that a strategy maximises, and that ``plot_acquisition`` draws."""

    criterion: Criterion
    posterior: Posterior
    incumbent: float
    success: SuccessModel | None

    def __call__(self, points: Array) -> Array:
        """The score of each described point."""
        scores = self.criterion(*self.posterior.predict(points), self.incumbent)
        return scores if self.success is None else scores + self.success.log_weight(points)
