"""A fitted GP as a map from latent points to data."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .. import Array
from ..data.missing import hidden_rows
from ..kernels.latent import Kernel
from ..numerics.linalg import add_diagonal, inverse_and_logdet, row_dots
from ..numerics.parallel import blocks


@dataclass(frozen=True)
class GPDecoder:
    """Predicts ``k @ weights``, with variance ``k(z, z) - |k @ whitener|^2``.

    These are Siddique (2018), eq. 6 and 7, with k the kernel between z and ``support``. The
    whitener is a root of the precision, which itself would drown small variances in rounding.

    After training with gaps each column has its own precision, and this is their mean. A
    sparse model then keeps them all, by ``column_group``. An exact model's would be too large,
    so it keeps ``observed`` and derives them on demand.
    """

    kernel: Kernel
    noise: float
    support: Array
    weights: Array
    whitener: Array
    group_precisions: Array | None = None
    column_group: Array | None = None
    observed: Array | None = None

    @cached_property
    def _span(self) -> tuple[Array, Array]:
        """Orthonormal axes that span the decoded rows, and the weights along them."""
        axes, triangle = np.linalg.qr(self.weights.T)
        return axes, triangle.T

    @property
    def _is_wide(self) -> bool:
        return self.weights.shape[1] > len(self.weights) + 1

    @property
    def root(self) -> Array:
        """A matrix R with R R' = weights weights', and few columns."""
        return self._span[1] if self._is_wide else self.weights

    @cached_property
    def narrow(self) -> "GPDecoder":
        """The decoder for rows that ``narrowed`` gives. Its errors are the same, and cheaper."""
        if not self._is_wide:
            return self
        weights = np.pad(self.root, [(0, 0), (0, 1)])
        return GPDecoder(self.kernel, self.noise, self.support, weights, self.whitener)

    def narrowed(self, X: Array) -> Array:
        """Complete rows' coordinates in the decoded rows' span, then their distance from it."""
        if not self._is_wide:
            return X
        along = X @ self._span[0]
        across = np.sqrt(np.maximum(row_dots(X, X) - row_dots(along, along), 0))
        return np.column_stack([along, across])

    @cached_property
    def precision(self) -> Array:
        """The matrix between the two k of the variance."""
        return self.whitener @ self.whitener.T

    def mean(self, Z: Array) -> Array:
        """Decoded rows."""
        return self.kernel(Z, self.support) @ self.weights

    def features(self, Z: Array) -> Array:
        """Short vectors that lie as far apart as the decoded rows do."""
        return self.kernel(Z, self.support) @ self.root

    def variance(self, Z: Array) -> Array:
        """The predictive variance of each column, noise included."""
        K = self.kernel(Z, self.support)
        explained = np.empty((len(Z), self.weights.shape[1]))
        if self.group_precisions is not None:
            by_group = np.column_stack([row_dots(K @ P, K) for P in self.group_precisions])
            explained[:] = by_group[:, self.column_group]
        elif self.observed is not None:
            P = inverse_and_logdet(add_diagonal(self.kernel(self.support), self.noise))[0]
            KP = K @ P
            explained[:] = row_dots(KP, K)[:, None]
            for rows, columns in hidden_rows(self.observed):
                lost = KP[:, rows] @ inverse_and_logdet(P[np.ix_(rows, rows)])[0]
                explained[:, columns] -= row_dots(lost, KP[:, rows])[:, None]
        else:
            explained[:] = np.square(K @ self.whitener).sum(axis=1, keepdims=True)
        return np.maximum(self.kernel.diag(Z)[:, None] - explained, 0) + self.noise

    def metric(self, Z: Array, observed: Array | None = None, expected: bool = True) -> Array:
        """The expected metric (Siddique 2018, eq. 41) over each row's observed columns.

        Without ``expected`` it is the metric of the mean alone.
        """
        (n, q), (m, d) = Z.shape, self.weights.shape
        G = np.empty((n, q, q))
        weights = self.root if observed is None else self.weights
        for rows in blocks(n, 2**19 // (q * max(m, weights.shape[1]))):
            jacobian, prior = self.kernel.derivatives(Z[rows], self.support)
            flat = jacobian.reshape(-1, m)
            slopes = (flat @ weights).reshape(len(jacobian), q, -1)
            if observed is not None:
                slopes *= observed[rows, None, :]
            G[rows] = slopes @ slopes.transpose(0, 2, 1)
            if expected:
                known = (flat @ self.whitener).reshape(len(jacobian), q, -1)
                count = d if observed is None else observed[rows].sum(axis=1)[:, None, None]
                G[rows] += count * (prior - known @ known.transpose(0, 2, 1))
        return (G + G.transpose(0, 2, 1)) / 2

    def curvature(self, Z: Array, observed: Array | None) -> Array:
        """The Gauss-Newton curvature of a row's negative log joint."""
        return add_diagonal(self.metric(Z, observed, expected=False) / self.noise, 1)

    def squared_error(self, Z: Array, X: Array, observed: Array | None) -> tuple[Array, Array]:
        """Each row's squared error, and its gradient for Z."""
        K = self.kernel(Z, self.support)
        residual = (K @ self.weights - X) * (1 if observed is None else observed)
        d_Z = self.kernel.input_gradient(2 * residual @ self.weights.T, K, Z, self.support)
        return row_dots(residual, residual), d_Z

    def errors(
        self, Z: Array, X: Array, observed: Array | None, leave_out: Array | None = None
    ) -> tuple[Array, Array, Callable[[Array, Array], Array]]:
        """Squared errors, predictive variances, and a map from their gradients to Z's.

        For an exact GP, ``leave_out`` names a support point to forget for each row.
        """
        K = self.kernel(Z, self.support)
        used, white = K, K @ self.whitener
        if leave_out is not None:
            own, direction = (np.arange(len(Z)), leave_out), self.whitener[leave_out]
            pivot = row_dots(direction, direction)
            used, share = K.copy(), row_dots(white, direction) / pivot
            used[own] -= share
            white -= share[:, None] * direction
        residual = used @ self.weights - X
        if observed is not None:
            residual *= observed
        variance = np.maximum(self.kernel.diag(Z) - row_dots(white, white), 0)

        def backward(d_error: Array, d_variance: Array) -> Array:
            d_K = 2 * d_error[:, None] * (residual @ self.weights.T)
            d_K -= (2 * d_variance[:, None] * white) @ self.whitener.T
            if leave_out is not None:
                d_K -= (d_K[own] / pivot)[:, None] * self.precision[leave_out]
            d_Z = self.kernel.input_gradient(d_K, K, Z, self.support)
            return d_Z + self.kernel.diag_backward(d_variance, Z)[1]

        return row_dots(residual, residual), variance, backward
