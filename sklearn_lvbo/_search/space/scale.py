"""The units in which samples are compared."""

from abc import ABC, abstractmethod

import numpy as np

from ..._core import Array

_KEY_DECIMALS = 9  # of a column's range; a trip through a text file changes less
_NEIGHBOURS = 5  # from which a blank is estimated


class Scale(ABC):
    """What is usual for each column, as examples show it or the user declares it."""

    low: Array
    high: Array
    owners: Array  # the column of each standardised feature; a category has several features
    variances: Array  # of the standardised features

    @abstractmethod
    def standardise(self, X: Array) -> Array:
        """Samples as ``S``: centred, with a total variance of one, and text as indicators."""

    @abstractmethod
    def filled(self, X: Array, known: Array) -> Array:
        """Samples with estimates for their blanks. ``known`` are the samples of the trials."""

    def covering(self, X: Array) -> "Scale":
        """The scale for a model of these samples."""
        return self

    def novelty(self, X: Array) -> Array:
        """Each sample's distance from its nearest example, or NaN if there are none."""
        return np.full(len(X), np.nan)

    @property
    def n_varying(self) -> int:
        """How many columns vary."""
        return len(np.unique(self.owners[self.variances > 0]))

    @property
    def _widths(self) -> Array:
        return np.where(self.high > self.low, self.high - self.low, np.abs(self.low) + 1)

    def to_unit(self, X: Array) -> Array:
        """Each column from 0 at its usual low end to 1 at the high one."""
        return (X - self.low) / self._widths

    def from_unit(self, U: Array) -> Array:
        """The reverse."""
        return self.low + U * self._widths

    def keys(self, X: Array) -> list[bytes]:
        """Samples that are equal up to rounding have equal keys."""
        rounded = np.round(self.to_unit(X), _KEY_DECIMALS) + 0.0  # drops the sign of -0.0
        return [row.tobytes() for row in np.where(np.isnan(rounded), np.inf, rounded)]


def fill_blanks(X: Array, donors: Array, is_discrete: Array) -> Array:
    """Take each blank from the complete rows that are most alike in the other columns."""
    X = X.copy()
    spreads = donors.std(axis=0)
    for sample, blanks in zip(X, np.isnan(X), strict=True):
        if blanks.any():
            offsets = (donors - sample) / np.where(spreads > 0, spreads, np.inf)
            squares = np.where(is_discrete, sample != donors, offsets**2)[:, ~blanks]
            nearest = donors[np.argsort(squares.sum(axis=1), kind="stable")[:_NEIGHBOURS]]
            sample[blanks] = np.where(is_discrete, nearest[0], nearest.mean(axis=0))[blanks]
    return X
