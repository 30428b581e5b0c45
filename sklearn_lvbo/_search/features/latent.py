"""The feature maps of a latent search: one for each value of the option ``distance``."""

from abc import abstractmethod
from functools import cached_property
from itertools import pairwise

import numpy as np

from ..._core import Array
from ..._core.kernels.correlations import ByAxis, ByBand, Correlation
from ..._core.kernels.gaussians import HellingerKernel, JeffreysKernel, LocalCovarianceKernel
from ..._core.kernels.profiles import Profile
from ..._core.numerics.linalg import add_diagonal, spread_indices
from ..objectives.history import History
from ..space.catalogue import Catalogue
from ..space.domain import Domain
from ..space.point import Point, Points
from . import FeatureMap

_FRAME_ROWS = 256  # enough to find the decoded samples' leading axes
_BAND_ENDS = (0.5, 0.9)
_AVERAGE_METRIC_SHARE = 0.3  # so that no length scale is endless where the metric is 0


class LatentFeatures(FeatureMap):
    """``real_samples`` says that some samples are not what their latents decode to."""

    _has_trend = False
    _log_length = -0.8
    _own_length_std = 0.3
    _kernel_class: type[Correlation] = ByAxis

    def __init__(
        self, domain: Domain, profile: Profile, reencode: bool = False, real_samples: bool = False
    ) -> None:
        assert domain.reducer is not None
        self.name = type(self).__name__.lower()
        self.reducer = domain.reducer
        self.real_samples = real_samples
        self._reencode = reencode
        self._trials: dict[bytes, Array] = {}
        self._rows: Array | None = None
        self._moved: dict[bytes, Array] = {}
        super().__init__(domain, self._make_kernel(profile))

    def _make_kernel(self, profile: Profile) -> Correlation:
        self.straightness = self.reducer.straightness  # latents do not show where a decoder turns
        return self._kernel_class(profile, self.reducer.n_components)

    @abstractmethod
    def compute(self, Z: Array, X: Array | None = None, Z_var: Array | None = None) -> Array:
        """A row for each latent point. X and Z_var are its sample and variance, where known."""

    def transform(self, X: Array, Z: Array | None = None) -> Array:
        return self.compute(self.reducer.encode(X) if Z is None else Z, X)

    def of_rows(self, catalogue: Catalogue, rows: Array) -> Array:
        if self._rows is None:  # once, since encoding costs more than scoring
            self._rows = self.transform(catalogue.X)
        return self._rows[rows]

    @cached_property
    def for_real_samples(self) -> "LatentFeatures":
        if self.real_samples:
            return self
        return type(self)(self.domain, self.kernel.profile, self._reencode, real_samples=True)

    def adapted(self, history: History) -> FeatureMap:
        finished = (history.points[k] for k in np.flatnonzero(~history.pending))
        return self if all(point.is_decoded for point in finished) else self.for_real_samples

    def _encoded_variance(self, point: Point) -> Array | None:
        return self.reducer.encoded_variance(point.sample[None]) if self._reencode else None

    def of_trials(self, trials: Points) -> Array:
        # One point at a time, so that a reopened study rounds exactly as the first run did.
        for point in (point for point in trials.points if point.key not in self._trials):
            Z_var = self._encoded_variance(point)
            (self._trials[point.key],) = self.compute(point.latent[None], point.sample[None], Z_var)
        return np.array([self._trials[point.key] for point in trials.points])

    def around(self, point: Point, offsets: Array) -> Array:
        """The features at offsets from a trial, in deviations of its latent. The first is zero."""
        if point.key not in self._moved:
            Z_var = self._encoded_variance(point)
            variance = self.reducer.variance(point.latent[None]) if Z_var is None else Z_var
            Z = point.latent + np.sqrt(variance) * offsets
            X = self.reducer.decode(Z) if self.real_samples else None
            self._moved[point.key] = self.compute(
                Z,
                None if X is None else point.sample + X - X[0],
                None if Z_var is None else np.repeat(Z_var, len(Z), axis=0),
            )
        return self._moved[point.key]

    @cached_property
    def _reference(self) -> Array:
        return self.compute(self.reducer.reference)

    @cached_property
    def _reference_order(self) -> Array:
        return np.argsort(self.reducer.reference[:, 0])

    def of_latents(self, Z: Array) -> Array:
        """The reference latents recur at every step, so theirs are looked up."""
        reference = self.reducer.reference
        places = np.searchsorted(reference[:, 0], Z[:, 0], sorter=self._reference_order)
        rows = self._reference_order.take(places, mode="clip")
        F = self._reference[rows]
        unknown = (reference[rows] != Z).any(axis=1)
        if unknown.any():
            F[unknown] = self.compute(Z[unknown])
        return F

    def for_regressor(self, F: Array, n_landmarks: int) -> Array:
        """The distances to fixed training points."""
        count = max(n_landmarks, 2 * self.reducer.n_components)
        landmarks = self._reference[spread_indices(len(self._reference), count)]
        # Long length scales, so that far landmarks still tell points apart.
        theta = np.full(self._correlation.n_parameters, self._log_length + 1)
        return np.sqrt(np.maximum(1 - self._correlation(theta, F, landmarks), 0))

    def _standard(self, Z: Array) -> Array:
        return (Z - self.reducer.centre) / self.reducer.units

    def _standard_variance(self, Z: Array, Z_var: Array | None) -> Array:
        variance = self.reducer.variance(Z) if Z_var is None else Z_var
        return variance / self.reducer.units**2


