"""The surrogates' kernels on plain vectors. theta holds log length scales."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .. import Array
from ..numerics.linalg import row_dots, squared_distances
from ..numerics.parallel import blocks
from .profiles import Profile

# From the gradient for a kernel matrix: the gradient for theta.
Backward = Callable[[Array], Array]
# From the gradients for a kernel matrix and for A's prior variances: the gradient for A.
InputBackward = Callable[[Array, Array], Array]

_BLOCK_VALUES = 2**17  # a block's temporaries then stay in the processor's cache


def broadcast_columns(A: Array, B: Array) -> tuple[Array, Array]:
    """Views that broadcast to (columns, rows of A, rows of B)."""
    return np.ascontiguousarray(A.T)[:, :, None], np.ascontiguousarray(B.T)[:, None, :]


def sum_over_pairs(d_pairs: Array, by_column: Array) -> Array:
    """For each column's matrix of pairs, its sum weighted by ``d_pairs``."""
    return by_column.reshape(len(by_column), -1) @ d_pairs.ravel()


class Correlation(ABC):
    """A kernel without a signal variance, in two stages.

    ``pair`` does the work that theta does not affect, so a fit does it once.
    """

    def __init__(self, profile: Profile, n_parameters: int) -> None:
        self.profile = profile
        self.n_parameters = n_parameters

    @abstractmethod
    def pair(self, A: Array, B: Array) -> Any:
        """Statistics of every pair of rows."""

    @abstractmethod
    def correlate(self, theta: Array, pairs: Any) -> tuple[Array, Backward]:
        """The kernel matrix, and its backward pass."""

    def __call__(self, theta: Array, A: Array, B: Array) -> Array:
        """The kernel matrix alone, in bounded memory."""
        parts = blocks(len(A), _BLOCK_VALUES // B.size)
        return np.vstack([self.correlate(theta, self.pair(A[rows], B))[0] for rows in parts])

    def diagonal(self, theta: Array, A: Array) -> Array:
        """Each row's prior variance."""
        return np.ones(len(A))

    def diagonal_backward(self, theta: Array, A: Array, d_diagonal: Array) -> Array:
        """The gradient for theta, from that for ``diagonal``."""
        return np.zeros(len(theta))

    def with_input_backward(self, theta: Array, A: Array, B: Array) -> tuple[Array, InputBackward]:
        """The kernel matrix, and the way to A's gradient. Only kernels on samples need it."""
        raise NotImplementedError


class _SumOfSquares(Correlation):
    """The profile of a sum of squared distances, each over its own squared length scale."""

    @abstractmethod
    def column_scales(self, theta: Array, n_columns: int) -> Array:
        """One over the length scale of each column."""

    def correlate(self, theta: Array, pairs: Array) -> tuple[Array, Backward]:
        weights = np.exp(-2 * theta)
        squared = (weights @ pairs.reshape(len(pairs), -1)).reshape(pairs.shape[1:])
        K, slope = self.profile(squared)
        return K, lambda d_K: -2 * weights * sum_over_pairs(d_K * slope, pairs)

    def __call__(self, theta: Array, A: Array, B: Array) -> Array:
        # No gradient is wanted, so one product serves all columns.
        scales = self.column_scales(theta, A.shape[1])
        return self.profile(squared_distances(A * scales, B * scales))[0]

    def with_input_backward(self, theta: Array, A: Array, B: Array) -> tuple[Array, InputBackward]:
        weights = self.column_scales(theta, A.shape[1]) ** 2
        weighted = A * weights
        squared = row_dots(weighted, A)[:, None] - 2 * weighted @ B.T + np.square(B) @ weights
        K, slope = self.profile(np.maximum(squared, 0))

        def backward(d_K: Array, d_diagonal: Array) -> Array:
            d_squared = d_K * slope
            return 2 * (d_squared.sum(axis=1)[:, None] * A - d_squared @ B) * weights

        return K, backward


class ByAxis(_SumOfSquares):
    """A length scale for each of q axes. Column k belongs to axis k modulo q."""

    def column_scales(self, theta: Array, n_columns: int) -> Array:
        return np.resize(np.exp(-theta), n_columns)

    def pair(self, A: Array, B: Array) -> Array:
        squares = np.square(np.subtract(*broadcast_columns(A, B)))
        return squares.reshape(-1, self.n_parameters, len(A), len(B)).sum(axis=0)


class ByBand(_SumOfSquares):
    """A length scale for each band of neighbouring columns."""

    def __init__(self, profile: Profile, bands: Sequence[slice]) -> None:
        super().__init__(profile, len(bands))
        self.bands = bands

    def column_scales(self, theta: Array, n_columns: int) -> Array:
        scales = np.empty(n_columns)
        for band, scale in zip(self.bands, np.exp(-theta), strict=True):
            scales[band] = scale
        return scales

    def pair(self, A: Array, B: Array) -> Array:
        return np.array([squared_distances(A[:, band], B[:, band]) for band in self.bands])
