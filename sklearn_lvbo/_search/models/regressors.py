"""The surrogates that have no kernel: the forest, and a user's regressor."""

from collections.abc import Callable
from copy import copy
from functools import partial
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
from ..features import FeatureMap
from ..space.pipeline import WARNING_FILTERS_LOCK
from . import TYPICAL_VALUE, Observations, Posterior
from .warp import Warp

_N_TREES = 24
_LANDMARKS = 16  # the fewest columns that a user's regressor gets
_FOREST_LANDMARKS = 64  # a tree splits on one column, so some landmark must lie near the optimum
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
        # Trees agree where they all extrapolate, so the deviation must grow with distance.
        remoteness = self.slope_ * squared_distances(X, self.X_).min(axis=1)
        return votes.mean(axis=0), np.sqrt(votes.var(axis=0) + remoteness)


class RegressorSurrogate:
    """A clone of any regressor with ``predict(return_std=True)``. It is its own posterior."""

    power = 1.0
    noise = scatter = 0.0  # a regressor does not say

    def __init__(self, regressor: Any, features: FeatureMap, seen: Observations, seed: int) -> None:
        self.warp = Warp(seen.y)
        self._template = seed_unseeded(clone(regressor, safe=False), seed)
        n_landmarks = _FOREST_LANDMARKS if isinstance(regressor, Forest) else _LANDMARKS
        self._kernel = features.kernel
        self._theta = features.prior.mean
        self._columns = partial(features.for_regressor, n_landmarks=n_landmarks)
        self.posterior = self.fit(seen.F, self.warp(self.power))

    def fit(self, F: Array, warped: Array) -> Self:
        """Fit a new clone."""
        self._F = F
        self._warped = warped
        self._regressor = clone(self._template, safe=False)
        with WARNING_FILTERS_LOCK:
            self._regressor.fit(self._columns(F), warped - TYPICAL_VALUE)
        return self

    def predict(self, F: Array) -> tuple[Array, Array]:
        with WARNING_FILTERS_LOCK:
            mean, std = self._regressor.predict(self._columns(F), return_std=True)
        if not (np.isfinite(mean).all() and np.isfinite(std).all()):
            raise ValueError(f"The surrogate {self._regressor!r} predicted NaN or infinity.")
        return TYPICAL_VALUE + np.ravel(mean), np.maximum(np.ravel(std), _LEAST_STD)

    def covariance_among(self, F: Array) -> Callable[[slice], Array]:
        """A regressor gives none, so its deviations get the correlations of the map's kernel."""
        scales = self.predict(F)[1] / np.sqrt(self._kernel.diagonal(self._theta, F))
        return lambda rows: self._kernel(self._theta, F[rows], F) * np.outer(scales[rows], scales)

    def with_fantasies(self, F: Array) -> Posterior:
        return copy(self).fit(np.vstack([self._F, F]), np.append(self._warped, self.predict(F)[0]))


def predicts_std(regressor: Any) -> bool:
    """Whether a user's regressor can serve, judged before any evaluation is paid for."""
    while isinstance(regressor, Pipeline):
        regressor = regressor.steps[-1][1]
    if not (hasattr(regressor, "fit") and hasattr(regressor, "predict")):
        return False
    parameters = signature(regressor.predict).parameters
    return "return_std" in parameters or any(p.kind is p.VAR_KEYWORD for p in parameters.values())