class Euclidean(LatentFeatures):
    """Between latent means, with a length scale for each axis (Siddique 2018, eq. 37)."""

    def compute(self, Z: Array, X: Array | None = None, Z_var: Array | None = None) -> Array:
        return self._standard(Z)

    def for_regressor(self, F: Array, n_landmarks: int) -> Array:
        return F * self.reducer.units + self.reducer.centre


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


class Decoded(LatentFeatures):
    """Between decoded samples in the scaled space: the chord under the geodesic."""

    _has_trend = True
    _log_length = 0.7
    _own_length_std = 0.6

    def _make_kernel(self, profile: Profile) -> Correlation:
        reference = self.reducer.reference
        frame = reference[spread_indices(len(reference), _FRAME_ROWS)]
        self._bands = Bands(self._features(frame), _BAND_ENDS)
        return ByBand(profile, self._bands.columns)

    def transform(self, X: Array, Z: Array | None = None) -> Array:
        if self.real_samples:  # which need no encoding
            return self._bands.split(self.reducer.scaler.forward(X))
        return super().transform(X, Z)

    def _features(self, Z: Array) -> Array:
        return self.reducer.scaled_samples(Z) if self.real_samples else self.reducer.features(Z)

    def compute(self, Z: Array, X: Array | None = None, Z_var: Array | None = None) -> Array:
        if self.real_samples and X is not None:
            return self._bands.split(self.reducer.scaler.forward(X))
        return self._bands.split(self._features(Z))


class Wasserstein(LatentFeatures):
    """The 2-Wasserstein distance: for diagonal Gaussians, Euclidean in mean and deviation."""

    def compute(self, Z: Array, X: Array | None = None, Z_var: Array | None = None) -> Array:
        return np.hstack([self._standard(Z), np.sqrt(self._standard_variance(Z, Z_var))])


class Hellinger(LatentFeatures):
    """The Hellinger distance between the latents' Gaussians."""

    _kernel_class: type[Correlation] = HellingerKernel

    def compute(self, Z: Array, X: Array | None = None, Z_var: Array | None = None) -> Array:
        return np.hstack([self._standard(Z), self._standard_variance(Z, Z_var)])


class Jeffreys(Hellinger):
    """The symmetrised Kullback-Leibler divergence between the same Gaussians."""

    _kernel_class = JeffreysKernel


class Geodesic(LatentFeatures):
    """Under the reducer's metric, with each point's inverse metric as its covariance.

    Siddique (2018), eq. 43, averages the metrics and gives an indefinite kernel. Averaging their
    inverses agrees with it for near points, and is valid.
    """

    _kernel_class = LocalCovarianceKernel

    def _standard_metric(self, Z: Array) -> Array:
        return self.reducer.information(Z) * np.outer(self.reducer.units, self.reducer.units)

    @cached_property
    def _average_metric(self) -> float:
        metrics = self._standard_metric(self.reducer.few_references)
        return float(np.einsum("nii->ni", metrics).mean()) or 1.0

    def compute(self, Z: Array, X: Array | None = None, Z_var: Array | None = None) -> Array:
        local = self._standard_metric(Z) / self._average_metric
        G = add_diagonal((1 - _AVERAGE_METRIC_SHARE) * local, _AVERAGE_METRIC_SHARE)
        covariance = np.linalg.inv(G).reshape(len(Z), -1)
        logdet = -np.linalg.slogdet(G)[1]
        return np.column_stack([self._standard(Z), covariance, logdet])


DISTANCES: dict[str, type[LatentFeatures]] = {
    "decoded": Decoded,
    "euclidean": Euclidean,
    "hellinger": Hellinger,
    "geodesic": Geodesic,
    "jeffreys": Jeffreys,
    "wasserstein": Wasserstein,
}
