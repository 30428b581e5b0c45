"""Objective values as a surrogate should see them, whatever their units."""

from dataclasses import dataclass

import numpy as np
from scipy.special import exprel

from ..._core import Array

# Most trials lie near the best, so the median's distance from it alone would tend to zero.
_UPPER_QUANTILE = 0.8
_UPPER_SHARE = 1 / 3
_SMALLEST_UNIT = 1e-6  # of the largest excess
_TINY_POWER = 1e-5  # below this, the power's gradient cancels and its limit is used
_ZERO_POWER = 1e-20  # below this, the power changes nothing, and its products may underflow
_LARGEST_EXPONENT = 700.0  # exp overflows a little above it

# Values are steep if the most extreme lies _STEEP times farther out than the one of rank _TAIL.
_STEEP = 30.0
_TAIL = 4
_FLAT = 1e3  # the _TAIL worst values are a plateau if all values range this much wider
# The room between the other end of the values and the logarithm's origin.
_LEAST_ROOM = 0.01  # of the gap between the last two values
_ROOM_QUANTILE = 0.25


@dataclass(frozen=True)
class _Logarithm:
    """log(y - end + room) for values that soar. With a sign of -1, its mirror image."""

    end: float
    room: float
    sign: int

    def __call__(self, y: Array) -> Array:
        return self.sign * np.log(self.sign * (y - self.end) + self.room)

    def undo(self, mean: Array, std: Array) -> tuple[Array, Array]:
        slope = np.exp(np.minimum(self.sign * mean, _LARGEST_EXPONENT))
        return self.end + self.sign * (slope - self.room), slope * std


def _choose_logarithm(y: Array) -> _Logarithm | None:
    """A logarithm, if the few most extreme values alone span orders of magnitude."""
    for sign in (1, -1):
        levels = np.unique(sign * y)
        if len(levels) <= _TAIL:
            return None
        excess = levels - levels[0]
        steep = excess[-1] / _STEEP > excess[-_TAIL]
        # Trials crowd into a deep minimum, so its steepness shows only in how flat the rest is.
        plateau = sign < 0 and excess[-1] / _FLAT > excess[_TAIL - 1]
        if steep or plateau:
            # Zero is the natural origin of positive values, unless it is far from their scale.
            room = np.clip(levels[0], _LEAST_ROOM * excess[1], excess[len(excess) // 2])
            if levels[0] <= 0:
                room = excess[max(1, int(_ROOM_QUANTILE * len(excess)))]
            return _Logarithm(sign * levels[0], float(room), sign)
    return None


class Warp:
    """Takes the best value to 0 and a typical one to 1, then applies a Box-Cox power to one more.

    Values that span many orders of magnitude are replaced by their logarithms first.
    """

    def __init__(self, y: Array) -> None:
        self._range = y.min(), y.max()
        self._logarithm = _choose_logarithm(y)
        if self._logarithm is not None:
            y = self._logarithm(y)
        self._low = y.min()
        excess = y - self._low
        median, upper = np.quantile(excess, [0.5, _UPPER_QUANTILE])
        unit = max(median, _UPPER_SHARE * upper) or excess.max()
        self._unit = float(max(unit, _SMALLEST_UNIT * excess.max())) or 1.0
        self.logs = np.log1p(excess / self._unit)

    def __call__(self, power: float) -> Array:
        """The warped values."""
        return self.logs * exprel(power * self.logs)

    def apply(self, power: float, y: Array) -> Array:
        """Other values, warped. Beyond those seen, the warp goes on in a straight line."""
        inside = np.clip(y, *self._range)
        level = inside if self._logarithm is None else self._logarithm(inside)
        logs = np.log1p((level - self._low) / self._unit)
        warped = logs * exprel(power * logs)
        _, slope = self.undo(power, warped, np.ones_like(warped))
        return warped + (y - inside) / slope

    def power_gradient(self, power: float) -> Array:
        """Their derivative with respect to the power."""
        if abs(power) < _TINY_POWER:
            return self.logs**2 / 2
        return (self.logs * np.exp(power * self.logs) - self(power)) / power

    def undo(self, power: float, mean: Array, std: Array) -> tuple[Array, Array]:
        """A prediction in the objective's units. Beyond the values seen the power is straight."""
        inside = np.clip(mean, 0, self(power).max())
        logs = np.log1p(power * inside) / power if abs(power) > _ZERO_POWER else inside
        slope = self._unit * np.exp((1 - power) * logs)
        mean = self._low + self._unit * np.expm1(logs) + slope * (mean - inside)
        std = slope * std
        return (mean, std) if self._logarithm is None else self._logarithm.undo(mean, std)
