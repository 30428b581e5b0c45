"""The chance that an evaluation succeeds."""

from collections.abc import Mapping

import numpy as np
from scipy.special import log_ndtr

from ..._core import Array
from ..features import FeatureMap
from ..models import Observations
from ..models.gp import STEPS, GPSurrogate
from ..models.model import Model
from .criteria import Scores, log_ndtr_slope

_LEAST_BLUR = 0.1  # of the gap between the labels; it keeps the boundary soft

# A failing region gets no values, so its expected improvement stays high and would outweigh any
# fixed power of the chance. So the power grows with each failure among the recent trials.
_CAUTION = 2
_CAUTION_GROWTH = 5
_RECENT_TRIALS = 8


class _LabelGP(GPSurrogate):
    """Two labels need no warp, so the power stays at its start of one."""

    _steps: Mapping[str, float] = {name: step for name, step in STEPS.items() if name != "power"}


class SuccessModel:
    """Regression on labels, read as a probit classifier.

    It is a model of its own, because a made-up value would put a cliff in the objective's.
    """

    def __init__(self, features: FeatureMap, F: Array, failed: Array, lost: Array) -> None:
        """``lost`` marks the failures that gave nothing at all. Only they raise the caution."""
        gp = _LabelGP(features, Observations(F, failed.astype(np.float64)))
        self.posterior = gp.posterior
        self._failure = gp.warp(1.0).max()
        _, noise = gp.amplitudes(gp.parameters)
        self._blur = max(noise**0.5, _LEAST_BLUR * self._failure)
        self._caution = _CAUTION * _CAUTION_GROWTH ** int(lost[-_RECENT_TRIALS:].sum())

    @classmethod
    def of(cls, model: Model) -> "SuccessModel | None":
        """None if nothing has failed. A trial also fails if it lacks an output that others had."""
        history = model.history
        own = np.array([not point.is_the_users for point in history.points])
        in_use = np.logical_or.accumulate(history.measured, axis=0)
        failed = history.failed | (own & (in_use & ~history.measured).any(axis=1))
        finished = np.flatnonzero(~history.pending)[-model.features.most_trials :]
        if not failed[finished].any():
            return None
        return cls(model.features, model.F[finished], failed[finished], history.failed[finished])

    def log_weight(self, mean: Array, std: Array) -> Scores:
        """From the posterior: the log chance of success, raised to the power of the caution."""
        blurred = np.hypot(std, self._blur)
        z = (self._failure / 2 - mean) / blurred
        d_mean = -self._caution * log_ndtr_slope(z) / blurred
        return Scores(self._caution * log_ndtr(z), d_mean, d_mean * z * std / blurred)
