"""The log of the expected hypervolume improvement, for independent Gaussian objectives.

A new point gains the part of each open box that it beats. In expectation, that is a product over
the objectives of EI(upper corner) - EI(lower corner), as in Yang et al. (2019).
"""

from collections.abc import Sequence

import numpy as np

from ..._core import Array
from ..._core.numerics.parallel import blocks
from ..objectives.pareto import open_boxes
from .criteria import Scores, log_expected_improvement

_BLOCK_VALUES = 2**17  # candidates times boxes
_LEAST_SHARE = 1e-12  # of a term; a difference of terms that is any smaller is rounding
_LEAST_MISS = 1e-6  # in warped units; a target that is hit exactly still leaves a box


def _log_difference(terms: Sequence[Scores], weights: Sequence[float]) -> Scores:
    """The log of a weighted sum of terms that are given as logs. The first is the largest."""
    first = terms[0].values
    shares = [w * np.exp(term.values - first) for term, w in zip(terms, weights, strict=True)]
    total = np.sum(shares, axis=0)
    clear = total > _LEAST_SHARE
    total = np.where(clear, total, _LEAST_SHARE)

    def slope(of_terms: list[Array]) -> Array:
        weighted = sum(share * own for share, own in zip(shares, of_terms, strict=True))
        return np.where(clear, weighted / total, of_terms[0])

    return Scores(
        first + np.log(total),
        slope([term.d_mean for term in terms]),
        slope([term.d_std for term in terms]),
    )


def _log_improvement(mean: Array, std: Array, levels: Array, target: float | None) -> Scores:
    """log E max(level - cost, 0). The cost is the value, or its distance from a target."""
    if target is None:
        return log_expected_improvement(mean, std, levels)
    # max(level - |x|, 0) is a sum of three hinges, and each of those is an ordinary EI.
    miss = np.abs(mean - target)
    ramps = [log_expected_improvement(miss, std, level) for level in (levels, 0 * levels, -levels)]
    tent = _log_difference(ramps, (1, -2, 1))
    return tent._replace(d_mean=tent.d_mean * np.sign(mean - target))


class HypervolumeImprovement:
    """Scores predictions of shape (n, objectives) against a front of costs."""

    def __init__(self, front: Array, reference: Array, targets: Sequence[float | None]) -> None:
        self._targets = targets
        floors = np.array([-np.inf if target is None else _LEAST_MISS for target in targets])
        lows, highs = open_boxes(np.maximum(front, floors), np.maximum(reference, floors))
        self._n_boxes = len(lows)
        # Many boxes share a side, so each objective's distinct sides are scored once.
        self._sides = [
            np.unique(np.column_stack(ends), axis=0, return_inverse=True)
            for ends in zip(lows.T, highs.T, strict=True)
        ]

    def _log_sides(self, mean: Array, std: Array, objective: int) -> Scores:
        low, high = self._sides[objective][0].T
        closed = np.isfinite(low)
        levels, places = np.unique([high, np.where(closed, low, high)], return_inverse=True)
        scores = _log_improvement(mean[:, None], std[:, None], levels, self._targets[objective])
        upper, lower = (Scores(*(part[:, end] for part in scores)) for end in places.reshape(2, -1))
        lower = lower._replace(values=np.where(closed, lower.values, -np.inf))
        return _log_difference([upper, lower], (1, -1))

    def _score_block(self, means: Array, stds: Array) -> Scores:
        sides = [self._log_sides(means[:, k], stds[:, k], k) for k in range(len(self._targets))]
        of_boxes = [np.ravel(places) for _, places in self._sides]
        logs = sum(side.values[:, own] for side, own in zip(sides, of_boxes, strict=True))
        largest = np.max(logs, axis=1)
        weights = np.exp(logs - largest[:, None])
        total = weights.sum(axis=1)
        d_means = np.zeros_like(means)
        d_stds = np.zeros_like(stds)
        for k in range(len(sides)):
            d_means[:, k] = (weights * sides[k].d_mean[:, of_boxes[k]]).sum(axis=1) / total
            d_stds[:, k] = (weights * sides[k].d_std[:, of_boxes[k]]).sum(axis=1) / total
        return Scores(largest + np.log(total), d_means, d_stds)

    def __call__(self, means: Array, stds: Array) -> Scores:
        """The log improvement of each row, and its derivatives."""
        parts = [
            self._score_block(means[rows], stds[rows])
            for rows in blocks(len(means), _BLOCK_VALUES // self._n_boxes)
        ]
        return Scores(*map(np.concatenate, zip(*parts, strict=True)))
