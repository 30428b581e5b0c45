"""The marginal likelihood of an exact GP whose outputs share one kernel."""

from typing import NamedTuple

import numpy as np

from .. import Array
from ..data.missing import hidden_rows
from ..numerics.linalg import LOG_2PI, add_diagonal, inverse_and_logdet


class Marginal(NamedTuple):
    """The log marginal likelihood, its gradients, and the predictor.

    The predictive mean is ``k @ weights`` and the variance, averaged over the columns,
    ``k(z, z) - k @ precision @ k``.
    """

    value: float
    d_K: Array
    d_log_noise: float
    weights: Array
    precision: Array


def marginal_likelihood(
    K: Array, noise: float, X: Array, observed: Array | None = None
) -> Marginal:
    """log p(X | K + noise I) (Siddique 2018, eq. 17) and its gradient (eq. 12)."""
    n, d = X.shape
    precision, logdet = inverse_and_logdet(add_diagonal(K.copy(), noise))
    weights = precision @ X
    logdet, n_values = d * logdet, n * d
    if observed is not None:
        # Dropping rows from a Gaussian is a Schur complement of its precision, which costs
        # the cube of the missing rows rather than of the observed ones.
        dropped, shift = np.zeros((n, n)), np.zeros_like(weights)
        for rows, columns in hidden_rows(observed):
            inverse, correction = inverse_and_logdet(precision[np.ix_(rows, rows)])
            dropped[np.ix_(rows, rows)] += len(columns) * inverse
            shift[np.ix_(rows, columns)] = inverse @ weights[np.ix_(rows, columns)]
            logdet += len(columns) * correction
        weights = (weights - precision @ shift) * observed
        precision = precision - precision @ dropped @ precision / d
        n_values = int(observed.sum())
    d_K = (weights / d) @ weights.T
    d_K -= precision
    d_K *= 0.5 * d
    value = -0.5 * (n_values * LOG_2PI + logdet + np.vdot(X, weights))
    return Marginal(float(value), d_K, noise * float(np.trace(d_K)), weights, precision)
