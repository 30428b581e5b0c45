"""Projected gradient ascent from several starts at once."""

from collections.abc import Callable

import numpy as np

from ..._core import Array
from ..._core.numerics.linalg import row_dots

_FIRST_STEP = 0.3  # of the unit ball's radius
_BACK_OFF = 4.0
_SETTLED = 1e-4  # of the radius

# From a row for each start: the scores and their gradients.
Score = Callable[[Array], tuple[Array, Array]]


def ascend(
    score: Score, project: Callable[[Array], Array], U: Array, n_steps: int
) -> tuple[Array, Array]:
    """Where each row ends, and its score. A step fits the curvature along the last one."""
    U = project(U)
    values, gradients = score(U)
    rates = _FIRST_STEP / np.maximum(np.linalg.norm(gradients, axis=1), np.finfo(float).tiny ** 0.5)
    for _ in range(n_steps):
        moved = project(U + rates[:, None] * gradients)
        steps = moved - U
        if np.abs(steps).max() < _SETTLED:
            break
        new_values, new_gradients = score(moved)
        better = new_values > values

        bend = row_dots(steps, gradients - new_gradients)
        secant = np.divide(row_dots(steps, steps), bend, out=rates * _BACK_OFF, where=bend > 0)
        rates = np.where(better, secant, np.minimum(secant, rates / _BACK_OFF))
        U = np.where(better[:, None], moved, U)
        values = np.where(better, new_values, values)
        gradients = np.where(better[:, None], new_gradients, gradients)
    return U, values
