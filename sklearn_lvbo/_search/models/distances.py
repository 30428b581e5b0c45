"""The surrogate's distances, each with a construction that makes its kernel valid."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from ..._core import Array
from ..._core.kernels.latent import MIN_EXPONENT
from ..._core.linalg import add_diagonal, spread_indices, squared_distances
from ..._core.parallel import blocks
from ..space.latent import LatentSpace

# From a squared distance: the correlation, and its derivative.
Profile = Callable[[Array], tuple[Array, Array]]
# From the gradient for a kernel matrix: the gradient for theta.
Backward = Callable[[Array], Array]


def _rbf(squared: Array) -> tuple[Array, Array]:
    value = np.exp(np.maximum(-0.5 * squared, MIN_EXPONENT))  # Siddique (2018), eq. 38
    return value, -0.5 * value


def _matern52(squared: Array) -> tuple[Array, Array]:
    r = np.sqrt(5 * squared)
    decay = np.exp(np.maximum(-r, MIN_EXPONENT))
    near = (1 + r) * decay
    return near + (5 / 3) * squared * decay, (-5 / 6) * near


PROFILES: dict[str, Profile] = {"matern52": _matern52, "rbf": _rbf}


def _by_axis(A: Array, B: Array) -> tuple[Array, Array]:
    """Views that broadcast to (axes, rows of A, rows of B)."""
    return np.ascontiguousarray(A.T)[:, :, None], np.ascontiguousarray(B.T)[:, None, :]


def _sum_pairs(d_pairs: Array, by_axis: Array) -> Array:
    return by_axis.reshape(len(by_axis), -1) @ d_pairs.ravel()


class Distance(ABC):
    """A correlation between points, in three stages so that little is computed twice.

    ``describe`` gives a row for each point, ``pair`` does the work that no parameter affects,
    and ``correlate`` finishes. theta holds log length scales, with a Gaussian prior.
    """

    # The first basin that a search finds would trap it. So until this many trials, two proposals
    # in three survey the data instead.
    survey_trials = 18
    # Under a latent distance, empty space looks promising merely for being far away.
    roams = False
    _length_spread = 0.3  # the prior deviation of one log length scale from the others
    _pair_rank = 1  # a pair takes q to this power in numbers

    def __init__(self, space: LatentSpace, profile: Profile, real_samples: bool = False) -> None:
        self.space, self.profile, self.real_samples = space, profile, real_samples
        self.q = len(space.centre)

    @abstractmethod
    def describe(self, Z: Array, X: Array | None = None, Z_var: Array | None = None) -> Array:
        """A row for each latent point. X and Z_var are its sample and variance, where known."""

    @abstractmethod
    def pair(self, A: Array, B: Array) -> Any:
        """Statistics of every pair of described points."""

    @abstractmethod
    def correlate(self, theta: Array, pairs: Any) -> tuple[Array, Backward]:
        """The correlations, which are one on the diagonal, and their backward pass."""

    @property
    def prior_mean(self) -> Array:
        """The mean of theta's prior."""
        return np.full(self.q, -0.8)

    @cached_property
    def prior_precision(self) -> Array:
        """Length scales may move together more freely than apart."""
        p = len(self.prior_mean)
        return np.linalg.inv(0.5**2 * np.ones((p, p)) + self._length_spread**2 * np.eye(p))

    def __call__(self, theta: Array, A: Array, B: Array) -> Array:
        """The correlations between described points, in bounded memory."""
        parts = blocks(len(A), 2**17 // (len(B) * self.q**self._pair_rank))
        return np.vstack([self.correlate(theta, self.pair(A[rows], B))[0] for rows in parts])

    def coordinates(self, described: Array) -> Array:
        """Columns for a regressor without a kernel: the distances to fixed training points."""
        landmarks = self.reference[spread_indices(len(self.reference), max(16, 2 * self.q))]
        return np.sqrt(np.maximum(1 - self(self.prior_mean + 1, described, landmarks), 0))

    @cached_property
    def reference(self) -> Array:
        """The space's reference latents, described."""
        return self.describe(self.space.reference)

    def _standard(self, Z: Array) -> Array:
        return (Z - self.space.centre) / self.space.units

    def _with_variance(self, Z: Array, Z_var: Array | None) -> Array:
        variance = self.space.variance(Z) if Z_var is None else Z_var
        return np.hstack([self._standard(Z), variance / self.space.units**2])


class _Squares(Distance):
    """A sum of squares, each over its own squared length scale."""

    def pair(self, A: Array, B: Array) -> Array:
        return np.square(np.subtract(*_by_axis(A, B)))

    def correlate(self, theta: Array, pairs: Array) -> tuple[Array, Backward]:
        weight = np.exp(-2 * theta)
        K, slope = self.profile((weight @ pairs.reshape(len(pairs), -1)).reshape(pairs.shape[1:]))
        return K, lambda d_K: -2 * weight * _sum_pairs(d_K * slope, pairs)


class Euclidean(_Squares):
    """Between latent means, with a length scale for each axis (Siddique 2018, eq. 37)."""

    def describe(self, Z: Array, X: Array | None = None, Z_var: Array | None = None) -> Array:
        return self._standard(Z)

    def __call__(self, theta: Array, A: Array, B: Array) -> Array:
        scale = np.exp(-theta)  # no gradient is wanted, so one product serves all axes
        return self.profile(squared_distances(A * scale, B * scale))[0]

    def coordinates(self, described: Array) -> Array:
        return described * self.space.units + self.space.centre


class _Frame(NamedTuple):
    """What standardises features, their leading axes, and the described columns of each band."""

    mean: Array
    scale: float
    axes: Array
    bands: list[slice]


class Decoded(_Squares):
    """Between decoded samples: the chord under the geodesic.

    An objective may hang on the samples' broad shape or on their detail. So their principal axes
    are split into bands, each with its own length scale.
    """

    survey_trials = 12
    roams = True
    _length_spread = 0.6
    _pair_rank = 0
    _band_ends = (0.5, 0.9)  # shares of the variance; the last band takes all the rest

    @property
    def prior_mean(self) -> Array:
        return np.full(len(self._band_ends) + 1, 0.7)

    def _features(self, Z: Array) -> Array:
        return self.space.decode(Z) if self.real_samples else self.space.features(Z)

    @cached_property
    def _frame(self) -> _Frame:
        features = self._features(self.space.reference[::3])
        mean = features.mean(axis=0)
        _, values, axes = np.linalg.svd(features - mean, full_matrices=False)
        sums = np.cumsum(values**2) / len(features)
        ends = 1 + np.searchsorted(sums, sums[-1] * np.array(self._band_ends))
        bands = [slice(*pair) for pair in pairwise([0, *ends, None])]
        return _Frame(mean, float(np.sqrt(sums[-1])) or 1.0, axes[: ends[-1]], bands)

    def describe(self, Z: Array, X: Array | None = None, Z_var: Array | None = None) -> Array:
        features = X if self.real_samples and X is not None else self._features(Z)
        mean, scale, axes, _ = self._frame
        features = (features - mean) / scale
        scores = features @ axes.T
        return np.hstack([scores, features - scores @ axes])

    def pair(self, A: Array, B: Array) -> Array:
        return np.array([squared_distances(A[:, band], B[:, band]) for band in self._frame.bands])

    def __call__(self, theta: Array, A: Array, B: Array) -> Array:
        scale = np.empty(A.shape[1])
        for band, value in zip(self._frame.bands, np.exp(-theta), strict=True):
            scale[band] = value
        return self.profile(squared_distances(A * scale, B * scale))[0]


class Wasserstein(_Squares):
    """The 2-Wasserstein distance: for diagonal Gaussians, Euclidean in mean and deviation."""

    def describe(self, Z: Array, X: Array | None = None, Z_var: Array | None = None) -> Array:
        described = self._with_variance(Z, Z_var)
        described[:, self.q :] **= 0.5
        return described

    def pair(self, A: Array, B: Array) -> Array:
        squares = super().pair(A, B)
        return squares[: self.q] + squares[self.q :]


class _Widened(Distance):
    """Between Gaussians, after a learned squared length scale is added to each variance.

    Posteriors are so narrow that, as they are, all pairs would be equally far apart.
    """

    def describe(self, Z: Array, X: Array | None = None, Z_var: Array | None = None) -> Array:
        return self._with_variance(Z, Z_var)

    def pair(self, A: Array, B: Array) -> tuple[Array, Array, Array]:
        a, b = _by_axis(A, B)
        return np.square(a[: self.q] - b[: self.q]), a[self.q :], b[self.q :]

    def _terms(
        self, theta: Array, pairs: tuple[Array, Array, Array]
    ) -> tuple[Array, Array, Callable[[Array, Array], Array]]:
        """The Mahalanobis square under the mean covariance, and the log overlap of the shapes."""
        width = np.exp(2 * theta)
        a, b = (variance + width[:, None, None] for variance in pairs[1:])
        precision = 2 / (a + b)
        parts = pairs[0] * precision
        logs = np.log(a).sum(axis=0) + np.log(b).sum(axis=0)
        log_overlap = 0.25 * logs + 0.5 * np.log(precision).sum(axis=0)

        def backward(d_square: Array, d_overlap: Array) -> Array:
            ends = (1 / a[:, :, 0]) @ d_overlap.sum(axis=1) + (1 / b[:, 0]) @ d_overlap.sum(axis=0)
            shape = 0.25 * ends - 0.5 * _sum_pairs(d_overlap, precision)
            return 2 * width * (shape - _sum_pairs(d_square, parts * precision))

        return parts.sum(axis=0), np.minimum(log_overlap, 0), backward


class Hellinger(_Widened):
    """Siddique (2018), eq. 40. It is a distance in a Hilbert space, so any profile is valid."""

    def correlate(self, theta: Array, pairs: Any) -> tuple[Array, Backward]:
        square, log_overlap, backward = self._terms(theta, pairs)
        overlap = np.exp(np.maximum(log_overlap - square / 8, MIN_EXPONENT))
        # The factor makes it the Mahalanobis distance for near points of equal variance.
        K, slope = self.profile(8 * (1 - overlap))

        def to_theta(d_K: Array) -> Array:
            d_log = -8 * d_K * slope * overlap
            return backward(-d_log / 8, d_log)

        return K, to_theta


class Jeffreys(_Widened):
    """The symmetrised Kullback-Leibler divergence J, made valid.

    exp(-J / 2) is indefinite. The Paciorek-Schervish kernel with the fourth power of its
    prefactor is valid, and equals it to second order.
    """

    def correlate(self, theta: Array, pairs: Any) -> tuple[Array, Backward]:
        square, log_overlap, backward = self._terms(theta, pairs)
        value, slope = self.profile(square)
        prefactor = np.exp(4 * log_overlap)
        K = prefactor * value
        return K, lambda d_K: backward(d_K * prefactor * slope, 4 * d_K * K)


class Geodesic(Distance):
    """The Paciorek-Schervish kernel, with each point's inverse metric as its covariance.

    Siddique (2018), eq. 43, averages the metrics and gives an indefinite kernel. Averaging their
    inverses agrees with it for near points, and is valid.
    """

    _pair_rank = 2

    @property
    def prior_mean(self) -> Array:
        return np.array([-0.8])

    def _standard_metric(self, Z: Array) -> Array:
        return self.space.information(Z) * np.outer(self.space.units, self.space.units)

    @cached_property
    def _usual(self) -> float:
        traces = np.einsum("nii->n", self._standard_metric(self.space.reference[::12]))
        return float(traces.mean()) / self.q or 1.0

    def describe(self, Z: Array, X: Array | None = None, Z_var: Array | None = None) -> Array:
        # A share of the average metric keeps flat spots from reaching across the whole space.
        G = add_diagonal(0.7 * self._standard_metric(Z) / self._usual, 0.3)
        covariance, logdet = np.linalg.inv(G), -np.linalg.slogdet(G)[1]
        return np.column_stack([self._standard(Z), covariance.reshape(len(Z), -1), logdet])

    def pair(self, A: Array, B: Array) -> tuple[Array, Array]:
        (a, b), q = _by_axis(A, B), self.q
        gap = a[:q] - b[:q]
        S = ((a[q:-1] + b[q:-1]) / 2).reshape(q, q, len(A), len(B))
        square, log_prefactor = np.zeros(gap.shape[1:]), (a[-1] + b[-1]) / 4
        for k in range(q):  # Gaussian elimination on all pairs at once
            pivot, ratio = S[k, k], S[k + 1 :, k] / S[k, k]
            square += gap[k] ** 2 / pivot
            log_prefactor -= 0.5 * np.log(pivot)
            gap[k + 1 :] -= ratio * gap[k]
            S[k + 1 :, k + 1 :] -= ratio[:, None] * S[k, k + 1 :]
        return square, np.exp(log_prefactor)

    def correlate(self, theta: Array, pairs: tuple[Array, Array]) -> tuple[Array, Backward]:
        square, prefactor = pairs[0] * np.exp(-2 * theta[0]), pairs[1]
        value, slope = self.profile(square)
        return prefactor * value, lambda d_K: np.array(
            [-2 * np.vdot(d_K * prefactor, slope * square)]
        )


DISTANCES: dict[str, type[Distance]] = {
    "decoded": Decoded,
    "euclidean": Euclidean,
    "hellinger": Hellinger,
    "geodesic": Geodesic,
    "jeffreys": Jeffreys,
    "wasserstein": Wasserstein,
}
