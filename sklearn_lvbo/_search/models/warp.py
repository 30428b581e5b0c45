"""Objective values as a surrogate should see them, whatever their units."""

import numpy as np
from scipy.special import exprel

from ..._core import Array


def find_penalties(y: Array) -> Array:
    """Which values are stand-ins for failure, such as 1e9, and would flatten all the rest."""
    levels = np.unique(y) / 2  # halved, so that differences of huge values stay finite
    below, gap, above = levels[1:-1] - levels[:1], np.diff(levels)[1:], levels[-1:] - levels[2:]
    jump = (gap / 1e6 > below) & (gap > above / 1e3) | (gap / 1e3 > below) & (above < gap / 1e3)
    # Equal values that differ by rounding are no range to compare a gap with.
    jump &= below > 1e-12 * np.abs(levels[1:-1])
    if not jump.any():
        return np.zeros(len(y), dtype=bool)
    penalised = y / 2 > levels[1 + jump.argmax()]
    penalised[~penalised] = find_penalties(y[~penalised])  # a larger penalty hides a smaller one
    return penalised


class Warp:
    """Takes the best value to 0 and the median to 1, then applies a Box-Cox power to one more."""

    def __init__(self, y: Array) -> None:
        self._low = y.min()
        excess = y - self._low
        # A search crowds the best value, so the median alone would shrink without end.
        self._unit = max(float(np.median(excess)), float(np.quantile(excess, 0.8)) / 3)
        self._unit = max(self._unit or float(excess.max()), 1e-6 * float(excess.max())) or 1.0
        self.logs = np.log1p(excess / self._unit)

    def __call__(self, power: float) -> Array:
        """The warped values."""
        return self.logs * exprel(power * self.logs)

    def power_gradient(self, power: float) -> Array:
        """Their derivative with respect to the power."""
        if abs(power) < 1e-5:
            return self.logs**2 / 2
        return (self.logs * np.exp(power * self.logs) - self(power)) / power

    def undo(self, power: float, mean: Array, std: Array) -> tuple[Array, Array]:
        """A prediction in the objective's units. Beyond the values seen the warp is straight."""
        inside = np.clip(mean, 0, self(power).max())
        logs = np.log1p(power * inside) / power if power else inside
        slope = self._unit * np.exp((1 - power) * logs)
        return self._low + self._unit * np.expm1(logs) + slope * (mean - inside), slope * std
