"""The only module that imports scikit-optimize."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from skopt import Optimizer
from skopt.space import Categorical, Integer, Real, Space

from .._core import Array

# Fits the surrogate, and returns the acquisition of each shortlisted candidate.
Shortlist = Callable[[], Array]

# A point here is more than its coordinates: it may be a real sample, lie outside the bounds,
# or share a latent with another. So the Optimizer works on row numbers: observations count
# down from -1 and candidates up from 0.
_ROW_NUMBER = Integer(-(2**31), 2**31)


class _AcquisitionRegressor(RegressorMixin, BaseEstimator):
    """Predicts minus the acquisition, which "LCB" with kappa=0 then minimises."""

    def __init__(self, shortlist: Shortlist) -> None:
        self.shortlist = shortlist

    def __sklearn_clone__(self) -> Self:
        return self  # a deep copy would take the reducer with it

    def fit(self, X: Array, y: Any) -> Self:
        self.scores_ = self.shortlist()
        return self

    def predict(self, X: Array, return_std: bool = False) -> Any:
        mean = -self.scores_[np.asarray(X, dtype=np.intp)[:, 0]]
        return (mean, np.zeros_like(mean)) if return_std else mean


class _ShortlistSpace(Space):
    """Draws the regressor's candidates in place of uniform points."""

    def __init__(self, regressor: _AcquisitionRegressor) -> None:
        super().__init__([_ROW_NUMBER])
        self._regressor = regressor

    def rvs(self, n_samples: int = 1, random_state: Any = None) -> list[list[int]]:
        return [[row] for row in range(len(self._regressor.scores_))]


def choose(y: Array, shortlist: Shortlist) -> int:
    """One step of scikit-optimize's loop: tell it the values, and ask which candidate is next.

    A fresh Optimizer for each step leaves no state that a reopened study would lack.
    """
    regressor = _AcquisitionRegressor(shortlist)
    optimizer = Optimizer(
        [_ROW_NUMBER],
        regressor,
        n_initial_points=0,
        acq_func="LCB",
        acq_func_kwargs={"kappa": 0.0},
        acq_optimizer="sampling",
        model_queue_size=1,
        random_state=0,
    )
    optimizer.space = _ShortlistSpace(regressor)
    optimizer.tell([[-1 - row] for row in range(len(y))], y.tolist())
    return int(optimizer.ask()[0])


def make_space(bounds: Array) -> Space:
    """The search box as ``skopt.plots`` wants it: continuous, with fixed axes as constants."""
    return Space(
        [
            Real(low, high, name=f"z{k}")
            if low < high
            else Categorical([low], transform="identity", name=f"z{k}")
            for k, (low, high) in enumerate(bounds.tolist())
        ]
    )
