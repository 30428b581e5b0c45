"""How a surrogate compares points: what it knows of each, and its kernel on that."""

from abc import ABC, abstractmethod
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag

from ..._core import Array
from ..._core.kernels.correlations import ByAxis, ByBand, Correlation
from ..._core.kernels.gaussians import HellingerKernel, JeffreysKernel, LocalCovarianceKernel
from ..._core.kernels.profiles import Profile
from ..._core.kernels.trend import WithTrend
from ..._core.numerics.linalg import add_diagonal, spread_indices
from ..space.reducer import LatentSpace

_SHARED_LENGTH_STD = 0.5  # how far all log length scales may move together
_TREND_PRIOR = (0.0, 0.7)  # the mean and deviation of the log of the trend's amplitude
_LANDMARKS = 16  # the fewest columns that a regressor without a kernel gets
_FRAME_ROWS = 256  # enough to find the decoded samples' leading axes
_BAND_ENDS = (0.5, 0.9)
_AVERAGE_METRIC_SHARE = 0.3  # keeps a flat spot from reaching across the whole space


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


class Distance(ABC):
    """Describes each point by a row of numbers, and holds the kernel between such rows.

    ``real_samples`` says that some points' samples are not what their latents decode to.
    """

    _has_trend = False
    _log_length = -0.8  # the prior's mean, where the training latents have a variance of one
    _own_length_std = 0.3

    def __init__(self, space: LatentSpace, profile: Profile, real_samples: bool = False) -> None:
        self.space = space
        self.real_samples = real_samples
        self._correlation = self._make_kernel(profile)
        count = self._correlation.n_parameters
        self.kernel = self._correlation
        self.prior = Prior.of_lengths(count, self._log_length, self._own_length_std)
        if self._has_trend:
            self.kernel = WithTrend(self.kernel)
            self.prior = self.prior.extended(*_TREND_PRIOR)

    @abstractmethod
    def _make_kernel(self, profile: Profile) -> Correlation: ...

    @abstractmethod
    def describe(self, Z: Array, X: Array | None = None, Z_var: Array | None = None) -> Array:
        """A row for each latent point. X and Z_var are its sample and variance, where known."""

    @cached_property
    def _reference(self) -> Array:
        return self.describe(self.space.reference)

    @cached_property
    def _reference_order(self) -> Array:
        return np.argsort(self.space.reference[:, 0])

    def describe_candidates(self, Z: Array) -> Array:
        """As ``describe``. The reference latents recur at every step, so theirs are looked up."""
        reference = self.space.reference
        places = np.searchsorted(reference[:, 0], Z[:, 0], sorter=self._reference_order)
        rows = self._reference_order.take(places, mode="clip")
        described = self._reference[rows]
        unknown = (reference[rows] != Z).any(axis=1)
        if unknown.any():
            described[unknown] = self.describe(Z[unknown])
        return described

    def coordinates(self, described: Array) -> Array:
        """Columns for a regressor without a kernel: the distances to fixed training points."""
        count = max(_LANDMARKS, 2 * self.space.n_components)
        landmarks = self._reference[spread_indices(len(self._reference), count)]
        # Long length scales, so that far landmarks still tell points apart.
        theta = np.full(self._correlation.n_parameters, self._log_length + 1)
        return np.sqrt(np.maximum(1 - self._correlation(theta, described, landmarks), 0))

    def _standard(self, Z: Array) -> Array:
        return (Z - self.space.centre) / self.space.units

    def _standard_variance(self, Z: Array, Z_var: Array | None) -> Array:
        variance = self.space.variance(Z) if Z_var is None else Z_var
        return variance / self.space.units**2


class Euclidean(Distance):
    """Between latent means, with a length scale for each axis (Siddique 2018, eq. 37)."""

    def _make_kernel(self, profile: Profile) -> Correlation:
        return ByAxis(profile, self.space.n_components)

    def describe(self, Z: Array, X: Array | None = None, Z_var: Array | None = None) -> Array:
        return self._standard(Z)

    def coordinates(self, described: Array) -> Array:
        return described * self.space.units + self.space.centre


