"""A catalogue of real samples, each of which is tried at most once."""

from collections.abc import Sequence

import numpy as np

from ..._core import Array
from .constraints import Constraints
from .latent import Box
from .point import CATALOGUE, Point
from .reducer import LatentSpace

# A row is recognised after a trip through single precision. But that is too coarse for a column
# that varies little beside its size, so there only the rounding of 15 digits is allowed.
_SINGLE_PRECISION = 2e-7
_SHARE_OF_RANGE = 1e-3
_FIFTEEN_DIGITS = 1e-14


class Catalogue:
    """The rows ``X``, their latents ``Z``, and which of them the constraints and bounds allow."""

    def __init__(self, X: Array, space: LatentSpace, box: Box, constraints: Constraints) -> None:
        self.X = X
        self.Z = space.encode(X)
        self.allowed = constraints.allow(X) & space.rules.admit(X)
        if box.given:
            self.allowed &= box.holds(self.Z)
        if not self.allowed.any():
            raise ValueError(
                f"None of the {len(X)} candidates is feasible. Loosen the rules or the bounds."
            )
        ranges = np.ptp(X, axis=0)
        self._coarsest = np.where(ranges > 0, _SHARE_OF_RANGE * ranges, np.inf)
        # Equal rows are close along any direction, so one product finds the few to compare.
        self._direction = np.random.default_rng(0).uniform(1, 2, X.shape[1])
        self._positions = X @ self._direction
        self._copies: dict[int, Array] = {}

    def matches(self, sample: Array) -> Array:
        """The rows that equal a sample up to rounding, the closest first."""
        size = np.abs(sample)
        tolerance = np.minimum(_SINGLE_PRECISION * size, self._coarsest) + _FIFTEEN_DIGITS * size
        offsets = np.abs(self._positions - sample @ self._direction)
        rows = np.flatnonzero(offsets <= 2 * tolerance @ self._direction)
        errors = np.abs(self.X[rows] - sample)
        equal = (errors <= tolerance).all(axis=1)
        return rows[equal][np.argsort(errors[equal].sum(axis=1), kind="stable")]

    def find(self, sample: Array, hint: int | None = None) -> int | None:
        """A sample's row, or None. Of equal rows, ``hint`` is preferred."""
        rows = self.matches(sample).tolist()
        return hint if hint in rows else next(iter(rows), None)

    def copies_of(self, row: int) -> Array:
        """The rows that equal one, itself among them."""
        if row not in self._copies:
            self._copies[row] = self.matches(self.X[row])
        return self._copies[row]

    def remaining(self, tried: Sequence[Point]) -> Array:
        """The allowed rows that are neither tried nor copies of a tried one."""
        unused = self.allowed.copy()
        for row in (point.row for point in tried if point.row is not None):
            unused[self.copies_of(row)] = False
        return np.flatnonzero(unused)

    def point(self, row: int) -> Point:
        """A row as a proposal."""
        return Point(self.Z[row].copy(), self.X[row].copy(), CATALOGUE, int(row))
