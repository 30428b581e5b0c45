"""Splitting points into compact groups."""

import numpy as np

from .. import Array

_ROWS_FOR_WIDTH = 64


def tiles(points: Array, most: int) -> list[Array]:
    """Row numbers in groups of at most ``most``, by halving along the widest axis."""
    groups = [np.arange(len(points))]
    while len(groups[-1]) > most:  # the last is the largest
        groups = [half for rows in groups for half in _halves(points, rows)]
    return [np.sort(rows) for rows in groups]


def _halves(points: Array, rows: Array) -> list[Array]:
    some = points[rows[:: 1 + len(rows) // _ROWS_FOR_WIDTH]]
    widest = points[:, np.ptp(some, axis=0).argmax()]
    middle = len(rows) // 2
    rows = rows[np.argpartition(widest[rows], middle)]
    return [rows[:middle], rows[middle:]]
