"""A kernel with main effects: what one input does, whatever the others are."""

import numpy as np

from .. import Array
from .correlations import Backward, ByBand, Correlation, sum_over_pairs


class WithMainEffects(Correlation):
    """A kernel plus w times the mean of the same kernel on each band alone.

    They share their length scales. The last entry of theta is half the log of w.
    """

    def __init__(self, base: ByBand) -> None:
        super().__init__(base.profile, base.n_parameters + 1)
        self.base = base

    def pair(self, A: Array, B: Array) -> Array:
        return self.base.pair(A, B)

    def correlate(self, theta: Array, pairs: Array) -> tuple[Array, Backward]:
        K, base_backward = self.base.correlate(theta[:-1], pairs)
        count = len(pairs)
        # One band holds a share of the whole distance, so alone it is stretched to match.
        squared = count * np.exp(-2 * theta[:-1])[:, None, None] * pairs
        alone, slopes = self.profile(squared)
        weight = np.exp(2 * theta[-1]) / count
        effects = weight * alone.sum(axis=0)

        def backward(d_K: Array) -> Array:
            d_lengths = base_backward(d_K) - 2 * weight * sum_over_pairs(d_K, slopes * squared)
            return np.append(d_lengths, 2 * np.vdot(d_K, effects))

        return K + effects, backward

    def diagonal(self, theta: Array, A: Array) -> Array:
        return np.full(len(A), 1 + np.exp(2 * theta[-1]))

    def diagonal_backward(self, theta: Array, A: Array, d_diagonal: Array) -> Array:
        return np.append(np.zeros(len(theta) - 1), 2 * np.exp(2 * theta[-1]) * d_diagonal.sum())
