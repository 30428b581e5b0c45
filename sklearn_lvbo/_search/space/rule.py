"""The values that one feature may take."""

from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property

import numpy as np

from ..._core import Array

_ROUNDING = 1e-9  # of a value's size, or of a step


def _decimals(number: float) -> int:
    return max(0, -int(Decimal(repr(float(number))).as_tuple().exponent))


@dataclass(frozen=True, eq=False)
class Rule:
    """Either ``choices``, or a range in which values lie a multiple of ``step`` from ``anchor``."""

    low: float = -np.inf
    high: float = np.inf
    step: float = 0.0
    anchor: float = 0.0
    choices: Array | None = None

    @cached_property
    def _decimals(self) -> int:
        return max(_decimals(self.anchor), _decimals(self.step))

    def _at(self, counts: Array) -> Array:
        # Three steps of 0.1 must give 0.3, and adding zero drops the sign of -0.0.
        return np.round(self.anchor + counts * self.step, self._decimals) + 0.0

    @cached_property
    def ends(self) -> tuple[float, float]:
        """The lowest and the highest value. They are in the wrong order if there is none."""
        if self.choices is not None:
            return self.choices.min(initial=np.inf), self.choices.max(initial=-np.inf)
        if not self.step:
            return self.low, self.high
        first = np.ceil((self.low - self.anchor) / self.step - _ROUNDING)
        last = np.floor((self.high - self.anchor) / self.step + _ROUNDING)
        low, high = self._at(np.array([first, last]))
        return low, high

    def snap(self, values: Array) -> Array:
        """The nearest values that are allowed."""
        if self.choices is not None:
            return self.choices[np.abs(values[:, None] - self.choices).argmin(axis=1)]
        if self.step:
            values = self._at(np.round((values - self.anchor) / self.step))
        return np.clip(values, *self.ends)

    def admits(self, values: Array, on_steps: bool) -> Array:
        """Which values are allowed, up to rounding. Unless ``on_steps``, any in the range is."""
        exact = on_steps or self.choices is not None
        nearest = self.snap(values) if exact else np.clip(values, self.low, self.high)
        return np.abs(values - nearest) <= _ROUNDING * np.abs(nearest)
