"""The only module that imports scikit-optimize."""

import math
import operator
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from typing import Any, Protocol, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from skopt import Optimizer
from skopt.callbacks import DeltaYStopper, HollowIterationsStopper, ThresholdStopper
from skopt.space import Categorical, Real, Space

from ..._core import Array
from ..._core.numerics.parallel import single_threaded_blas
from ..models.model import Model
from ..space.steps import WARNING_FILTERS_LOCK

# The Optimizer asks its space for this many points when it wants candidates. No caller who wants
# plain draws would, so the space can tell the two apart.
_ALL_CANDIDATES = 2**31
_SEED_LIMIT = 2**31


def make_dimensions(bounds: Array) -> list[Any]:
    """Continuous dimensions, with each fixed axis as a constant."""
    return [
        Real(low, high, name=f"z{k}")
        if low < high
        else Categorical([low], transform="identity", name=f"z{k}")
        for k, (low, high) in enumerate(bounds.tolist())
    ]


class BoxSpace(Space):
    """The latent box. An observation may lie outside it, and still has a distance."""

    def distance(self, point_a: Any, point_b: Any) -> float:
        return float(sum(map(abs, map(operator.sub, point_a, point_b))))


class CandidateSource(Protocol):
    """Where the Optimizer's points come from."""

    units: Array

    def start(self, taken: Array, rng: np.random.Generator) -> Array:
        """An initial point."""

    def draw(self, model: Model, rng: np.random.Generator) -> Array:
        """The points among which the acquisition picks."""


class SurrogateRegressor(RegressorMixin, BaseEstimator, ABC):
    """Our model as the Optimizer's estimator.

    The Optimizer calls it with every warning ignored. So it puts ``warning_filters`` back, and
    the user sees what a surrogate or a reducer has to say.
    """

    model_: Model
    warning_filters: Sequence[Any] | None = None

    @abstractmethod
    def _fit(self, Z: Array, y: Array) -> Self: ...

    @abstractmethod
    def _predict(self, Z: Array) -> tuple[Array, Array]: ...

    def _restore_filters(self) -> None:
        if self.warning_filters is not None:
            warnings.filters[:] = self.warning_filters  # type: ignore[index]

    def fit(self, Z: Any, y: Any) -> Self:
        """Fit to latent points and their values."""
        self._restore_filters()
        return self._fit(np.asarray(Z, dtype=np.float64), np.asarray(y, dtype=np.float64))

    def predict(self, Z: Any, return_std: bool = False) -> Any:
        """The mean at latent points, and the deviation if asked."""
        self._restore_filters()
        mean, std = self._predict(np.asarray(Z, dtype=np.float64))
        return (mean, std) if return_std else mean

    def __sklearn_clone__(self) -> Self:
        return self  # a deep copy would take the reducer and the caches with it


class _CandidateSpace(BoxSpace):
    """Draws points near the data and the best trials, where uniform ones would mostly be waste."""

    def __init__(
        self, dimensions: Any, source: CandidateSource, regressor: SurrogateRegressor, told: Any
    ) -> None:
        super().__init__(dimensions)
        self._source = source
        self._regressor = regressor
        self._told = told
        # The Optimizer calls points within 1e-8 equal, which all are in a tiny latent space.
        self._distance_unit = min(1.0, float(source.units.min()))

    def rvs(self, n_samples: int = 1, random_state: Any = None) -> Any:
        if isinstance(random_state, np.random.RandomState):
            random_state = random_state.randint(_SEED_LIMIT, dtype=np.int64)
        rng = np.random.default_rng(random_state)
        if n_samples == _ALL_CANDIDATES:
            return self._source.draw(self._regressor.model_, rng)
        taken = list(self._told)
        for _ in range(n_samples):
            taken.append(self._source.start(np.array(taken), rng).tolist())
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
    """scikit-optimize's Optimizer over the latent box, with our surrogate and our candidates."""

    def __init__(
        self,
        dimensions: list[Any],
        regressor: SurrogateRegressor,
        source: CandidateSource,
        **options: Any,
    ) -> None:
        super().__init__(
            dimensions,
            regressor,
            acq_optimizer="sampling",
            acq_optimizer_kwargs={"n_points": _ALL_CANDIDATES},
            model_queue_size=1,
            **options,
        )
        self._source = source
        self.space = _CandidateSpace(dimensions, source, regressor, self.Xi)

    @contextmanager
    def _with_the_users_warnings(self) -> Iterator[None]:
        with WARNING_FILTERS_LOCK:
            self.base_estimator_.warning_filters = list(warnings.filters)
            try:
                yield
            finally:
                self.base_estimator_.warning_filters = None

    def _tell(self, x: Any, y: Any, fit: bool = True) -> Any:
        if not np.isfinite(y).all():
            raise ValueError(
                f"scikit-optimize's loop needs finite values; got {y!r}. A study from "
                "create_study takes NaN for a failure."
            )
        with self._with_the_users_warnings(), single_threaded_blas():
            return super()._tell(x, y, fit)

    def copy(self, random_state: Any = None) -> "LatentOptimizer":
        """As the Optimizer's, which would forget our space. ``ask(n_points)`` relies on it."""
        optimizer = LatentOptimizer(
            self.space.dimensions,
            copy(self.base_estimator_),
            self._source,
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
