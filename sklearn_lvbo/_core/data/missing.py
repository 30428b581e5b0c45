"""Training data, with columns grouped by the rows in which they were observed."""

from collections.abc import Iterator

import numpy as np

from .. import Array
from ..numerics.linalg import row_dots
from ..numerics.parallel import blocks

_BLOCK_ROWS = 512


def group_columns(observed: Array) -> tuple[Array, list[Array]]:
    """The distinct columns of a mask, shape (n, g), and the column numbers that share each."""
    groups: dict[bytes, list[int]] = {}
    for j, column in enumerate(np.packbits(observed, axis=0).T):
        groups.setdefault(column.tobytes(), []).append(j)
    columns = [np.array(group) for group in groups.values()]
    return observed[:, [group[0] for group in columns]], columns


def hidden_rows(observed: Array) -> Iterator[tuple[Array, Array]]:
    """For each group of columns with gaps: its missing rows, and its columns."""
    patterns, columns = group_columns(observed)
    for pattern, group in zip(patterns.T, columns, strict=True):
        if not pattern.all():
            yield np.flatnonzero(~pattern), group


def take(array: Array | None, rows: slice | Array) -> Array | None:
    """Rows of an array that may be absent."""
    return None if array is None else array[rows]


class Data:
    """Outputs of a GP. Columns in one group share every m x m matrix.

    Compressed data has lost ``n_dropped`` columns, which count as pure noise.
    """

    def __init__(self, X: Array, observed: Array | None = None) -> None:
        self.X = X
        self.observed = observed
        self.patterns: Array | None = None
        self.columns = [np.arange(X.shape[1])]
        if observed is not None:
            self.patterns, self.columns = group_columns(observed)
        self.n_dropped = 0
        self.n_values = X.size if observed is None else int(observed.sum())
        parts = map(self.block, blocks(len(X), _BLOCK_ROWS))
        self._kept_squares = sum(float(np.vdot(part, part)) for part in parts)
        self.sum_of_squares = self._kept_squares

    def __len__(self) -> int:
        return len(self.X)

    @property
    def n_columns(self) -> int:
        """How many there are, or were before compression."""
        return self.X.shape[1] + self.n_dropped

    @property
    def dropped_squares(self) -> float:
        """The sum of squares that compression lost."""
        return self.sum_of_squares - self._kept_squares

    def block(self, rows: slice | Array) -> Array:
        """Rows in double precision, so that single-precision data is never converted whole."""
        return np.asarray(self.X[rows], dtype=np.float64)

    def subset(self, rows: Array) -> "Data":
        """The same columns in some rows, which must be sorted."""
        return self if len(rows) == len(self) else Data(self.X[rows], take(self.observed, rows))

    def compressed(self, rows: Array, axes: Array) -> "Data":
        """Some complete rows, as their coordinates along orthonormal axes."""
        scores = np.empty((len(rows), len(axes)), dtype=np.float32)
        sum_of_squares = 0.0
        for part in blocks(len(rows), _BLOCK_ROWS):
            X = self.X[rows[part]].astype(np.float32, copy=False)
            scores[part] = X @ axes.T
            sum_of_squares += float(row_dots(X, X).sum(dtype=np.float64))
        data = Data(scores)
        data.n_dropped = self.X.shape[1] - len(axes)
        data.n_values = len(rows) * self.X.shape[1]
        # Never less than the scores' own after rounding, or the bound would have no maximum.
        data.sum_of_squares = max(sum_of_squares, data.sum_of_squares)
        return data
