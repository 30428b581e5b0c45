"""Listing and calling the steps of a user's reducer."""

import threading
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from sklearn.base import OneToOneFeatureMixin
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from ..._core import Array

# scikit-learn and scikit-optimize swap the process's warning filters while they work. Two
# threads that did so at once would leave one of those lists in place for good.
WARNING_FILTERS_LOCK = threading.RLock()


def named_steps(reducer: Any, name: str = "reducer") -> list[tuple[str, Any]]:
    """The transformers that a reducer chains, with their names."""
    if isinstance(reducer, FrozenEstimator):
        return named_steps(reducer.estimator, name)
    if not isinstance(reducer, Pipeline):
        return [(name, reducer)]
    used = [(name, step) for name, step in reducer.steps if step not in (None, "passthrough")]
    return [leaf for name, step in used for leaf in named_steps(step, f"pipeline step {name!r}")]


def steps_of(reducer: Any) -> list[Any]:
    """The transformers that a reducer chains."""
    return [step for _, step in named_steps(reducer)]


def call(methods: Sequence[Callable[[Any], Any]], array: Array) -> Array:
    """Pass an array through transformers' methods in turn."""
    if not methods:
        return array
    result = array.copy()  # a step may work in place
    with WARNING_FILTERS_LOCK, warnings.catch_warnings():
        # The optimizer has checked the names; from here on there are only arrays.
        warnings.filterwarnings("ignore", "X does not have valid feature names")
        for method in methods:
            result = method(result)
    return np.ascontiguousarray(result, dtype=np.float64)


class Chain:
    """Consecutive steps of a fitted reducer. With none, it is the identity."""

    def __init__(self, steps: Sequence[Any]) -> None:
        self.steps = steps

    def forward(self, X: Array) -> Array:
        """Transform by every step."""
        return call([step.transform for step in self.steps], X)

    def backward(self, X: Array) -> Array:
        """Undo every step."""
        return call([step.inverse_transform for step in reversed(self.steps)], X)


class OnFrames:
    """A step that is given named columns in both directions, as it was during its fit."""

    def __init__(self, step: Any, names_in: list[str] | None, names_out: list[str] | None) -> None:
        self._step = step
        self._names_in = names_in
        self._names_out = names_out

    def transform(self, X: Any) -> Any:
        """The step's own."""
        return self._step.transform(_named(X, self._names_in))

    def inverse_transform(self, X: Any) -> Any:
        """The step's own."""
        return self._step.inverse_transform(_named(X, self._names_out))


def _named(X: Any, names: list[str] | None) -> Any:
    import pandas as pd

    if names is None:
        return np.asarray(X)
    return X[names] if isinstance(X, pd.DataFrame) else pd.DataFrame(X, columns=names)


def count_scalers(steps: Sequence[Any]) -> int:
    """How many leading steps only rescale the features, before those that reduce them."""
    count = 0
    for step, following in zip(steps, [*steps[1:], None], strict=False):
        width = getattr(step, "n_features_in_", None)
        keeps_width = following is not None and getattr(following, "n_features_in_", 0) == width
        if not (keeps_width or isinstance(step, OneToOneFeatureMixin)):
            break
        count += 1
    return count
