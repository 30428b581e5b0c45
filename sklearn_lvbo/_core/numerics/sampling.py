"""Draws from weights, and from a posterior under a standard normal prior."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import brentq
from scipy.special import softmax

from .. import Array

_KEPT_SHARE = 0.5  # of the draws stay effective at each stage
_MOVES = 4  # of each draw, at each stage
_FIRST_STEP = 0.5
_ACCEPTED_SHARE = 0.3  # of the moves; the step adapts towards it


def even_draws(weights: Array, count: int, rng: np.random.Generator) -> Array:
    """Places in proportion to their weights, with less scatter than independent draws have."""
    totals = np.cumsum(weights)
    marks = (np.arange(count) + rng.random()) / count
    return np.searchsorted(totals / totals[-1], marks, side="right")


def tempering(log_weights: Array, n_effective: float, most: float = 1.0) -> float:
    """The highest power of the weights, up to ``most``, that leaves so many of them effective."""

    def surplus(power: float) -> float:
        weights = softmax(power * log_weights)
        return 1 / (weights @ weights) - n_effective

    return most if surplus(most) >= 0 else brentq(surplus, 0, most)


def posterior_draws(
    log_likelihood: Callable[[Array], Array], shape: tuple[int, int], rng: np.random.Generator
) -> Array:
    """Sequential Monte Carlo: the likelihood is let in by stages. It must be finite."""
    count = shape[0]
    draws = rng.standard_normal(shape)
    scores = log_likelihood(draws)
    step = _FIRST_STEP
    power_left = 1.0
    while power_left > 0:
        power = tempering(scores, _KEPT_SHARE * count, power_left)
        power_left -= power
        survivors = even_draws(softmax(power * scores), count, rng)
        draws = draws[survivors]
        scores = scores[survivors]
        for _ in range(_MOVES):
            # This move keeps the prior, so the likelihood alone decides on it.
            moved = np.sqrt(1 - step**2) * draws + step * rng.standard_normal(shape)
            moved_scores = log_likelihood(moved)
            gains = (1 - power_left) * (moved_scores - scores)
            accepted = gains > -rng.standard_exponential(count)
            draws[accepted] = moved[accepted]
            scores[accepted] = moved_scores[accepted]
            step = min(1.0, step * np.exp(accepted.mean() - _ACCEPTED_SHARE))
    return draws
