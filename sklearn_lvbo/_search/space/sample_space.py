"""The space of all samples, in which refinement moves."""

from functools import cached_property

import numpy as np

from ..._core import Array
from .examples import Examples
from .latent import LatentSpace

_MOST_PROJECTIONS = 200  # between the ranges and the sums; each cuts the error by a share
_SETTLED = 1e-12  # of the features' ranges
_INSIDE_REACH = 1 - 1e-6  # so that rounding does not carry a sample across the limit


class SampleSpace:
    """Converts between the user's samples ``X`` and standardised ones ``S``, and keeps the rules.

    The rules are ``clip``, ``reach``, constant columns, and the sums that all examples share.
    """

    def __init__(self, space: LatentSpace, examples: Examples, reach: float | None) -> None:
        self._space = space
        self.examples = examples
        self.reach = reach
        self._low = space.summary["low"]
        self._high = space.summary["high"]

    def standardise(self, X: Array) -> Array:
        """From the user's units."""
        return self.examples.standardise(self._space.scaler.forward(X))

    def of_latents(self, Z: Array) -> Array:
        """Decoded samples, standardised."""
        return self.examples.standardise(self._space.scaled_samples(Z))

    def novelty(self, X: Array) -> Array:
        """Each sample's distance from its nearest example, in typical distances between those."""
        return self.examples.novelty(self.standardise(X))

    @cached_property
    def ranges(self) -> Array | None:
        """With ``clip``, the lowest and the highest standardised value of each feature."""
        if not self._space.clip:
            return None
        ends = np.vstack([self.standardise(np.array([self._low, self._high])), self.examples.rows])
        return np.array([ends.min(axis=0), ends.max(axis=0)])

    def confine(self, S: Array) -> Array:
        """Samples near these that keep ``clip`` and ``reach``, quickly and nearly exactly."""
        if self.ranges is not None:
            S = np.clip(S, *self.ranges)
        if self.reach is None:
            return S
        nearest = self.examples.nearest(S)
        limit = _INSIDE_REACH * self.reach * self.examples.spacing
        distances = np.linalg.norm(S - nearest, axis=1, keepdims=True)
        return nearest + (S - nearest) * (limit / np.maximum(distances, limit))

    @cached_property
    def _sum_correction(self) -> Array:
        """Takes the errors of the sums to the least change, in ranges, that removes them."""
        widths = self._high - self._low
        return np.linalg.pinv(self.examples.stored["sum_weights"] * widths).T * widths

    def samples(self, S: Array) -> Array:
        """In the user's units, with constant columns, shared sums and ``clip`` kept exactly."""
        stored = self.examples.stored
        X = self._space.scaler.backward(self.examples.unstandardise(S))
        X = np.where(self._low == self._high, self._low, X)
        for _ in range(_MOST_PROJECTIONS if len(stored["sum_totals"]) else 0):
            change = (stored["sum_totals"] - X @ stored["sum_weights"].T) @ self._sum_correction
            X = self._clipped(X + change)
            if not (np.abs(change) > _SETTLED * (self._high - self._low)).any():
                break
        return self._clipped(X)

    def _clipped(self, X: Array) -> Array:
        return np.clip(X, self._low, self._high) if self._space.clip else X
