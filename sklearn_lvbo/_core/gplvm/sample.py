"""The cheap stand-in for large or wide data: some of its rows, and its principal components."""

from functools import cached_property

import numpy as np
from sklearn.utils.extmath import randomized_svd

from .. import Array
from ..data.missing import Data

FIRST_ROWS = 8000
_HELD_BACK_SHARE = 1 / 8  # of those

_WORTH_COMPRESSING = 1.5  # times as many rows and columns as axes
_FEWEST_AXES = 64
_AXES_PER_COMPONENT = 8
_AXIS_ROWS = 3000


class Sample:
    """Which rows of some data are in use, and the axes to which wide ones are compressed."""

    def __init__(self, data: Data, n_components: int, fewest_rows: int) -> None:
        self.data = data
        n_first = max(FIRST_ROWS, fewest_rows)
        self._n_held_back = int(_HELD_BACK_SHARE * n_first)
        self._n_axes = max(_FEWEST_AXES, _AXES_PER_COMPONENT * n_components)
        self._order = np.random.default_rng(0).permutation(len(data))
        self.first_rows = self.rows(n_first)
        self.is_large = len(self.first_rows) < len(data)

    def rows(self, count: int) -> Array:
        """So many rows, which include those of any lower count. Over half of them means all."""
        return np.sort(self._order if 2 * count > len(self.data) else self._order[:count])

    @cached_property
    def held_back(self) -> Array:
        """The rows that come into use last."""
        return np.sort(self._order[-self._n_held_back :])

    @cached_property
    def axes(self) -> Array | None:
        """The principal axes, if the data is wide and complete."""
        data = self.data
        if data.observed is not None or min(data.X.shape) < _WORTH_COMPRESSING * self._n_axes:
            return None
        X = data.X[self._order[:_AXIS_ROWS]].astype(np.float32)
        return randomized_svd(X, self._n_axes, n_iter=2, random_state=0)[2]

    def part(self, rows: Array) -> Data:
        """These rows, compressed if possible."""
        if self.axes is None:
            return self.data.subset(rows)
        return self.data.compressed(rows, self.axes)
