"""Cholesky factors, the one jitter policy, and small array helpers."""

import numpy as np
from scipy.linalg import blas, lapack

from .. import Array

LOG_2PI = float(np.log(2 * np.pi))

# Added to a noise-free kernel matrix, as a share of its mean diagonal. Whitening Psi2
# divides its rounding error by the jitter, so a smaller one makes the bound ragged.
JITTER = 1e-6

_NO_EXTENT = 1e-5  # of the longest principal axis; less is the rounding of single precision


def add_diagonal(K: Array, value: float | Array) -> Array:
    """Add to the diagonal of a matrix, or of a stack of them, in place."""
    np.einsum("...ii->...i", K)[...] += value
    return K


def add_jitter(K: Array) -> Array:
    """A copy of K with jitter. The map is self-adjoint, so it also serves gradients."""
    return add_diagonal(K.copy(), JITTER * np.trace(K) / len(K))


def cholesky(K: Array) -> Array:
    """The lower factor of K. Raises LinAlgError rather than change the model."""
    L, info = lapack.dpotrf(K.T, lower=True, clean=True)
    if info or not np.isfinite(L[-1, -1]):
        raise np.linalg.LinAlgError("The kernel matrix is not positive definite.")
    return L


def solve(K: Array, B: Array) -> Array:
    """The inverse of a positive definite K, times B."""
    return np.ascontiguousarray(lapack.dpotrs(cholesky(K), B, lower=True)[0])


def inverse_factor(K: Array) -> Array:
    """The inverse of K's lower Cholesky factor."""
    return lapack.dtrtri(cholesky(K), lower=True, overwrite_c=True)[0]


def inverse_and_logdet(K: Array) -> tuple[Array, float]:
    """The inverse and log-determinant of a positive definite matrix."""
    L = cholesky(K)
    logdet = 2 * float(np.log(L.diagonal()).sum())
    lower = lapack.dpotri(L, lower=True, overwrite_c=True)[0]
    inverse = np.add(lower, lower.T, order="C")
    inverse.flat[:: len(K) + 1] *= 0.5
    return inverse, logdet


def semidefinite_root(P: Array) -> Array:
    """A matrix R with R R' = P, with as many columns as the rank of P."""
    factor, pivots, rank, _ = lapack.dpstrf(P, lower=True)
    return np.tril(factor)[np.argsort(pivots), :rank]


def lower_times(L: Array, M: Array, transpose: bool = False) -> Array:
    """L M, or L' M, for a lower triangular L, in half the time of a full product."""
    return blas.dtrmm(1.0, L, M.T, side=1, lower=True, trans_a=not transpose).T


def sandwich(L: Array, M: Array, transpose: bool = False) -> Array:
    """L M L', or L' M L, for a lower triangular L and a symmetric M."""
    half = blas.dtrmm(1.0, L, M.T, lower=True, trans_a=transpose)
    return blas.dtrmm(1.0, L, half, side=1, lower=True, trans_a=not transpose, overwrite_b=True).T


def row_dots(A: Array, B: Array) -> Array:
    """Dot products along the last axis."""
    return np.einsum("...i,...i->...", A, B)


def squared_distances(A: Array, B: Array) -> Array:
    """Squared Euclidean distances between rows, by one matrix product."""
    squared = A @ (-2 * B.T)
    squared += row_dots(A, A)[:, None]
    squared += row_dots(B, B)
    return np.maximum(squared, 0, out=squared)


def principal_axes(offsets: Array, most: int) -> tuple[Array, Array]:
    """Unit axes and the spreads along them, the widest first, from the smaller Gram matrix."""
    tall = len(offsets) > offsets.shape[1]
    variances, vectors = np.linalg.eigh(offsets.T @ offsets if tall else offsets @ offsets.T)
    wide_enough = np.flatnonzero(variances > _NO_EXTENT**2 * variances[-1])
    kept = wide_enough[::-1][:most]
    spreads = np.sqrt(variances[kept])
    axes = vectors.T[kept]
    return (axes if tall else axes @ offsets / spreads[:, None]), spreads


def spread_indices(n: int, most: int) -> Array:
    """At most ``most`` row numbers, evenly spread over ``n`` rows."""
    return np.linspace(0, n - 1, min(n, most)).round().astype(np.intp)
