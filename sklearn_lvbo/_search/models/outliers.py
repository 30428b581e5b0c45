"""Values that do not measure the objective: stand-ins for failure, and wild ones."""

import numpy as np
from scipy.linalg.blas import dger

from ..._core import Array
from ..._core.numerics.linalg import LOG_2PI, add_diagonal, inverse_and_logdet

_WIDE = 1e3  # a gap below stand-ins is this many times the range of all lower values
_ALIKE = 10  # values within this factor are of one order of magnitude
_MANY_LEVELS = 5  # with this many alike below the gap, a stand-in need not be a round number
_NEARLY_LARGEST = 1e300
_ROUNDING = 1e-12  # of a value's size; values that differ by less are no range to compare with

_NOISE_LEVELS = (1e-4, 3e-3, 1e-1)  # shares of the signal variance, from exact to noisy
_WILD_CHANCE = 0.002  # the prior; it is low because a true value that is dropped misleads too
_MOST_WILD = 0.25  # of the values
_SUSPICIOUS = 2.0  # deviations above the other values' prediction
_FEWEST_TO_JUDGE = 8


def find_penalties(y: Array) -> Array:
    """Which values are stand-ins for failure, such as 1e9, and would flatten all the rest."""
    halves = y / 2  # so that differences of huge values stay finite
    levels = np.unique(halves)
    penalised = np.zeros(len(y), dtype=bool)
    # From the top, since a larger penalty hides a smaller one.
    for count in range(len(levels) - 1, 1, -1):
        if _is_penalty_gap(levels[:count], levels[count:]):
            penalised = halves >= levels[count]
            levels = levels[:count]
    return penalised


def _is_penalty_gap(lower: Array, higher: Array) -> bool:
    """Both are sorted halves. A few close values, or a steep objective, leave wide gaps too."""
    gap = higher[0] - lower[-1]
    excess = lower - lower[0]
    size = max(abs(lower[0]), abs(lower[-1]))
    if gap / _WIDE <= excess[-1] or excess[-1] <= _ROUNDING * size:
        return False
    if (higher[-1] - higher[0]) / _ALIKE > gap:
        return False
    if len(lower) >= _MANY_LEVELS and excess[-1] / _ALIKE < excess[1 - _MANY_LEVELS]:
        return True
    return bool(gap / _WIDE > size) and _looks_typed(2 * float(higher[0]))


def _looks_typed(value: float) -> bool:
    """Whether it is large and round, as 1e9 or 999999 are, or the largest that a float holds."""
    digits = f"{value:.5e}".partition("e")[0]
    is_round = digits.endswith(("0000", "9999")) and value >= _WIDE
    return is_round or value >= _NEARLY_LARGEST or value == float(np.finfo(np.float32).max)


def find_wild(K: Array, y: Array) -> Array:
    """Which values lie far above what all the others predict, under the kernel matrix K.

    Each value comes from the GP, or is wild and uniform over the values' range. The likeliest
    split is sought greedily, at each of a few noise levels, so that noise is not called wild.
    """
    wild = np.zeros(len(y), dtype=bool)
    if len(y) >= _FEWEST_TO_JUDGE and np.ptp(y) > 0:
        splits = [_likeliest_split(add_diagonal(K.copy(), noise), y) for noise in _NOISE_LEVELS]
        wild[max(splits)[1]] = True
    return wild


def _likeliest_split(K: Array, y: Array) -> tuple[float, list[int]]:
    """The log likelihood at the best signal variance, and the values that are left out."""
    precision, logdet = inverse_and_logdet(K)
    wild_density = np.log(_WILD_CHANCE / np.ptp(y))
    dropped: list[int] = []
    splits = []
    while True:
        count = len(y) - len(dropped)
        weights = precision @ y
        signal = float(y @ weights) / count
        if signal <= 0:  # the rest are all equal
            break
        fit = -0.5 * (count * (LOG_2PI + 1 + np.log(signal)) + logdet)
        splits.append((float(fit + len(dropped) * wild_density), dropped.copy()))

        # Each value's distance above its leave-one-out prediction, in deviations.
        pivots = precision.diagonal().copy()
        pivots[dropped] = np.inf
        surprises = weights / np.sqrt(signal * pivots)
        worst = int(surprises.argmax())
        if surprises[worst] < _SUSPICIOUS or len(dropped) + 1 > _MOST_WILD * len(y):
            break
        dropped.append(worst)
        logdet += np.log(pivots[worst])
        # In place, since a new matrix for each value would cost more than the surrogate's fit.
        column = precision[worst].copy()
        precision = dger(-1 / pivots[worst], column, column, a=precision.T, overwrite_a=True).T
    return max(splits)
