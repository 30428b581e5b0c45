"""Training data, with columns grouped by the rows in which they were observed."""

from collections.abc import Iterator

import numpy as np

from .. import Array
from ..numerics.parallel import blocks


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
    """Outputs of a GP. Columns in one group share every m x m matrix."""

    def __init__(self, X: Array, observed: Array | None = None) -> None:
        self.X = X
        self.observed = observed
        self.patterns: Array | None = None
        self.columns = [np.arange(X.shape[1])]
        if observed is not None:
            self.patterns, self.columns = group_columns(observed)
        self.n_values = X.size if observed is None else int(observed.sum())
        self.sum_of_squares = sum(
            float(np.square(self.block(rows)).sum()) for rows in blocks(len(X), 512)
        )

    def block(self, rows: slice | Array) -> Array:
        """Rows in double precision, so that single-precision data is never converted whole."""
        return np.asarray(self.X[rows], dtype=np.float64)

    def subset(self, rows: slice | Array) -> "Data":
        """The same columns in fewer rows."""
        return Data(self.X[rows], take(self.observed, rows))
