"""A catalogue of real samples, each of which is tried at most once."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ..._core import Array
from . import SearchSpace
from .domain import Domain
from .latent import LatentSpace
from .point import CATALOGUE, Point, Points

# A row is recognised after a trip through single precision. But that is too coarse for a column
# that varies little beside its size, so there only the rounding of 15 digits is allowed.
_SINGLE_PRECISION = 2e-7
_SHARE_OF_RANGE = 1e-3
_FIFTEEN_DIGITS = 1e-14


class Catalogue(SearchSpace):
    """Its coordinates are the numbers of the rows ``X``. ``latent`` may bound their latents."""

    def __init__(self, domain: Domain, X: Array, latent: LatentSpace | None) -> None:
        super().__init__(domain)
        self.name = f"catalogue, {len(X)} rows"
        self.spreads_batches = False
        self.X = X
        self._Z = np.empty((len(X), 0)) if latent is None else latent.reducer.encode(X)
        self._allowed = domain.are_feasible(X) & domain.rules.admit(X)
        if latent is not None:
            self._allowed &= latent.within_bounds(self._Z)
        if not self._allowed.any():
            raise ValueError(
                f"None of the {len(X)} candidates is feasible. Loosen the rules or the bounds."
            )
        ranges = np.ptp(X, axis=0)
        self._coarsest = np.where(ranges > 0, _SHARE_OF_RANGE * ranges, np.inf)
        # Equal rows are close along any direction, so one product finds the few to compare.
        self._direction = np.random.default_rng(0).uniform(1, 2, X.shape[1])
        self._positions = X @ self._direction
        self._copies: dict[int, Array] = {}
        self._features: dict[Any, Array] = {}

    def _matches(self, sample: Array) -> Array:
        """The rows that equal a sample up to rounding, the closest first."""
        size = np.abs(sample)
        tolerance = np.minimum(_SINGLE_PRECISION * size, self._coarsest) + _FIFTEEN_DIGITS * size
        offsets = np.abs(self._positions - sample @ self._direction)
        rows = np.flatnonzero(offsets <= 2 * tolerance @ self._direction)
        errors = np.abs(self.X[rows] - sample)
        equal = (errors <= tolerance).all(axis=1)
        return rows[equal][np.argsort(errors[equal].sum(axis=1), kind="stable")]

    def with_row(self, point: Point) -> Point:
        rows = self._matches(point.sample).tolist()
        return point if point.row in rows else replace(point, row=next(iter(rows), None))

    def copies_of(self, row: int) -> Array:
        """The rows that equal one, itself among them."""
        if row not in self._copies:
            self._copies[row] = self._matches(self.X[row])
        return self._copies[row]

    def remaining(self, taken: Points) -> Array:
        """The allowed rows that are neither taken nor copies of a taken one."""
        unused = self._allowed.copy()
        for row in (point.row for point in taken.points if point.row is not None):
            unused[self.copies_of(row)] = False
        return np.flatnonzero(unused)

    def n_left(self, taken: Points) -> float:
        return len(self.remaining(taken))

    def holds(self, point: Point) -> bool:
        return point.row is not None and bool(self._allowed[point.row])

    def draw(self, taken: Points, rng: np.random.Generator) -> Array:
        rows = self.remaining(taken)
        return np.roll(rows, -rng.integers(len(rows) or 1))

    def untried(self, taken: Points) -> Callable[[Array], Array]:
        remaining = self.remaining(taken)
        return lambda U: np.isin(U, remaining)

    def are_feasible(self, U: Array) -> Array:
        return self._allowed[U]

    def samples(self, U: Array) -> Array:
        return self.X[U]

    def features(self, feature_map: Any, U: Array) -> Array:
        if feature_map not in self._features:
            self._features = {feature_map: feature_map.transform(self.X, self._Z)}
        return self._features[feature_map][U]

    def point(self, u: Any) -> Point:
        return Point(self.X[u].copy(), CATALOGUE, self._Z[u].copy(), int(u))
