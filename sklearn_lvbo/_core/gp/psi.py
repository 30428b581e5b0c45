"""Psi statistics: expectations of a kernel under Gaussian latents, for a block of rows.

psi0 = sum_n E[k(z, z)], Psi1[n] = E[k(z, Z_inducing)] and Psi2 = sum_n E[k k'], after Titsias
and Lawrence (2010). Sums are taken once for each column of ``patterns``, over its rows.
"""

from typing import NamedTuple

import numpy as np

from .. import Array
from ..kernels.latent import MIN_EXPONENT, RBF, Kernel
from ..numerics.linalg import row_dots, squared_distances
from ..numerics.parallel import blocks

_CACHE_VALUES = 2**16  # half a megabyte stays in a core's own cache between passes


class PsiGradient(NamedTuple):
    """Gradients from one block of rows."""

    theta: Array
    Z: Array
    Z_var: Array
    Z_inducing: Array


def _sum_rows(values: Array, patterns: Array | None) -> Array:
    return values.sum(axis=0, keepdims=True) if patterns is None else patterns.T @ values


def _spread_rows(d_sums: Array, patterns: Array | None, n: int) -> Array:
    return np.full(n, d_sums[0]) if patterns is None else patterns @ d_sums


class _Bumps:
    """E[exp(-sum_k weight_k (z_k - t_k)^2 / 2)] for each row's Gaussian and each centre t.

    The log is quadratic in t, so a block is one matrix product and one exp.
    """

    def __init__(self, weight: Array, Z: Array, Z_var: Array, centres: Array) -> None:
        self.Z, self.Z_var, self.centres = Z, Z_var, centres
        self.widening = 1 + weight * Z_var
        self.precision = weight / self.widening
        constant = -0.5 * (np.log(self.widening) + self.precision * Z**2).sum(axis=1)
        self.left = np.column_stack([constant, self.precision * Z, -0.5 * self.precision])
        reach = np.abs(Z) + np.abs(centres[:, 1 : 1 + Z.shape[1]]).max(axis=0)
        self._underflows = 0.5 * row_dots(self.precision, reach**2) > 700

    def values(self, rows: slice = slice(None)) -> Array:
        exponent = self.left[rows] @ self.centres.T
        if self._underflows[rows].any():
            np.maximum(exponent, MIN_EXPONENT, out=exponent)
        return np.exp(exponent, out=exponent)

    def row_gradients(self, moments: Array) -> tuple[Array, Array, Array]:
        """From (gradient * values) @ centres: gradients for Z, Z_var and log weight."""
        q, p = self.Z.shape[1], self.precision
        zeroth, first, second = moments[:, :1], moments[:, 1 : q + 1], moments[:, q + 1 :]
        d_precision = self.Z * first - 0.5 * (self.Z**2 * zeroth + second)
        d_Z_var = -p * (p * d_precision + 0.5 * zeroth)
        d_log_weight = p * (d_precision / self.widening - 0.5 * self.Z_var * zeroth)
        return p * (first - self.Z * zeroth), d_Z_var, d_log_weight.sum(axis=0)

    def centre_gradient(self, moments: Array) -> Array:
        """From (gradient * values).T @ left: the gradient for the centres."""
        q = self.Z.shape[1]
        return moments[:, 1 : q + 1] + 2 * self.centres[:, 1 : q + 1] * moments[:, q + 1 :]


def _powers(points: Array) -> Array:
    return np.asfortranarray(np.column_stack([np.ones(len(points)), points, points**2]))


