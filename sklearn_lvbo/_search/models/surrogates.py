"""The table of surrogates, and those that have no kernel."""

from collections.abc import Callable
from copy import copy
from inspect import signature
from typing import Any, Protocol, Self

import numpy as np
from sklearn import config_context
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.pipeline import Pipeline
from sklearn.tree import ExtraTreeRegressor

from ..._core import Array
from ..._core.linalg import squared_distances
from ..._seeding import seed_unseeded
from .distances import Distance
from .gp import GPSurrogate, Observations, UncertainInputSurrogate
from .warp import Warp


class Surrogate(Protocol):
    """A model of the warped objective over described points."""

    warp: Warp
    power: float

    def predict(self, points: Array) -> tuple[Array, Array]: ...

    def believing(self, points: Array) -> Self: ...

    def noise(self) -> float: ...


class Forest(RegressorMixin, BaseEstimator):
    """Extremely randomised trees, whose disagreement is the deviation.

    scikit-learn's ensembles spend ten times longer on bookkeeping than on trees this small.
    """

    def __init__(self, random_state: int | None = None) -> None:
        self.random_state = random_state

    def fit(self, X: Array, y: Array) -> Self:
        rng, X = np.random.RandomState(self.random_state), X.astype(np.float32)
        self.X_, self.slope_ = X.astype(np.float64), 0.5 * y.var() / (X.var(axis=0).sum() or 1)
        with config_context(skip_parameter_validation=True):
            self.trees_ = [
                ExtraTreeRegressor(max_features=0.5, random_state=rng).fit(X, y, check_input=False)
                for _ in range(24)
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


class RegressorSurrogate:
    """Any regressor with ``predict(return_std=True)``, on the distance's coordinates."""

    power = 1.0

    def __init__(
        self, regressor: Any, distance: Distance, observations: Observations, seed: int
    ) -> None:
        self._distance, self.warp = distance, Warp(observations.y)
        self._template = seed_unseeded(clone(regressor, safe=False), seed)
        self._fit(distance.coordinates(observations.points), self.warp(self.power))

    def _fit(self, X: Array, y: Array) -> None:
        self._X, self._y, self._regressor = X, y, clone(self._template, safe=False)
        self._regressor.fit(X, y - 1)  # so that a zero prior mean is a typical value

    def predict(self, points: Array) -> tuple[Array, Array]:
        mean, std = self._regressor.predict(self._distance.coordinates(points), return_std=True)
        if not (np.isfinite(mean).all() and np.isfinite(std).all()):
            raise ValueError(f"The surrogate {self._regressor!r} predicted NaN or infinity.")
        return 1 + np.ravel(mean), np.maximum(np.ravel(std), 1e-6)

    def believing(self, points: Array) -> Self:
        model, X = copy(self), self._distance.coordinates(points)
        model._fit(np.vstack([self._X, X]), np.append(self._y, self.predict(points)[0]))
        return model

    def noise(self) -> float:
        return 0.0


SurrogateFactory = Callable[[Distance, Observations, int], Surrogate]


def _forest(distance: Distance, observations: Observations, seed: int) -> Surrogate:
    return RegressorSurrogate(Forest(), distance, observations, seed)


SURROGATES: dict[str, SurrogateFactory] = {
    "gp": GPSurrogate,
    "bayesian_gplvm": UncertainInputSurrogate,
    "forest": _forest,
}


def predicts_std(regressor: Any) -> bool:
    """Whether a user's regressor can serve, judged before any evaluation is paid for."""
    while isinstance(regressor, Pipeline):
        regressor = regressor.steps[-1][1]
    if not (hasattr(regressor, "fit") and hasattr(regressor, "predict")):
        return False
    parameters = signature(regressor.predict).parameters
    return "return_std" in parameters or any(p.kind is p.VAR_KEYWORD for p in parameters.values())
