"""Latent posteriors of new rows under a fixed GP decoder, each row on its own."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .. import Array
from ..data.missing import take
from ..gp.collapsed import kl_from_prior
from ..gp.psi import RBFPsi, sigma_backward, sigma_points
from ..kernels.latent import RBF
from ..numerics.linalg import LOG_2PI, add_diagonal, row_dots, spread_indices
from ..numerics.parallel import blocks
from ..numerics.rowwise import RowLoss, minimize_rows
from .decoder import GPDecoder

_MAX_ANCHORS = 5000  # training latents tried as starts, however many there are

# Takes means, variances and their rows; returns E|x - f(z)|^2 and its two gradients.
_ExpectedError = Callable[[Array, Array, Array], tuple[Array, Array, Array]]


class Posterior(NamedTuple):
    """Gaussian latents, and each row's approximate log-likelihood."""

    Z: Array
    Z_var: Array
    score: Array


def count_observed(X: Array, observed: Array | None) -> Array:
    """The number of values seen in each row."""
    return np.full(len(X), X.shape[1]) if observed is None else observed.sum(axis=1)


def mismatch(X: Array, observed: Array | None, table: Array) -> Array:
    """Squared distances to a table's rows over the observed columns, up to a constant by row."""
    error = X @ (-2 * table.T)
    error += row_dots(table, table) if observed is None else observed @ (table**2).T
    return error


def laplace(Z: Array, loss: Array, curvature: Array) -> Posterior:
    """The Gaussian at a mode, given the negative log joint there and its curvature."""
    Z_var = np.einsum("nii->ni", np.linalg.inv(curvature))
    return Posterior(Z, Z_var, -loss - 0.5 * np.linalg.slogdet(curvature)[1])


