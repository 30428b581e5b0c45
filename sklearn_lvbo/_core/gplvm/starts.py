"""Latents from which to look for a row's best one."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np

from .. import Array
from ..numerics.linalg import row_dots, squared_distances
from ..numerics.parallel import blocks
from .decoder import GPDecoder

_CACHED_ROWS = 64  # whose errors at all anchors stay in the processor's cache
_SAME_BASIN = 0.3  # length scales


def mismatch(X: Array, observed: Array | None, table: Array) -> Array:
    """Squared distances to a table's rows over the observed columns, up to a constant by row."""
    error = X @ (-2 * table.T)
    error += row_dots(table, table) if observed is None else observed @ (table**2).T
    return error


class Anchors:
    """Latents whose decoded rows are kept. Complete rows come as the decoder narrowed them."""

    def __init__(self, decoder: GPDecoder, Z: Array) -> None:
        self.Z = Z
        self._decoder = decoder
        self._unit = Z * np.sqrt(decoder.kernel.sensitivity())
        self._K = decoder.kernel(Z, decoder.support)
        narrow = self._K @ decoder.narrow.weights
        self._squares = row_dots(narrow, narrow)
        self._narrow = np.ascontiguousarray(-2 * narrow.T)

    @cached_property
    def _decoded(self) -> Array:
        return self._K @ self._decoder.weights

    def _mismatches(self, X: Array, observed: Array | None) -> Iterable[Array]:
        if observed is not None:
            return [mismatch(X, observed, self._decoded)]
        return (X[rows] @ self._narrow + self._squares for rows in blocks(len(X), _CACHED_ROWS))

    def best(self, X: Array, observed: Array | None) -> Array:
        """The anchor that decodes closest to each row."""
        return self.Z[np.concatenate([e.argmin(axis=1) for e in self._mismatches(X, observed)])]

    def rivals(self, X: Array, observed: Array | None, Z: Array, count: int) -> tuple[Array, Array]:
        """Each row's best anchors that lie apart from Z and each other, and the errors there.

        The shapes are (count, n, q) and (count, n).
        """
        found = np.empty((count, len(X)), dtype=np.intp)
        lowest = np.empty((count, len(X)))
        unit = Z * np.sqrt(self._decoder.kernel.sensitivity())
        start = 0
        for errors in self._mismatches(X, observed):
            rows = slice(start, start := start + len(errors))
            taken = unit[rows]
            for k in range(count):
                np.putmask(errors, squared_distances(taken, self._unit) < _SAME_BASIN**2, np.inf)
                found[k, rows] = best = errors.argmin(axis=1)
                lowest[k, rows] = errors[np.arange(len(best)), best]
                taken = self._unit[best]
        return self.Z[found], lowest + row_dots(X, X)
