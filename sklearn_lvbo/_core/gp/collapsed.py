"""The collapsed variational bound of a sparse GP (Titsias and Lawrence 2010)."""

from typing import NamedTuple

import numpy as np

from .. import Array
from ..data.missing import Data, take
from ..kernels.latent import RBF, Kernel
from ..numerics.linalg import LOG_2PI, add_diagonal, add_jitter, inverse_and_logdet, inverse_factor
from ..numerics.parallel import SERIAL, Workers
from .psi import RBFPsi, SigmaPointPsi

_BLOCK_ROWS = 640


class Collapsed(NamedTuple):
    """The bound, its gradients for the statistics, and the optimal predictor.

    The predictive mean is ``k @ weights`` and the variance ``k(z, z) - k @ precision @ k``,
    with one precision for each group of columns.
    """

    value: float
    d_K: Array
    d_psi0: Array
    d_projection: Array
    d_psi2: Array
    d_log_noise: float
    weights: Array
    precisions: Array


def collapsed_bound(
    K: Array, psi0: Array, projection: Array, psi2: Array, noise: float, data: Data
) -> Collapsed:
    """The bound on log p(X | Z), from the inducing points' K and projection = Psi1' X."""
    beta = 1 / noise
    whiten = inverse_factor(add_jitter(K))
    whitened = whiten @ projection
    value = -0.5 * (data.n_values * (LOG_2PI + np.log(noise)) + beta * data.sum_of_squares)
    d_log_beta = 0.5 * (data.n_values - beta * data.sum_of_squares)
    d_K, V = np.zeros_like(K), np.empty_like(whitened)
    d_psi2, precisions = np.empty_like(psi2), np.empty_like(psi2)

    for g, columns in enumerate(data.columns):
        d, c = len(columns), whitened[:, columns]
        A = beta * (whiten @ psi2[g] @ whiten.T)
        A = (A + A.T) / 2
        B_inverse, logdet = inverse_and_logdet(add_diagonal(A.copy(), 1))
        V[:, columns] = v = beta * (B_inverse @ c)
        shrinkage = add_diagonal(-B_inverse, 1)
        fit, slack, outer = beta * np.vdot(c, v), d * (beta * psi0[g] - np.trace(A)), v @ v.T
        value += 0.5 * (fit - d * logdet - slack)
        d_log_beta += 0.5 * (fit + np.trace(outer) - d * np.trace(shrinkage) - slack)
        d_K += d * (shrinkage - A) - outer
        precisions[g] = whiten.T @ shrinkage @ whiten
        unwhitened = whiten.T @ v
        d_psi2[g] = 0.5 * beta * (d * precisions[g] - unwhitened @ unwhitened.T)

    weights = whiten.T @ V
    return Collapsed(
        value=float(value),
        d_K=add_jitter(0.5 * whiten.T @ d_K @ whiten),
        d_psi0=-0.5 * beta * np.array([len(columns) for columns in data.columns]),
        d_projection=beta * weights,
        d_psi2=d_psi2,
        d_log_noise=-float(d_log_beta),
        weights=weights,
        precisions=precisions,
    )


class SparseGP:
    """The bound at given parameters. Working memory is set by a block, not by the rows."""

    def __init__(
        self,
        data: Data,
        kernel: Kernel,
        noise: float,
        Z: Array,
        Z_var: Array | None,
        Z_inducing: Array,
        workers: Workers = SERIAL,
    ) -> None:
        self._data, self._kernel, self._workers = data, kernel, workers
        self._Z, self._Z_var, self._Z_inducing = Z, Z_var, Z_inducing
        self._psi: RBFPsi | SigmaPointPsi
        if isinstance(kernel, RBF) and Z_var is not None:
            self._psi = RBFPsi(kernel, Z_inducing)
        else:
            self._psi = SigmaPointPsi(kernel, Z_inducing)

        def statistics(rows: slice) -> list[Array]:
            psi0, psi1, packed = self._psi.forward(*self._inputs(rows))
            return [psi0, psi1.T @ data.block(rows), packed]

        totals: list[Array] = []
        for parts in workers.map(statistics, len(Z), _BLOCK_ROWS):
            totals = [a + b for a, b in zip(totals, parts, strict=True)] if totals else parts
        psi0, projection, packed = totals
        self._K, self._psi2 = kernel(Z_inducing), self._psi.unpack(packed)
        self.bound = collapsed_bound(self._K, psi0, projection, self._psi2, noise, data)

    def _inputs(self, rows: slice) -> tuple[Array, Array | None, Array | None]:
        patterns = take(self._data.patterns, rows)
        weights = None if patterns is None else patterns.astype(np.float64)
        return self._Z[rows], take(self._Z_var, rows), weights

    def gradients(self) -> dict[str, Array]:
        """Gradients of the bound for theta, log_noise, Z, Z_var and Z_inducing."""
        bound, psi = self.bound, self._psi
        d_packed = psi.pack(bound.d_psi2)
        d_Z, d_Z_var = np.empty_like(self._Z), np.empty_like(self._Z)

        def backward(rows: slice) -> tuple[Array, Array]:
            d_psi1 = self._data.block(rows) @ bound.d_projection.T
            part = psi.backward(*self._inputs(rows), bound.d_psi0, d_psi1, d_packed)
            d_Z[rows], d_Z_var[rows] = part.Z, part.Z_var
            return part.theta, part.Z_inducing

        d_K = (bound.d_K + bound.d_K.T) / 2
        d_theta, d_inducing, _ = self._kernel.backward(d_K, self._K, self._Z_inducing)
        shared = psi.shared_gradient(np.einsum("gij,gij->ij", bound.d_psi2, self._psi2))
        for theta, inducing in [shared, *self._workers.map(backward, len(d_Z), _BLOCK_ROWS)]:
            d_theta, d_inducing = d_theta + theta, d_inducing + inducing
        return {
            "theta": d_theta,
            "log_noise": np.array(bound.d_log_noise),
            "Z": d_Z,
            "Z_var": d_Z_var,
            "Z_inducing": d_inducing,
        }


def kl_from_prior(Z: Array, Z_var: Array) -> Array:
    """Each row's divergence from the standard normal (Siddique 2018, eq. 25)."""
    return 0.5 * (Z**2 + Z_var - np.log(Z_var) - 1).sum(axis=-1)
