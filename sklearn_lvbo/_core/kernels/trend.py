"""A kernel with a trend: a slope and a bowl."""

from typing import Any

import numpy as np

from .. import Array
from ..numerics.linalg import row_dots
from .correlations import Backward, Correlation, InputBackward


class WithTrend(Correlation):
    """A kernel plus w (a.b + |a|^2 |b|^2). The last entry of theta is half the log of w.

    A stationary kernel forgets a slope within a length scale. A trend carries it across the space.
    """

    def __init__(self, base: Correlation) -> None:
        super().__init__(base.profile, base.n_parameters + 1)
        self.base = base

    @staticmethod
    def _trend(A: Array, B: Array) -> Array:
        return np.column_stack([A, row_dots(A, A)]) @ np.column_stack([B, row_dots(B, B)]).T

    def pair(self, A: Array, B: Array) -> tuple[Any, Array]:
        return self.base.pair(A, B), self._trend(A, B)

    def correlate(self, theta: Array, pairs: tuple[Any, Array]) -> tuple[Array, Backward]:
        K, base_backward = self.base.correlate(theta[:-1], pairs[0])
        trend = np.exp(2 * theta[-1]) * pairs[1]
        return K + trend, lambda d_K: np.append(base_backward(d_K), 2 * np.vdot(d_K, trend))

    def __call__(self, theta: Array, A: Array, B: Array) -> Array:
        return self.base(theta[:-1], A, B) + np.exp(2 * theta[-1]) * self._trend(A, B)

    def diagonal(self, theta: Array, A: Array) -> Array:
        squares = row_dots(A, A)
        return 1 + np.exp(2 * theta[-1]) * (squares + squares**2)

    def diagonal_backward(self, theta: Array, A: Array, d_diagonal: Array) -> Array:
        d_weight = 2 * d_diagonal @ (self.diagonal(theta, A) - 1)
        return np.append(np.zeros(len(theta) - 1), d_weight)

    def with_input_backward(self, theta: Array, A: Array, B: Array) -> tuple[Array, InputBackward]:
        K, base_backward = self.base.with_input_backward(theta[:-1], A, B)
        weight = np.exp(2 * theta[-1])

        def backward(d_K: Array, d_diagonal: Array) -> Array:
            d_squares = d_K @ row_dots(B, B) + d_diagonal * (1 + 2 * row_dots(A, A))
            return base_backward(d_K, d_diagonal) + weight * (d_K @ B + 2 * d_squares[:, None] * A)

        return K + weight * self._trend(A, B), backward
