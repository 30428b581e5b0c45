"""Many small, independent minimisations, run side by side."""

from collections.abc import Callable

import numpy as np

from .. import Array
from .linalg import row_dots

# Takes points and the rows that they belong to; returns a loss and a gradient for each.
RowLoss = Callable[[Array, Array], tuple[Array, Array]]


def minimize_rows(
    loss: RowLoss,
    start: Array,
    inverse_hessian: Array,
    max_iter: int = 100,
    tol: float = 1e-5,
    slack: float = 0.0,
) -> tuple[Array, Array]:
    """BFGS with backtracking. Each row keeps its own step and stops by itself.

    ``tol`` is on the predicted decrease. It lies well above rounding, so that the company a
    row keeps in a matrix product does not decide whether its step is accepted. For a loss
    with coarser rounding, a step may raise it by ``slack``.
    """
    x, H = start.copy(), inverse_hessian.copy()
    rows = np.arange(len(x))
    value, gradient = loss(x, rows)
    length = np.ones(len(x))
    for _ in range(max_iter):
        step = -length[rows, None] * row_dots(H[rows], gradient[rows, None, :])
        step /= np.maximum(1, np.abs(step).max(axis=1, keepdims=True))
        slope = row_dots(step, gradient[rows])
        going = -slope > tol
        rows, step, slope = rows[going], step[going], slope[going]
        if not len(rows):
            break
        with np.errstate(all="ignore"):
            new_value, new_gradient = loss(x[rows] + step, rows)
        better = new_value <= value[rows] + 1e-4 * slope + slack
        length[rows] = np.where(better, np.minimum(1, 4 * length[rows]), length[rows] / 4)

        moved, step = rows[better], step[better]
        change = new_gradient[better] - gradient[moved]
        x[moved] += step
        value[moved], gradient[moved] = new_value[better], new_gradient[better]
        curvature = row_dots(step, change)
        convex = curvature > 1e-12
        H[moved[~convex]] *= 2
        moved, change = moved[convex], change[convex]
        ratio = step[convex] / curvature[convex, None]
        pulled = row_dots(H[moved], change[:, None, :])
        half = 0.5 * (row_dots(change, pulled) + curvature[convex])[:, None] * ratio - pulled
        update = half[:, :, None] * ratio[:, None, :]
        H[moved] += update + update.transpose(0, 2, 1)
    return x, value
