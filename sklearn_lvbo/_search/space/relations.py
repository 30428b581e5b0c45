"""Keeping the sums that all examples share, such as a recipe's 100%."""

import numpy as np

from ..._core import Array
from ..._core.numerics.linalg import row_dots
from .rule import Rule

_MOST_PROJECTIONS = 200  # between the ranges and the sums; each cuts the error by a share
_SETTLED = 1e-12  # of the features' ranges
_KEPT = 1e-6  # of the range that a sum would have if its features were free
_TIE_BREAK = 1e-9  # too little to outweigh any gain in a sum


class SharedSums:
    """A sample keeps them if ``x @ weights.T == totals``. ``widths`` are the features' ranges."""

    def __init__(self, weights: Array, totals: Array, widths: Array) -> None:
        sizes = np.linalg.norm(weights * widths, axis=1)
        self._weights = weights / sizes[:, None]
        self._totals = totals / sizes
        self._widths = widths

    def _shortfalls(self, X: Array) -> Array:
        return self._totals - X @ self._weights.T

    def are_kept(self, X: Array) -> Array:
        """By row."""
        return np.abs(self._shortfalls(X)).max(axis=1) < _KEPT

    def restore(self, X: Array, low: Array, high: Array, movable: Array) -> Array:
        """Samples near these that keep the sums, as far as the movable features' ranges allow."""
        widths = self._widths * movable
        # Takes the shortfalls to the least change, in ranges, that removes them.
        correction = np.linalg.pinv(self._weights * widths, rcond=_KEPT).T * widths
        if np.abs(self._weights * widths).max() < _KEPT:  # no movable feature is in a sum
            return X
        for _ in range(_MOST_PROJECTIONS):
            change = self._shortfalls(X) @ correction
            X = np.clip(X + change, low, high)
            if not (np.abs(change) > _SETTLED * self._widths).any():
                break
        return X

    def restore_by_steps(self, X: Array, unrounded: Array, stepped: dict[int, Rule]) -> Array:
        """The same after rounding. Of equal moves, the one that undoes most rounding is made."""
        X = X.copy()
        in_a_sum = np.abs(self._weights * self._widths).max(axis=0) > _KEPT
        places = np.array([place for place in stepped if in_a_sum[place]], dtype=np.intp)
        for _ in places:
            rows = np.flatnonzero(~self.are_kept(X))
            if not len(rows):
                break
            shortfalls = self._shortfalls(X[rows])
            moves = [self._move(X[rows, k], shortfalls, k, stepped[k]) for k in places]
            values, errors = np.transpose(moves, (1, 2, 0))
            departures = np.abs(values - unrounded[rows][:, places]) / self._widths[places]
            best = (errors + _TIE_BREAK * departures).argmin(axis=1)
            X[rows, places[best]] = values[np.arange(len(rows)), best]
        return X

    def _move(self, values: Array, shortfalls: Array, place: int, rule: Rule) -> Array:
        """A feature's best values if it alone moves, and the errors that they leave."""
        weights = self._weights[:, place]
        wanted = shortfalls @ weights / (weights @ weights)
        moved = rule.snap(values + wanted)
        left = shortfalls - np.outer(moved - values, weights)
        return np.array([moved, np.sqrt(row_dots(left, left))])
