"""A decoder whose latents were multiplied by a number for each component."""

from typing import Any

import numpy as np

from .._core import Array


class StretchedDecoder:
    """Takes the stretched latents, and answers as the decoder would for the plain ones."""

    def __init__(self, decoder: Any, stretch: Array) -> None:
        self._decoder = decoder
        self._stretch = stretch
        self.noise = decoder.noise

    def mean(self, Z: Array) -> Array:
        """Decoded rows."""
        return self._decoder.mean(Z / self._stretch)

    def features(self, Z: Array) -> Array:
        """Short vectors that lie as far apart as the decoded rows do."""
        return self._decoder.features(Z / self._stretch)

    def variance(self, Z: Array) -> Array:
        """The predictive variance of each column."""
        return self._decoder.variance(Z / self._stretch)

    def metric(self, Z: Array) -> Array:
        """The metric for steps in the stretched latents."""
        G = self._decoder.metric(Z / self._stretch)
        return G / np.outer(self._stretch, self._stretch)
