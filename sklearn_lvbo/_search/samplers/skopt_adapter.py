"""The only module that imports scikit-optimize."""

import math
import operator
import warnings
from collections.abc import Callable, Sequence
from copy import copy
from typing import Any

import numpy as np
from skopt import Optimizer
from skopt.callbacks import DeltaYStopper, HollowIterationsStopper, ThresholdStopper
from skopt.space import Categorical, Real, Space

from ..._core import Array
from ..._core.numerics.parallel import single_threaded_blas
from ..space import Axis
from ..space.pipeline import WARNING_FILTERS_LOCK

# The Optimizer asks its space for this many points when it wants a pool. No caller who wants
# plain draws would, so the space can tell the two apart.
_WHOLE_POOL = 2**31
SEED_LIMIT = 2**31


def make_dimensions(axes: Sequence[Axis]) -> list[Any]:
    """Continuous dimensions. A fixed axis is a constant, and text is its codes."""
    return [
        Categorical((low + np.arange(high - low + 1)).tolist(), transform="identity", name=name)
        if is_text or low == high
        else Real(float(low), float(high), "log-uniform" if log else "uniform", name=name)
        for name, low, high, log, is_text in axes
    ]


class BoxSpace(Space):
    """The latent box. An observation may lie outside it, and still has a distance."""

    def distance(self, point_a: Any, point_b: Any) -> float:
        return float(sum(map(abs, map(operator.sub, point_a, point_b))))


class _PoolSpace(BoxSpace):
    """Draws points near the data and the best trials, where uniform ones would mostly be waste."""

    def __init__(self, dimensions: Any, loop: Any, told: Any) -> None:
        super().__init__(dimensions)
        self._loop = loop
        self._told = told
        # The Optimizer calls points within 1e-8 equal, which all are in a tiny latent space.
        self._distance_unit = min(1.0, float(loop.space.units.min()))

    def rvs(self, n_samples: int = 1, random_state: Any = None) -> Any:
        if isinstance(random_state, np.random.RandomState):
            random_state = random_state.randint(SEED_LIMIT, dtype=np.int64)
        rng = np.random.default_rng(random_state)
        if n_samples == _WHOLE_POOL:
            return self._loop.pool(rng)
        taken = list(self._told)
        for _ in range(n_samples):
            taken.append(self._loop.start(np.array(taken), rng).tolist())
        return taken[len(self._told) :]

    def __contains__(self, point: Any) -> bool:
        """The box bounds the proposals. An observation may lie anywhere."""
        return all(map(math.isfinite, point))

    def distance(self, point_a: Any, point_b: Any) -> float:
        return super().distance(point_a, point_b) / self._distance_unit

    # Every dimension is its own transform, so the Space's loops over single values are not needed.

    def transform(self, X: Any) -> Array:
        return np.asarray(X, dtype=np.float64)

    def inverse_transform(self, Xt: Any) -> Any:
        return np.asarray(Xt).tolist()

    @property
    def transformed_bounds(self) -> list[tuple[float, float]]:
        return [(min(dimension.bounds), max(dimension.bounds)) for dimension in self.dimensions]


class LatentOptimizer(Optimizer):
    """The Optimizer over the latent box. ``loop`` is its estimator and gives its points."""

    def __init__(self, dimensions: list[Any], loop: Any, **options: Any) -> None:
        super().__init__(
            dimensions,
            loop,
            acq_optimizer="sampling",
            acq_optimizer_kwargs={"n_points": _WHOLE_POOL},
            model_queue_size=1,
            **options,
        )
        self.space = _PoolSpace(dimensions, loop, self.Xi)

    def _tell(self, x: Any, y: Any, fit: bool = True) -> Any:
        if not np.isfinite(y).all():
            raise ValueError(
                f"scikit-optimize's loop needs finite values; got {y!r}. A study from "
                "create_study takes NaN for a failure."
            )
        with WARNING_FILTERS_LOCK, single_threaded_blas():
            self.base_estimator_.warning_filters = list(warnings.filters)
            try:
                return super()._tell(x, y, fit)
            finally:
                self.base_estimator_.warning_filters = None

    def copy(self, random_state: Any = None) -> "LatentOptimizer":
        """As the Optimizer's, which would forget our space. ``ask(n_points)`` relies on it."""
        optimizer = LatentOptimizer(
            self.space.dimensions,
            copy(self.base_estimator_),
            n_initial_points=self.n_initial_points_,
            acq_func=self.acq_func,
            acq_func_kwargs=self.acq_func_kwargs,
            random_state=random_state,
        )
        if self.Xi:
            optimizer.tell(self.Xi, self.yi)
        return optimizer


def call_back(callback: Callable[[Any], Any], result: Any) -> Any:
    """Call a callback. To the stock ones that compare values, what cannot be best is infinite."""
    if not isinstance(callback, DeltaYStopper | HollowIterationsStopper | ThresholdStopper):
        return callback(result)
    view = copy(result)
    view.func_vals = np.where(result.eligible, result.func_vals, np.inf)
    with np.errstate(invalid="ignore"):  # they subtract infinities while every trial has failed
        return callback(view)
