"""Minimisation over named, scaled groups of parameters."""

from collections.abc import Callable, Mapping

import numpy as np
from scipy.optimize import OptimizeResult, minimize

from .. import Array

Parameters = dict[str, Array]
Objective = Callable[[Parameters], tuple[float, Parameters]]
_Flat = Callable[[Array], tuple[float, Array]]
_Report = Callable[[float], None]


def _lbfgs(function: _Flat, x: Array, max_iter: int, tol: float, report: _Report) -> Array:
    losses: list[float] = []

    def callback(intermediate_result: OptimizeResult) -> None:
        losses.append(float(intermediate_result.fun))
        report(losses[-1])
        if len(losses) > 3 and losses[-4] - losses[-1] < 3 * tol:
            raise StopIteration

    options = {"maxiter": max_iter, "ftol": 0.0, "gtol": 1e-8, "maxls": 12}
    return minimize(function, x, jac=True, method="L-BFGS-B", callback=callback, options=options).x


def _scg(function: _Flat, x: Array, max_iter: int, tol: float, report: _Report) -> Array:
    from paramz.optimization.scg import SCG

    last: dict[bytes, tuple[float, Array]] = {}

    def cached(x: Array) -> tuple[float, Array]:
        # paramz asks for the value and the gradient separately.
        key = x.tobytes()
        if key not in last:
            last.clear()
            last[key] = function(x)
        return last[key]

    if not cached(x)[1].any():
        return x
    x, losses, _, _ = SCG(
        lambda x: cached(x)[0], lambda x: cached(x)[1], x, maxiters=max_iter, ftol=tol
    )
    for loss in losses[1:]:
        report(float(loss))
    return x


SOLVERS = {"lbfgs": _lbfgs, "scg": _scg}


def minimize_scaled(
    objective: Objective,
    start: Parameters,
    steps: Mapping[str, Array | float],
    *,
    max_iter: int,
    tol: float,
    solver: str = "lbfgs",
    report: _Report = lambda loss: None,
) -> Parameters:
    """Minimise over the groups named in ``steps``, holding the others still.

    A step is about one over the root of the curvature. The groups differ in it by orders of
    magnitude, which a quasi-Newton method would spend hundreds of iterations learning.
    """
    ends = np.cumsum([start[name].size for name in steps])
    spans = {
        name: slice(end - start[name].size, end) for name, end in zip(steps, ends, strict=True)
    }
    first: list[float] = []

    def unpack(x: Array) -> Parameters:
        return start | {
            name: start[name] + steps[name] * x[span].reshape(start[name].shape)
            for name, span in spans.items()
        }

    def function(x: Array) -> tuple[float, Array]:
        try:
            with np.errstate(all="ignore"):
                loss, gradients = objective(unpack(x))
                gradient = np.concatenate([np.ravel(gradients[k] * steps[k]) for k in steps])
            if not (np.isfinite(loss) and np.isfinite(gradient).all()):
                raise np.linalg.LinAlgError("The objective is not finite.")
        except (np.linalg.LinAlgError, OverflowError, ZeroDivisionError):
            if not first:
                raise
            # A trial step went too far. A finite, worse value makes the line search back off.
            return first[0] + abs(first[0]) + 1, np.zeros_like(x)
        if not first:
            first.append(loss)
        return loss, gradient

    return unpack(SOLVERS[solver](function, np.zeros(ends[-1]), max_iter, tol, report))
