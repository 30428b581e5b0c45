"""How a model sees samples: as rows of features ``F``, with a kernel between such rows."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag

from ..._core import Array
from ..._core.kernels.correlations import Correlation
from ..._core.kernels.trend import WithTrend
from ..._core.numerics.linalg import spread_indices
from ..objectives.history import History
from ..space.catalogue import Catalogue
from ..space.domain import Domain
from ..space.point import Points

_SHARED_LENGTH_STD = 0.5  # how far all log length scales may move together
_WINDING_POWER = 0.5  # of the straightness, by which the prior's length scales shrink
_TREND_PRIOR = (0.0, 0.7)  # the mean and deviation of the log of the trend's amplitude


class Prior(NamedTuple):
    """A Gaussian prior on a kernel's theta. These priors are heuristics, tuned on benchmarks."""

    mean: Array
    precision: Array

    @classmethod
    def of_lengths(cls, count: int, mean: float, own_std: float) -> "Prior":
        """Log length scales that may move together, and each by ``own_std`` from the others."""
        covariance = _SHARED_LENGTH_STD**2 + own_std**2 * np.eye(count)
        return cls(np.full(count, mean), np.linalg.inv(covariance))

    def extended(self, mean: float, std: float) -> "Prior":
        """With one more parameter, independent of the others."""
        return Prior(np.append(self.mean, mean), block_diag(self.precision, std**-2))

    def tilted(self, direction: Array, mean: float, std: float) -> "Prior":
        """With an uncertain multiple of a direction added to the parameters."""
        covariance = np.linalg.inv(self.precision) + std**2 * np.outer(direction, direction)
        return Prior(self.mean + mean * direction, np.linalg.inv(covariance))


class FeatureMap(ABC):
    """A subclass gives ``__init__`` its kernel, and defines ``transform``."""

    name: str
    # How many trials and iterations set the hyperparameters. Predictions use every fitted trial.
    tuning_rows = 128
    tuning_steps = 15
    most_trials = 2000  # that are fitted, since a fit costs their number cubed
    log_noise = (-8.0, 3.0)  # its prior's mean and deviation, as a share of the signal variance
    boldness = 1.0  # by which most picks of a catalogue's plate multiply the deviations
    straightness = 1.0  # less if points that the map sees as far apart may have like samples

    _has_trend = True
    _log_length = 0.7  # the prior's mean, where the features have a total variance of one
    _own_length_std = 1.0

    def __init__(self, domain: Domain, correlation: Correlation) -> None:
        self.domain = domain
        self.kernel = self._correlation = correlation
        log_length = self._log_length + _WINDING_POWER * np.log(self.straightness)
        self.prior = Prior.of_lengths(correlation.n_parameters, log_length, self._own_length_std)
        if self._has_trend:
            self.kernel = WithTrend(self.kernel)
            self.prior = self.prior.extended(*_TREND_PRIOR)

    @abstractmethod
    def transform(self, X: Array, Z: Array | None = None) -> Array:
        """A row for each sample. ``Z`` are their latents, where those are known."""

    def of_latents(self, Z: Array) -> Array:
        """A row for each decoded sample."""
        assert self.domain.reducer is not None
        return self.transform(self.domain.reducer.decode(Z), Z)

    def of_rows(self, catalogue: Catalogue, rows: Array) -> Array:
        """A row for each of these candidates."""
        return self.transform(catalogue.samples(rows))

    def of_trials(self, trials: Points) -> Array:
        """A row for each trial."""
        return self.transform(trials.samples, trials.latents)

    @property
    def for_real_samples(self) -> "FeatureMap":
        """The map for predictions at any samples."""
        return self

    def adapted(self, history: History) -> "FeatureMap":
        """The map for a model of this history. It may depend on the finished trials alone."""
        return self

    def to_fit(self, F: Array, y: Array) -> Array:
        """The observations to learn from. Of very many: the best, and an even draw of the rest."""
        best, others = np.split(np.argsort(y, kind="stable"), [self.most_trials // 2])
        return np.union1d(best, others[spread_indices(len(others), self.most_trials // 2)])

    def incumbent_rank(self, n_trials: int) -> int:
        """Which trial a proposal should beat. The best has rank 0."""
        return 0

    def for_regressor(self, F: Array, n_landmarks: int) -> Array:
        """The columns for a surrogate that has no kernel."""
        return F
