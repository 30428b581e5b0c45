"""The training samples that refinement learns its directions from."""

from functools import cached_property
from typing import TypedDict

import numpy as np

from ..._core import Array
from ..._core.numerics.linalg import row_dots, spread_indices, squared_distances

# An optimizer keeps at most this many examples, and fewer of very wide ones.
_MOST_EXAMPLES = 5000
_MOST_VALUES = 4_000_000
_FEWEST_EXAMPLES = 256

_SPACING_ROWS = 500  # enough for the median distance between neighbours
_SAME_EXAMPLE = 1e-3  # of the examples' spread; single precision cannot tell less from zero
_WIDEST_FOR_ANY_SUM = 256  # columns; wider data is checked for its grand total alone
_EXACT = 1e-6  # of a column's spread: a sum that varies less is shared by all examples


class StoredExamples(TypedDict):
    """Part of a pickle, so it is a plain dict."""

    rows: Array  # standardised, in single precision
    centre: Array  # in the scaled space
    spread: float
    spacing: float  # the typical distance between neighbouring rows
    sum_weights: Array  # in the user's units, every example has X @ sum_weights.T == sum_totals
    sum_totals: Array


def rows_to_keep(n_rows: int, n_features: int) -> Array:
    """Which training rows become examples. They are drawn, since files are often periodic."""
    most = min(_MOST_EXAMPLES, max(_MOST_VALUES // n_features, _FEWEST_EXAMPLES))
    return np.sort(np.random.default_rng(0).choice(n_rows, min(n_rows, most), replace=False))


def _shared_sums(X: Array) -> Array:
    """The weights of the sums of varying columns that are equal in all rows."""
    varying = np.ptp(X, axis=0) > 0 if len(X) else np.zeros(X.shape[1], dtype=bool)
    width = int(varying.sum())
    if width < 2:
        return np.empty((0, X.shape[1]))
    centred = X[:, varying] - X[:, varying].mean(axis=0)
    std = centred.std(axis=0)
    if width <= _WIDEST_FOR_ANY_SUM and len(X) > 2 * width:
        _, singular_values, axes = np.linalg.svd(centred / std, full_matrices=False)
        weights = axes[singular_values < _EXACT * np.sqrt(len(X))] / std
    else:  # too few rows to tell a rule from an accident, except for the likeliest rule
        shared = centred.sum(axis=1).std() < _EXACT * np.linalg.norm(std)
        weights = np.ones((int(shared), width))
    full = np.zeros((len(weights), X.shape[1]))
    full[:, varying] = weights
    return full


def _spacing(rows: Array) -> float:
    """The median distance from a row to the nearest one that differs from it."""
    some = rows[spread_indices(len(rows), _SPACING_ROWS)]
    squares = squared_distances(some, rows)
    squares[squares < _SAME_EXAMPLE**2 * (1 + row_dots(some, some))[:, None]] = np.inf
    gaps = np.linalg.norm(some - rows[squares.argmin(axis=1)], axis=1)
    return float(np.median(gaps)) or 1.0


def store_examples(X: Array, scaled: Array) -> StoredExamples:
    """``X`` is in the user's units and may have gaps. ``scaled`` has the same rows, filled."""
    constant = np.ptp(scaled, axis=0) == 0
    centre = np.where(constant, scaled[0], scaled.mean(axis=0))
    spread = float(np.sqrt(scaled.var(axis=0).sum())) or 1.0
    complete = X[~np.isnan(X).any(axis=1)]
    weights = _shared_sums(complete)
    rows = ((scaled - centre) / spread).astype(np.float32)
    return StoredExamples(
        rows=rows,
        centre=centre,
        spread=spread,
        spacing=_spacing(rows),
        sum_weights=weights,
        sum_totals=(complete @ weights.T).sum(axis=0) / max(len(complete), 1),
    )


class Examples:
    """Standardised samples, ``S``: in the scaled space, centred, with a total variance of one."""

    def __init__(self, stored: StoredExamples) -> None:
        self.stored = stored
        self.rows = stored["rows"]
        self.spacing = stored["spacing"]

    @cached_property
    def _squares(self) -> Array:
        return row_dots(self.rows, self.rows)

    def standardise(self, scaled: Array) -> Array:
        """From the scaled space."""
        return (scaled - self.stored["centre"]) / self.stored["spread"]

    def unstandardise(self, S: Array) -> Array:
        """Back to the scaled space."""
        return S * self.stored["spread"] + self.stored["centre"]

    def _remoteness(self, S: Array) -> Array:
        """Squared distances to the examples, up to a constant for each row of S."""
        return self._squares - 2 * S.astype(np.float32) @ self.rows.T

    def neighbours(self, s: Array, count: int) -> Array:
        """The examples nearest to one sample, the nearest first."""
        nearest = np.argsort(self._remoteness(s), kind="stable")[:count]
        return self.rows[nearest].astype(np.float64)

    def nearest(self, S: Array) -> Array:
        """The nearest example to each sample."""
        return self.rows[self._remoteness(S).argmin(axis=1)].astype(np.float64)

    def novelty(self, S: Array) -> Array:
        """Each sample's distance from its nearest example, in units of ``spacing``."""
        return np.linalg.norm(S - self.nearest(S), axis=1) / self.spacing