class RBFPsi:
    """Closed forms for the RBF kernel. Psi2 is held as its upper triangle."""

    def __init__(self, kernel: RBF, Z_inducing: Array) -> None:
        self._kernel, self._Z_inducing = kernel, Z_inducing
        self._weight = kernel.sensitivity()
        self._i, self._j = np.triu_indices(len(Z_inducing))
        self._points = _powers(Z_inducing)
        self._midpoints = _powers((Z_inducing[self._i] + Z_inducing[self._j]) / 2)
        scaled = Z_inducing / kernel.length_scale
        gaps = squared_distances(scaled, scaled)[self._i, self._j]
        self._overlap = kernel.variance**2 * np.exp(np.maximum(-gaps / 4, MIN_EXPONENT))

    def _bumps(self, Z: Array, Z_var: Array | None) -> tuple[_Bumps, _Bumps]:
        assert Z_var is not None
        return (
            _Bumps(self._weight, Z, Z_var, self._points),
            _Bumps(2 * self._weight, Z, Z_var, self._midpoints),
        )

    def _blocks(self, n: int, patterns: Array | None = None) -> list[slice]:
        # Each block rereads arrays as long as the pairs, which enough rows must pay for.
        fewest = 128 if patterns is not None else 4 * self._points.shape[1]
        return blocks(n, max(_CACHE_VALUES // len(self._i), fewest))

    def unpack(self, packed: Array) -> Array:
        """Psi2 as matrices, shape (g, m, m), from summed results of ``forward``."""
        m = len(self._Z_inducing)
        psi2 = np.empty((len(packed), m, m))
        psi2[:, self._i, self._j] = psi2[:, self._j, self._i] = packed * self._overlap
        return psi2

    def pack(self, d_psi2: Array) -> Array:
        """Symmetric weights on Psi2, shape (..., m, m), as weights on its packed form."""
        return d_psi2[..., self._i, self._j] * (self._overlap * np.where(self._i == self._j, 1, 2))

    def forward(
        self, Z: Array, Z_var: Array | None, patterns: Array | None
    ) -> tuple[Array, Array, Array]:
        """psi0, Psi1 and packed Psi2."""
        single, double = self._bumps(Z, Z_var)
        weights = np.ones((len(Z), 1)) if patterns is None else patterns
        packed = np.zeros((weights.shape[1], len(self._i)))
        for rows in self._blocks(len(Z), patterns):
            packed += weights[rows].T @ double.values(rows)
        variance = self._kernel.variance
        return variance * weights.sum(axis=0), variance * single.values(), packed

    def backward(
        self,
        Z: Array,
        Z_var: Array | None,
        patterns: Array | None,
        d_psi0: Array,
        d_psi1: Array,
        d_packed: Array,
    ) -> PsiGradient:
        """Pass gradients for the results of ``forward`` back to its inputs."""
        single, double = self._bumps(Z, Z_var)
        T = self._kernel.variance * d_psi1 * single.values()
        d_Z, d_Z_var, d_log_weight = single.row_gradients(T @ self._points)
        d_inducing = single.centre_gradient(T.T @ single.left)

        by_row = np.empty_like(double.left)
        by_pair = np.zeros(self._midpoints.shape[::-1])
        # With one pattern all rows share their weights, which then go on the small operand.
        right = self._midpoints * d_packed.T if patterns is None else self._midpoints
        for rows in self._blocks(len(Z), patterns):
            values = double.values(rows)
            if patterns is not None:
                values *= patterns[rows] @ d_packed
            by_row[rows] = values @ right
            by_pair += double.left[rows].T @ values
        if patterns is None:
            by_pair *= d_packed
        more_Z, more_Z_var, more_log_weight = double.row_gradients(by_row)
        for k, half in enumerate(double.centre_gradient(by_pair.T).T / 2):
            d_inducing[:, k] += np.bincount(self._i, half) + np.bincount(self._j, half)
        d_variance = T.sum() + self._kernel.variance * _spread_rows(d_psi0, patterns, len(Z)).sum()
        d_theta = np.append(d_variance, -2 * (d_log_weight + more_log_weight))
        return PsiGradient(d_theta, d_Z + more_Z, d_Z_var + more_Z_var, d_inducing)

    def shared_gradient(self, weighted_psi2: Array) -> tuple[Array, Array]:
        """Gradients for theta and Z_inducing through the factor that no row affects."""
        U = self._Z_inducing
        d_inducing = (weighted_psi2 @ U - weighted_psi2.sum(axis=1)[:, None] * U) * self._weight
        return np.append(2 * weighted_psi2.sum(), -(d_inducing * U).sum(axis=0)), d_inducing

    def by_row(
        self, Z: Array, Z_var: Array, on_psi1: Array, on_packed: Array
    ) -> tuple[Array, Array, Array]:
        """Each row's weighted sum of its Psi1 and Psi2, with gradients for Z and Z_var.

        ``on_packed`` is one vector for all rows, or one for each.
        """
        single, double = self._bumps(Z, Z_var)
        first = (self._kernel.variance * on_psi1 * single.values()) @ self._points
        second = np.empty_like(first)
        shared = on_packed.ndim == 1
        right = self._midpoints * on_packed[:, None] if shared else self._midpoints
        for rows in self._blocks(len(Z)):
            values = double.values(rows)
            if not shared:
                values *= on_packed[rows]
            second[rows] = values @ right
        d_Z, d_Z_var, _ = single.row_gradients(first)
        more_Z, more_Z_var, _ = double.row_gradients(second)
        return first[:, 0] + second[:, 0], d_Z + more_Z, d_Z_var + more_Z_var


def sigma_offsets(q: int) -> Array:
    """2q equally weighted points with a standard normal's moments up to the third."""
    return np.sqrt(q) * np.vstack([np.eye(q), -np.eye(q)])


def sigma_points(Z: Array, Z_var: Array | None) -> Array:
    """Points that stand for each row's Gaussian, shape (n, s, q)."""
    if Z_var is None:
        return Z[:, None, :]
    return Z[:, None, :] + np.sqrt(Z_var)[:, None, :] * sigma_offsets(Z.shape[1])


def sigma_backward(d_points: Array, Z_var: Array | None) -> tuple[Array, Array]:
    """Gradients for Z and Z_var from those for the sigma points."""
    d_Z = d_points.sum(axis=1)
    if Z_var is None:
        return d_Z, np.zeros_like(d_Z)
    return d_Z, (d_points * sigma_offsets(d_Z.shape[1])).sum(axis=1) / (2 * np.sqrt(Z_var))


class SigmaPointPsi:
    """The same statistics for any kernel. Exact for point latents and for linear kernels."""

    def __init__(self, kernel: Kernel, Z_inducing: Array) -> None:
        self._kernel, self._Z_inducing = kernel, Z_inducing

    def unpack(self, packed: Array) -> Array:
        return packed

    def pack(self, d_psi2: Array) -> Array:
        return d_psi2

    def _evaluate(self, Z: Array, Z_var: Array | None) -> tuple[Array, Array, Array]:
        points = sigma_points(Z, Z_var).reshape(-1, Z.shape[1])
        K = self._kernel(points, self._Z_inducing)
        return points, K, K.reshape(len(Z), -1, K.shape[1])

    def forward(
        self, Z: Array, Z_var: Array | None, patterns: Array | None
    ) -> tuple[Array, Array, Array]:
        points, K, by_row = self._evaluate(Z, Z_var)
        n, s, m = by_row.shape
        if patterns is None:
            psi2 = (K.T @ K)[None]
        else:
            psi2 = np.zeros((patterns.shape[1], m, m))
            for rows in blocks(n, 128):
                outer = by_row[rows].transpose(0, 2, 1) @ by_row[rows]
                psi2 += np.tensordot(patterns[rows], outer, axes=(0, 0))
        psi0 = _sum_rows(self._kernel.diag(points).reshape(n, s).mean(axis=1), patterns)
        return psi0, by_row.mean(axis=1), psi2 / s

    def backward(
        self,
        Z: Array,
        Z_var: Array | None,
        patterns: Array | None,
        d_psi0: Array,
        d_psi1: Array,
        d_packed: Array,
    ) -> PsiGradient:
        points, K, by_row = self._evaluate(Z, Z_var)
        n, s, _ = by_row.shape
        if patterns is None:
            d_K = (K @ d_packed[0]).reshape(by_row.shape)
        else:
            d_K = np.empty_like(by_row)
            for rows in blocks(n, 128):
                d_K[rows] = by_row[rows] @ np.tensordot(patterns[rows], d_packed, axes=1)
        d_K = ((2 * d_K + d_psi1[:, None, :]) / s).reshape(K.shape)
        d_theta, d_points, d_inducing = self._kernel.backward(d_K, K, points, self._Z_inducing)
        d_diag = np.repeat(_spread_rows(d_psi0, patterns, n) / s, s)
        more_theta, more_points = self._kernel.diag_backward(d_diag, points)
        d_Z, d_Z_var = sigma_backward((d_points + more_points).reshape(n, s, -1), Z_var)
        return PsiGradient(d_theta + more_theta, d_Z, d_Z_var, d_inducing)

    def shared_gradient(self, weighted_psi2: Array) -> tuple[Array, Array]:
        return np.zeros_like(self._kernel.theta), np.zeros_like(self._Z_inducing)
