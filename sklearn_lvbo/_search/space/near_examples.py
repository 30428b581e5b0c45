"""The space of all samples, in which refinement moves."""

from functools import cached_property

import numpy as np

from ..._core import Array
from .examples import Examples
from .reducer import LatentSpace

_INSIDE_REACH = 1 - 1e-6  # so that rounding does not carry a sample across the limit


class SampleSpace:
    """Converts between the user's samples ``X`` and standardised ones ``S``, and keeps the rules.

    Those are each feature's own, ``reach``, constant columns, and the sums that all examples share.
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
        """The lowest and the highest standardised value of each feature, if the rules bound any."""
        rules = self._space.rules
        if not rules.is_active:
            return None
        low = np.where(np.isfinite(rules.low), rules.low, self._low)
        high = np.where(np.isfinite(rules.high), rules.high, self._high)
        ends = np.vstack([self.standardise(np.array([low, high])), self.examples.rows])
        return np.array([ends.min(axis=0), ends.max(axis=0)])

    def confine(self, S: Array) -> Array:
        """Samples near these that keep the ranges and ``reach``, quickly and nearly exactly."""
        if self.ranges is not None:
            S = np.clip(S, *self.ranges)
        if self.reach is None:
            return S
        nearest = self.examples.nearest(S)
        limit = _INSIDE_REACH * self.reach * self.examples.spacing
        distances = np.linalg.norm(S - nearest, axis=1, keepdims=True)
        return nearest + (S - nearest) * (limit / np.maximum(distances, limit))

    def samples(self, S: Array) -> Array:
        """In the user's units, with constant columns, shared sums and the rules kept exactly."""
        X = self._space.scaler.backward(self.examples.unstandardise(S))
        X = np.where(self._low == self._high, self._low, X)
        return self._space.rules.snap(X, keep_sums=True)