class Bands:
    """Samples' principal axes in bands, from broad shape to detail.

    An objective may hang on any of them, so each band gets its own length scale. A band ends at
    each of ``shares`` of the variance, and a last one takes all the rest.
    """

    def __init__(self, samples: Array, shares: tuple[float, ...]) -> None:
        self._mean = samples.mean(axis=0)
        _, singular_values, axes = np.linalg.svd(samples - self._mean, full_matrices=False)
        variances = np.cumsum(singular_values**2) / len(samples)
        ends = 1 + np.searchsorted(variances, variances[-1] * np.array(shares))
        self.axes = axes[: ends[-1]]
        self._scale = float(np.sqrt(variances[-1])) or 1.0
        self.columns = [slice(*pair) for pair in pairwise([0, *ends, None])]

    def split(self, samples: Array) -> Array:
        """Scores on the leading axes, then the remainder, at a total variance of one."""
        return self.split_offsets((samples - self._mean) / self._scale)

    def split_offsets(self, offsets: Array) -> Array:
        """The same for offsets, at their own scale."""
        scores = offsets @ self.axes.T
        return np.hstack([scores, offsets - scores @ self.axes])

    def backward(self, d_split: Array) -> Array:
        """The gradient for the offsets."""
        d_scores, d_rest = np.hsplit(d_split, [len(self.axes)])
        return d_rest + (d_scores - d_rest @ self.axes.T) @ self.axes


class Decoded(Distance):
    """Between decoded samples in the scaled space: the chord under the geodesic."""

    _has_trend = True
    _log_length = 0.7
    _own_length_std = 0.6

    def _make_kernel(self, profile: Profile) -> Correlation:
        reference = self.space.reference
        frame = reference[spread_indices(len(reference), _FRAME_ROWS)]
        self._bands = Bands(self._features(frame), _BAND_ENDS)
        return ByBand(profile, self._bands.columns)

    def _features(self, Z: Array) -> Array:
        return self.space.scaled_samples(Z) if self.real_samples else self.space.features(Z)

    def describe(self, Z: Array, X: Array | None = None, Z_var: Array | None = None) -> Array:
        if self.real_samples and X is not None:
            return self._bands.split(self.space.scaler.forward(X))
        return self._bands.split(self._features(Z))


class Wasserstein(Distance):
    """The 2-Wasserstein distance: for diagonal Gaussians, Euclidean in mean and deviation."""

    def _make_kernel(self, profile: Profile) -> Correlation:
        return ByAxis(profile, self.space.n_components)

    def describe(self, Z: Array, X: Array | None = None, Z_var: Array | None = None) -> Array:
        return np.hstack([self._standard(Z), np.sqrt(self._standard_variance(Z, Z_var))])


class Hellinger(Distance):
    """The Hellinger distance between the latents' Gaussians."""

    def _make_kernel(self, profile: Profile) -> Correlation:
        return HellingerKernel(profile, self.space.n_components)

    def describe(self, Z: Array, X: Array | None = None, Z_var: Array | None = None) -> Array:
        return np.hstack([self._standard(Z), self._standard_variance(Z, Z_var)])


class Jeffreys(Hellinger):
    """The symmetrised Kullback-Leibler divergence between the same Gaussians."""

    def _make_kernel(self, profile: Profile) -> Correlation:
        return JeffreysKernel(profile, self.space.n_components)


class Geodesic(Distance):
    """Under the reducer's metric, with each point's inverse metric as its covariance.

    Siddique (2018), eq. 43, averages the metrics and gives an indefinite kernel. Averaging their
    inverses agrees with it for near points, and is valid.
    """

    def _make_kernel(self, profile: Profile) -> Correlation:
        return LocalCovarianceKernel(profile, self.space.n_components)

    def _standard_metric(self, Z: Array) -> Array:
        return self.space.information(Z) * np.outer(self.space.units, self.space.units)

    @cached_property
    def _average_metric(self) -> float:
        metrics = self._standard_metric(self.space.few_references)
        return float(np.einsum("nii->ni", metrics).mean()) or 1.0

    def describe(self, Z: Array, X: Array | None = None, Z_var: Array | None = None) -> Array:
        local = self._standard_metric(Z) / self._average_metric
        G = add_diagonal((1 - _AVERAGE_METRIC_SHARE) * local, _AVERAGE_METRIC_SHARE)
        covariance = np.linalg.inv(G).reshape(len(Z), -1)
        logdet = -np.linalg.slogdet(G)[1]
        return np.column_stack([self._standard(Z), covariance, logdet])


DISTANCES: dict[str, type[Distance]] = {
    "decoded": Decoded,
    "euclidean": Euclidean,
    "hellinger": Hellinger,
    "geodesic": Geodesic,
    "jeffreys": Jeffreys,
    "wasserstein": Wasserstein,
}