class Encoder(ABC):
    """Starts each row at the anchor that explains it best, then optimises it."""

    def __init__(self, decoder: GPDecoder, anchors: Array) -> None:
        self.decoder, self.anchors = decoder, anchors[spread_indices(len(anchors), _MAX_ANCHORS)]
        self._K = decoder.kernel(self.anchors, decoder.support)
        features = self._K @ decoder.root
        self._norms = row_dots(features, features)
        # A row with gaps needs m x m numbers of its own, and every row q x q.
        widest = max(len(decoder.support), 4 * anchors.shape[1])
        self.block_rows = int(np.clip(2**22 // widest**2, 64, 256))

    def starts(self, X: Array, observed: Array | None) -> Array:
        if observed is not None:
            return self.anchors[mismatch(X, observed, self._decoded).argmin(axis=1)]
        m, d = self.decoder.weights.shape
        left, right = (X @ self.decoder.weights.T, self._K) if m < d else (X, self._decoded)
        best = np.empty(len(X), dtype=np.intp)
        for rows in blocks(len(X), 32):
            error = (-2 * left[rows]) @ right.T
            error += self._norms
            best[rows] = error.argmin(axis=1)
        return self.anchors[best]

    @cached_property
    def _decoded(self) -> Array:
        return self._K @ self.decoder.weights

    def curvature(self, Z: Array, observed: Array | None) -> Array:
        """The Gauss-Newton curvature of the negative log joint."""
        G = self.decoder.metric(Z, observed, expected=False)
        return add_diagonal(G / self.decoder.noise, 1)

    def encode(self, X: Array, observed: Array | None, max_iter: int = 100) -> Posterior:
        """The posterior of each row."""
        return self._optimize(X, observed, self.starts(X, observed), max_iter)

    @abstractmethod
    def _optimize(self, X: Array, observed: Array | None, Z: Array, max_iter: int) -> Posterior: ...

    @abstractmethod
    def loss(self, X: Array, observed: Array | None) -> RowLoss:
        """Each row's objective, as a function of its parameters."""


class PointEncoder(Encoder):
    """The most probable latent under the GP's predictive density, with a Laplace posterior."""

    def loss(self, X: Array, observed: Array | None, leave_out: Array | None = None) -> RowLoss:
        counts = count_observed(X, observed)

        def loss(Z: Array, rows: Array) -> tuple[Array, Array]:
            error, variance, backward = self.decoder.errors(
                Z, X[rows], take(observed, rows), take(leave_out, rows)
            )
            total, count = variance + self.decoder.noise, counts[rows]
            value = 0.5 * (count * (LOG_2PI + np.log(total)) + error / total + row_dots(Z, Z))
            return value, backward(0.5 / total, 0.5 * (count - error / total) / total) + Z

        return loss

    def _optimize(self, X: Array, observed: Array | None, Z: Array, max_iter: int) -> Posterior:
        def least_squares(Z: Array, rows: Array) -> tuple[Array, Array]:
            error, d_Z = self.decoder.squared_error(Z, X[rows], take(observed, rows))
            weight = 0.5 / self.decoder.noise
            return weight * error + 0.5 * row_dots(Z, Z), weight * d_Z + Z

        # The predictive density lets a poor start escape to where the variance is large and
        # anything is likely. So reach the data first.
        for objective, tol in (least_squares, 0.5), (self.loss(X, observed), 1e-5):
            H = np.linalg.inv(self.curvature(Z, observed))
            Z, loss = minimize_rows(objective, Z, H, max_iter, tol)
        total = self.decoder.errors(Z, X, observed)[1] + self.decoder.noise
        G = self.decoder.metric(Z, observed, expected=False)
        return laplace(Z, loss, add_diagonal(G / total[:, None, None], 1))


class VariationalEncoder(Encoder):
    """Maximises each row's share of the bound with q(u) held still.

    A row's parameters are its mean followed by its log variance.
    """

    def loss(self, X: Array, observed: Array | None) -> RowLoss:
        counts, noise = count_observed(X, observed), self.decoder.noise
        closed_form = isinstance(self.decoder.kernel, RBF)
        expected = (self._by_psi if closed_form else self._by_sigma_points)(X, observed, counts)

        def loss(parameters: Array, rows: Array) -> tuple[Array, Array]:
            Z, log_var = np.hsplit(parameters, 2)
            Z_var = np.exp(log_var)
            error, d_Z, d_Z_var = expected(Z, Z_var, rows)
            value = 0.5 * (counts[rows] * (LOG_2PI + np.log(noise)) + error / noise)
            d_log_var = 0.5 * (Z_var * (d_Z_var / noise + 1) - 1)
            return value + kl_from_prior(Z, Z_var), np.hstack([0.5 * d_Z / noise + Z, d_log_var])

        return loss

    def _by_psi(self, X: Array, observed: Array | None, counts: Array) -> _ExpectedError:
        decoder, weights = self.decoder, self.decoder.weights
        assert isinstance(decoder.kernel, RBF)
        psi = RBFPsi(decoder.kernel, decoder.support)
        constant = row_dots(X, X) + counts * decoder.kernel.variance
        on_psi1 = -2 * X @ weights.T
        if observed is None:
            on_psi2 = psi.pack(decoder.root @ decoder.root.T - X.shape[1] * decoder.precision)
        else:
            seen = (weights[:, mask] for mask in observed)
            on_psi2 = psi.pack(np.stack([W @ W.T - W.shape[1] * decoder.precision for W in seen]))

        def expected(Z: Array, Z_var: Array, rows: Array) -> tuple[Array, Array, Array]:
            pairs = on_psi2 if observed is None else on_psi2[rows]
            error, d_Z, d_Z_var = psi.by_row(Z, Z_var, on_psi1[rows], pairs)
            return error + constant[rows], d_Z, d_Z_var

        return expected

    def _by_sigma_points(self, X: Array, observed: Array | None, counts: Array) -> _ExpectedError:
        def expected(Z: Array, Z_var: Array, rows: Array) -> tuple[Array, Array, Array]:
            points = sigma_points(Z, Z_var)
            n, s, q = points.shape
            rows = np.repeat(rows, s)
            error, variance, backward = self.decoder.errors(
                points.reshape(-1, q), X[rows], take(observed, rows)
            )
            d_points = backward(np.full(n * s, 1 / s), counts[rows] / s).reshape(n, s, q)
            mean = (error + counts[rows] * variance).reshape(n, s).mean(axis=1)
            return mean, *sigma_backward(d_points, Z_var)

        return expected

    def _optimize(self, X: Array, observed: Array | None, Z: Array, max_iter: int) -> Posterior:
        n, q = Z.shape
        curvature = self.curvature(Z, observed)
        H = np.zeros((n, 2 * q, 2 * q))
        H[:, :q, :q], H[:, q:, q:] = np.linalg.inv(curvature), 2 * np.eye(q)
        start = np.hstack([Z, -np.log(np.einsum("nii->ni", curvature))])
        # With little noise, the terms of the closed form cancel to a few digits.
        found, loss = minimize_rows(self.loss(X, observed), start, H, max_iter, slack=0.01)
        return Posterior(found[:, :q], np.exp(found[:, q:]), -loss)
