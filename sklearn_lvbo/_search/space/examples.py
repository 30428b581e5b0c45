"""The training samples that an optimizer keeps. They set the scale, and guide refinement."""

from functools import cached_property
from typing import TypedDict

import numpy as np

from ..._core import Array
from ..._core.numerics.linalg import row_dots, spread_indices, squared_distances
from .column_map import StoredMap, without_markers
from .pipeline import Chain
from .relations import Relations
from .scale import Scale, fill_blanks

# An optimizer keeps at most this many examples, and fewer of very wide ones.
_MOST_EXAMPLES = 5000
_MOST_VALUES = 4_000_000
_FEWEST_EXAMPLES = 256

_SPACING_ROWS = 500  # enough for the median distance between neighbours
_SAME_EXAMPLE = 1e-3  # of the examples' spread; single precision cannot tell less from zero


class StoredExamples(TypedDict):
    """Part of a pickle, so it is a plain dict."""

    rows: Array  # standardised, in single precision
    centre: Array  # in the scaled space
    spread: float
    spacing: float  # the typical distance between neighbouring rows
    sum_weights: Array  # in the user's units, every example has X @ sum_weights.T == sum_totals
    sum_totals: Array


def rows_to_keep(n_rows: int, n_features: int) -> Array:
    """Which training rows become examples. They are drawn, since rows may repeat with a period."""
    most = min(_MOST_EXAMPLES, max(_MOST_VALUES // n_features, _FEWEST_EXAMPLES))
    return np.sort(np.random.default_rng(0).choice(n_rows, min(n_rows, most), replace=False))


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
    relations = Relations.shared_by(X)
    rows = ((scaled - centre) / spread).astype(np.float32)
    return StoredExamples(
        rows=rows,
        centre=centre,
        spread=spread,
        spacing=_spacing(rows),
        sum_weights=relations.weights,
        sum_totals=relations.totals,
    )


class Examples(Scale):
    """``rows`` are standardised. ``scaler`` takes samples to the scaled space."""

    def __init__(
        self,
        stored: StoredExamples,
        ranges: tuple[Array, Array],
        scaler: Chain,
        column_map: StoredMap | None = None,
    ) -> None:
        self._stored = stored
        self.rows = stored["rows"]
        self.spacing = stored["spacing"]
        self.low, self.high = ranges
        self.scaler = scaler
        self._column_map = column_map
        self.owners = np.arange(self.rows.shape[1])
        self._is_discrete = np.zeros(len(self.low), dtype=bool)
        if column_map is not None:
            self.owners = np.zeros_like(self.owners)
            for place, lookup in enumerate(column_map["lookups"]):
                self.owners[lookup["outputs"]] = place
                self._is_discrete[place] = lookup["is_discrete"]

    @classmethod
    def of_samples(cls, X: Array) -> "Examples":
        """Complete samples in their own units, with no reducer."""
        kept = X[rows_to_keep(*X.shape)]
        return cls(store_examples(kept, kept), (X.min(axis=0), X.max(axis=0)), Chain([]))

    @cached_property
    def variances(self) -> Array:  # type: ignore[override]
        return np.where(np.ptp(self.rows, axis=0) > 0, self.rows.var(axis=0, dtype=np.float64), 0)

    @property
    def relations(self) -> Relations:
        """Those that all examples share."""
        stored = self._stored
        return Relations(stored["sum_weights"], stored["sum_totals"], self.high - self.low)

    def standardise(self, X: Array) -> Array:
        return (self.scaler.forward(X) - self._stored["centre"]) / self._stored["spread"]

    def unstandardise(self, S: Array) -> Array:
        """Back to the user's units."""
        return self.scaler.backward(S * self._stored["spread"] + self._stored["centre"])

    def filled(self, X: Array, known: Array) -> Array:
        X = without_markers(X, self._column_map)
        if not np.isnan(X).any():
            return X
        return fill_blanks(X, self.unstandardise(self.rows), self._is_discrete)

    @cached_property
    def _squares(self) -> Array:
        return row_dots(self.rows, self.rows)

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

    def novelty(self, X: Array) -> Array:
        S = self.standardise(X)
        return np.linalg.norm(S - self.nearest(S), axis=1) / self.spacing
