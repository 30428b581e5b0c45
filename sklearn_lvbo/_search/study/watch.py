"""Warnings about a table's proposals: values that no example has, and sums that are lost."""

import warnings
from collections.abc import Sequence

import numpy as np

from ..._validation import name_some
from ..space.domain import Domain
from ..space.point import PROPOSED, REFINED, Point

_SLIGHT = 0.01  # of a column's range
_WIDEST_TABLE = 32  # without names, anything wider may be a picture, where strays are harmless


class StrayWatch:
    """Gives each warning once in a study."""

    def __init__(self, domain: Domain) -> None:
        self._form = domain.form
        self._rules = domain.space.rules
        self._low = domain.space.summary["low"]
        self._high = domain.space.summary["high"]
        self._named = self._form.named is not None
        narrow = len(self._form.shape) == 1 and self._form.shape[0] <= _WIDEST_TABLE
        self._watches_ranges = self._named or narrow
        self._watches_sums = bool(self._rules.by_feature)

    def _strays(self, point: Point) -> list[str]:
        """With names, any value beyond the examples' counts; without, only one of another sign."""
        margins = _SLIGHT * (self._high - self._low)
        low = self._low if self._named else np.where(self._low >= 0, 0, -np.inf)
        high = self._high if self._named else np.where(self._high <= 0, 0, np.inf)
        x = point.sample
        too_low = (x < low - margins) | ((x < 0) & (low >= 0) & self._named)
        too_high = x > high + margins
        strays = (too_low & np.isinf(self._rules.low)) | (too_high & np.isinf(self._rules.high))
        return [
            f"{self._form.table.names[k]} = {x[k]:.4g} ({self._low[k]:.4g} to {self._high[k]:.4g})"
            for k in np.flatnonzero(strays & (margins > 0))
        ]

    def check(self, points: Sequence[Point]) -> None:
        """Warn of any that the search made."""
        for point in (point for point in points if point.origin in (PROPOSED, REFINED)):
            if self._watches_ranges and (strays := self._strays(point)):
                self._watches_ranges = False
                warnings.warn(
                    f"A proposal lies outside the range of every example: {name_some(strays)}. "
                    "Pass clip=True to stay within it, or set limits with columns.",
                    stacklevel=5,
                )
            sums = self._rules.sums
            if self._watches_sums and sums is not None and not sums.are_kept(point.sample[None])[0]:
                self._watches_sums = False
                warnings.warn(
                    "All examples share a sum of columns, but the rules in columns keep a proposal "
                    "from it. Widen a range, or use finer steps.",
                    stacklevel=5,
                )
