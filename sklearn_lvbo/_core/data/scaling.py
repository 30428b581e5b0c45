"""Centring and scaling data block by block, and finding what would spoil a fit."""

from typing import NamedTuple

import numpy as np

from .. import Array
from ..numerics.linalg import row_dots, spread_indices
from ..numerics.parallel import blocks

_BLOCK_VALUES = 2**17


def row_blocks(X: Array) -> list[slice]:
    """Blocks of about a megabyte."""
    return blocks(len(X), _BLOCK_VALUES // X.shape[1])


class Scaling(NamedTuple):
    """Subtracts each column's offset and divides all by one scale. Constant columns are dropped.

    A scale for each column would blow up pixels that are nearly always black.
    """

    offset: Array
    scale: float
    varying: Array

    def apply(self, X: Array) -> tuple[Array, Array | None]:
        """Scaled rows with zero in the gaps, and the mask of observed values if there are gaps."""
        scaled = np.subtract(X, self.offset, dtype=np.float64, order="C")
        if not self.varying.all():
            scaled = np.compress(self.varying, scaled, axis=1)
        limit = 1e12 * self.scale  # keeps the square of a wild row finite
        np.clip(scaled, -limit, limit, out=scaled)
        scaled /= self.scale
        missing = np.isnan(scaled)
        if not missing.any():
            return scaled, None
        scaled[missing] = 0
        return scaled, ~missing

    def apply_all(self, X: Array, rows: Array, dtype: type) -> tuple[Array, Array | None]:
        """``apply`` on the chosen rows, making one whole copy and no more."""
        scaled: Array = np.empty((len(rows), int(self.varying.sum())), dtype=dtype)
        observed = None
        for block in blocks(len(rows), _BLOCK_VALUES // X.shape[1]):
            scaled[block], seen = self.apply(X[rows[block]])
            if seen is not None:
                observed = np.ones(scaled.shape, dtype=bool) if observed is None else observed
                observed[block] = seen
        return scaled, observed

    def widen(self, scaled: Array) -> Array:
        """Differences or deviations in the user's units, with zero in the constant columns."""
        if self.varying.all():
            return scaled * self.scale
        full = np.zeros((len(scaled), len(self.varying)))
        full[:, self.varying] = scaled * self.scale
        return full


class ColumnSummary(NamedTuple):
    """Statistics of the observed values in each column."""

    n_observed: Array
    low: Array
    high: Array
    mean: Array
    std: Array

    def scaling(self) -> Scaling:
        """The scaling to zero mean and unit average variance."""
        varying = self.std > 0
        largest = self.std.max()
        scale = largest * np.sqrt(np.mean((self.std[varying] / largest) ** 2))
        return Scaling(self.mean, float(scale), varying)


def summarize_columns(X: Array) -> ColumnSummary:
    """Summarise in units of each column's range, where no square overflows."""
    low = np.fmin.reduce(X, axis=0).astype(np.float64)
    high = np.fmax.reduce(X, axis=0).astype(np.float64)
    constant = ~(high - low > 8 * np.spacing(np.abs(high)))
    width = np.where(constant, 1, high - low)
    count, first, second = np.zeros((3, X.shape[1]))
    for rows in row_blocks(X):
        unit = np.subtract(X[rows], low, order="C") / width
        missing = np.isnan(unit)
        unit[missing] = 0
        count += len(unit) - missing.sum(axis=0)
        first += unit.sum(axis=0)
        second += np.einsum("ij,ij->j", unit, unit)
    first, second = first / np.maximum(count, 1), second / np.maximum(count, 1)
    std = np.where(constant, 0, width * np.sqrt(np.maximum(second - first**2, 0)))
    return ColumnSummary(count, low, high, np.where(constant, low, low + width * first), std)


class RowSummary(NamedTuple):
    """``distinct[copy_of[i]]`` is the row that stands for row i."""

    distinct: Array
    copy_of: Array
    outliers: Array


def summarize_rows(X: Array, scaling: Scaling) -> RowSummary:
    """Find rows that repeat another up to rounding, and rows far from all the rest."""
    centre = np.median(scaling.apply(X[spread_indices(len(X), 500)])[0], axis=0)
    direction = np.random.default_rng(0).normal(size=len(centre))
    key, radius = np.empty((2, len(X)))
    for rows in row_blocks(X):
        shifted = scaling.apply(X[rows])[0] - centre
        key[rows], radius[rows] = shifted @ direction, np.sqrt(row_dots(shifted, shifted))
    typical = np.quantile(radius, 0.75, method="lower")

    # Copies are neighbours along any direction, so sorting finds them without comparing pairs.
    tolerance = 1e-6 * typical
    order = np.argsort(key, kind="stable")
    repeats = np.zeros(len(X), dtype=bool)
    suspects = 1 + np.flatnonzero(np.diff(key[order]) <= 5 * tolerance)
    for block in blocks(len(suspects), _BLOCK_VALUES // X.shape[1]):
        A, B = X[order[suspects[block]]], X[order[suspects[block] - 1]]
        gap = scaling.apply(A)[0] - scaling.apply(B)[0]
        same_gaps = (np.isnan(A) == np.isnan(B)).all(axis=1)
        repeats[suspects[block]] = same_gaps & (row_dots(gap, gap) <= tolerance**2)
    original = np.empty(len(X), dtype=np.intp)
    original[order] = np.minimum.reduceat(order, np.flatnonzero(~repeats))[np.cumsum(~repeats) - 1]
    distinct, copy_of = np.unique(original, return_inverse=True)
    usual = np.quantile(radius[distinct], 0.75, method="lower")
    return RowSummary(distinct, copy_of, np.flatnonzero((radius > 10 * usual) & (usual > 0)))
