"""The surrogates that have no kernel: the forest, and a user's regressor."""

from inspect import signature
from typing import Any, Self

import numpy as np
from sklearn import config_context
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.pipeline import Pipeline
from sklearn.tree import ExtraTreeRegressor

from ..._core import Array
from ..._core.numerics.linalg import squared_distances
from ..._seeding import seed_unseeded
from ..features.latent import Distance
from ..space.steps import WARNING_FILTERS_LOCK
from .surrogate import TYPICAL_VALUE, Observations, Posterior
from .warp import Warp

_N_TREES = 24
_LEAST_STD = 1e-6  # an acquisition divides by the deviation


class Forest(RegressorMixin, BaseEstimator):
    """Extremely randomised trees, whose disagreement is the deviation.

    scikit-learn's ensembles spend ten times longer on bookkeeping than on trees this small.
    """

    def __init__(self, random_state: int | None = None) -> None:
        self.random_state = random_state

    def fit(self, X: Array, y: Array) -> Self:
        rng = np.random.RandomState(self.random_state)
        X = X.astype(np.float32)
        self.X_ = X.astype(np.float64)
        self.slope_ = 0.5 * y.var() / (X.var(axis=0).sum() or 1)
        with config_context(skip_parameter_validation=True):
            self.trees_ = [
                ExtraTreeRegressor(max_features=0.5, random_state=rng).fit(X, y, check_input=False)
                for _ in range(_N_TREES)
            ]
        return self

    def predict(self, X: Array, return_std: bool = False) -> Any:
        X = np.ascontiguousarray(X, dtype=np.float32)
        votes = np.array([tree.tree_.predict(X)[:, 0] for tree in self.trees_])
        if not return_std:
            return votes.mean(axis=0)
        # Trees agree wherever they all extrapolate flatly, so distance must add its own doubt.
        remoteness = self.slope_ * squared_distances(X, self.X_).min(axis=1)
        return votes.mean(axis=0), np.sqrt(votes.var(axis=0) + remoteness)


class _RegressorPosterior:
    """A clone of the regressor, fitted to warped values on the distance's coordinates."""

    def __init__(self, template: Any, distance: Distance, points: Array, y: Array) -> None:
        self._template = template
        self._distance = distance
        self._points = points
        self._y = y
        self._regressor = clone(template, safe=False)
        with WARNING_FILTERS_LOCK:
            self._regressor.fit(distance.coordinates(points), y - TYPICAL_VALUE)

    def predict(self, points: Array) -> tuple[Array, Array]:
        with WARNING_FILTERS_LOCK:
            mean, std = self._regressor.predict(self._distance.coordinates(points), return_std=True)
        if not (np.isfinite(mean).all() and np.isfinite(std).all()):
            raise ValueError(f"The surrogate {self._regressor!r} predicted NaN or infinity.")
        return TYPICAL_VALUE + np.ravel(mean), np.maximum(np.ravel(std), _LEAST_STD)

    def with_fantasies(self, points: Array) -> Posterior:
        all_points = np.vstack([self._points, points])
        y = np.append(self._y, self.predict(points)[0])
        return _RegressorPosterior(self._template, self._distance, all_points, y)


class RegressorSurrogate:
    """Any regressor with ``predict(return_std=True)``."""

    power = 1.0
    scatter = 0.0  # a regressor does not say

    def __init__(
        self, regressor: Any, distance: Distance, observations: Observations, seed: int
    ) -> None:
        self.warp = Warp(observations.y)
        template = seed_unseeded(clone(regressor, safe=False), seed)
        self.posterior: Posterior = _RegressorPosterior(
            template, distance, observations.points, self.warp(self.power)
        )


def predicts_std(regressor: Any) -> bool:
    """Whether a user's regressor can serve, judged before any evaluation is paid for."""
    while isinstance(regressor, Pipeline):
        regressor = regressor.steps[-1][1]
    if not (hasattr(regressor, "fit") and hasattr(regressor, "predict")):
        return False
    parameters = signature(regressor.predict).parameters
    return "return_std" in parameters or any(p.kind is p.VAR_KEYWORD for p in parameters.values())
