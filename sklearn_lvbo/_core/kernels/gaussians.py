"""The surrogates' kernels between Gaussians. theta holds log length scales."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .. import Array
from .correlations import Backward, Correlation, broadcast_columns, sum_over_pairs
from .latent import MIN_EXPONENT
from .profiles import Profile


class _Widened(Correlation):
    """A row holds q means, then q variances, to which a squared length scale is added.

    Posteriors are so narrow that, as they are, all pairs would be equally far apart.
    """

    def pair(self, A: Array, B: Array) -> tuple[Array, Array, Array]:
        q = self.n_parameters
        a, b = broadcast_columns(A, B)
        return np.square(a[:q] - b[:q]), a[q:], b[q:]

    def _terms(
        self, theta: Array, pairs: tuple[Array, Array, Array]
    ) -> tuple[Array, Array, Callable[[Array, Array], Array]]:
        """The Mahalanobis square under the mean covariance, and the log overlap of the shapes."""
        squared_gaps, variance_a, variance_b = pairs
        width = np.exp(2 * theta)
        a = variance_a + width[:, None, None]
        b = variance_b + width[:, None, None]
        precision = 2 / (a + b)
        parts = squared_gaps * precision
        logs = np.log(a).sum(axis=0) + np.log(b).sum(axis=0)
        log_overlap = 0.25 * logs + 0.5 * np.log(precision).sum(axis=0)

        def backward(d_square: Array, d_overlap: Array) -> Array:
            through_a = (1 / a[:, :, 0]) @ d_overlap.sum(axis=1)
            through_b = (1 / b[:, 0]) @ d_overlap.sum(axis=0)
            shape = 0.25 * (through_a + through_b) - 0.5 * sum_over_pairs(d_overlap, precision)
            return 2 * width * (shape - sum_over_pairs(d_square, parts * precision))

        return parts.sum(axis=0), np.minimum(log_overlap, 0), backward


class HellingerKernel(_Widened):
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


class JeffreysKernel(_Widened):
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


class LocalCovarianceKernel(Correlation):
    """The Paciorek-Schervish kernel, with one length scale.

    A row holds q coordinates, a flat q x q covariance, and that matrix's log-determinant.
    """

    def __init__(self, profile: Profile, q: int) -> None:
        super().__init__(profile, n_parameters=1)
        self.q = q

    def pair(self, A: Array, B: Array) -> tuple[Array, Array]:
        q = self.q
        a, b = broadcast_columns(A, B)
        gap = a[:q] - b[:q]
        covariance = ((a[q:-1] + b[q:-1]) / 2).reshape(q, q, len(A), len(B))
        square = np.zeros(gap.shape[1:])
        log_prefactor = (a[-1] + b[-1]) / 4
        for k in range(q):  # Gaussian elimination on all pairs at once
            pivot = covariance[k, k]
            ratio = covariance[k + 1 :, k] / pivot
            square += gap[k] ** 2 / pivot
            log_prefactor -= 0.5 * np.log(pivot)
            gap[k + 1 :] -= ratio * gap[k]
            covariance[k + 1 :, k + 1 :] -= ratio[:, None] * covariance[k, k + 1 :]
        return square, np.exp(log_prefactor)

    def correlate(self, theta: Array, pairs: tuple[Array, Array]) -> tuple[Array, Backward]:
        unscaled, prefactor = pairs
        square = unscaled * np.exp(-2 * theta[0])
        value, slope = self.profile(square)

        def backward(d_K: Array) -> Array:
            return np.array([-2 * np.vdot(d_K * prefactor, slope * square)])

        return prefactor * value, backward
