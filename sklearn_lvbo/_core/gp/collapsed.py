"""The collapsed variational bound of a sparse GP (Titsias and Lawrence 2010)."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from .. import Array
from ..data.missing import Data
from ..numerics.linalg import (
    LOG_2PI,
    add_diagonal,
    add_jitter,
    inverse_and_logdet,
    inverse_factor,
    lower_times,
    sandwich,
    semidefinite_root,
)


class BoundGradients(NamedTuple):
    """The bound's gradients for what it was given."""

    d_K: Array
    d_psi0: Array
    d_projection: Array
    d_psi2: Array
    d_log_noise: float


class CollapsedBound:
    """The bound on log p(X | Z), from the inducing points' K and projection = Psi1' X.

    The optimal predictor has the mean ``k @ weights``, and the variance
    ``k(z, z) - k @ precision @ k`` with one precision for each group of columns.
    """

    def __init__(
        self, K: Array, psi0: Array, projection: Array, psi2: Array, noise: float, data: Data
    ) -> None:
        self._beta = beta = 1 / noise
        self._columns = data.columns
        self._counts = np.array([len(columns) + data.n_dropped for columns in data.columns])
        self._whiten = inverse_factor(add_jitter(K))
        whitened = lower_times(self._whiten, projection)

        value = -0.5 * (data.n_values * (LOG_2PI + np.log(noise)) + beta * data.sum_of_squares)
        d_log_beta = 0.5 * (data.n_values - beta * data.sum_of_squares)
        self._A = np.empty((len(psi2), *K.shape))
        self._shrinkages = np.empty_like(self._A)
        V = np.empty_like(whitened)
        for g, (columns, d) in enumerate(zip(data.columns, self._counts, strict=True)):
            A = self._whitened(psi2[g])
            self._A[g] = A = (A + A.T) * (beta / 2)
            B_inverse, logdet = inverse_and_logdet(add_diagonal(A.copy(), 1))
            c = whitened[:, columns]
            V[:, columns] = v = beta * (B_inverse @ c)
            self._shrinkages[g] = shrinkage = add_diagonal(-B_inverse, 1)
            fit = beta * np.vdot(c, v)
            slack = d * (beta * psi0[g] - np.trace(A))
            value += 0.5 * (fit - d * logdet - slack)
            d_log_beta += 0.5 * (fit + np.vdot(v, v) - d * np.trace(shrinkage) - slack)

        self.value = float(value)
        self.weights = lower_times(self._whiten, V, transpose=True)
        self._d_log_noise = -float(d_log_beta)

    def _whitened(self, psi2: Array) -> Array:
        return sandwich(self._whiten, psi2)

    def _unwhiten(self, M: Array) -> Array:
        return sandwich(self._whiten, M, transpose=True)

    @cached_property
    def precisions(self) -> Array:
        """One for each group of columns."""
        return np.array([self._unwhiten(shrinkage) for shrinkage in self._shrinkages])

    @cached_property
    def whitener(self) -> Array:
        """A root of the columns' mean precision."""
        shrinkage = np.tensordot(self._counts / self._counts.sum(), self._shrinkages, axes=1)
        return lower_times(self._whiten, semidefinite_root(shrinkage), transpose=True)

    def gradients(self) -> BoundGradients:
        """For the arguments that it was made from."""
        d_psi2 = self.precisions * self._counts[:, None, None]
        for g, columns in enumerate(self._columns):
            weights = self.weights[:, columns]
            d_psi2[g] -= weights @ weights.T
        d_K = d_psi2.sum(axis=0) - self._unwhiten(np.tensordot(self._counts, self._A, axes=1))
        d_psi2 *= 0.5 * self._beta
        return BoundGradients(
            d_K=add_jitter((d_K + d_K.T) / 4),
            d_psi0=-0.5 * self._beta * self._counts,
            d_projection=self._beta * self.weights,
            d_psi2=d_psi2,
            d_log_noise=self._d_log_noise,
        )


def kl_from_prior(Z: Array, Z_var: Array) -> Array:
    """Each row's divergence from the standard normal (Siddique 2018, eq. 25)."""
    return 0.5 * (Z**2 + Z_var - np.log(Z_var) - 1).sum(axis=-1)


class RootedBound(CollapsedBound):
    """Takes each Psi2 as a matrix R with R R' = Psi2.

    Whitening R keeps the product positive definite, where whitening Psi2 magnifies its rounding.
    """

    def _whitened(self, psi2: Array) -> Array:
        root = lower_times(self._whiten, psi2)
        return root @ root.T
