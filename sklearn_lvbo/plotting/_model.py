"""Finding the latent space in a reducer, a pipeline or an optimizer."""

from typing import Any

import numpy as np
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from .._core import Array


def to_latents(model: Any) -> Any:
    """The model without any pipeline steps that follow its reducer, such as a classifier."""
    if isinstance(model, FrozenEstimator):
        return to_latents(model.estimator)
    if not isinstance(model, Pipeline):
        return model
    steps = model.steps
    ends = [k for k, (_, step) in enumerate(steps) if hasattr(reducer_of(step), "embedding_")]
    if not ends:
        return model
    name, step = steps[ends[-1]]
    return Pipeline([*steps[: ends[-1]], (name, to_latents(step))])


def reducer_of(model: Any) -> Any:
    """The innermost estimator, whose output is the latents."""
    model = to_latents(model)
    if isinstance(model, Pipeline):
        return reducer_of(model[-1])
    return reducer_of(model.reducer_) if hasattr(model, "reducer_") else model


def fitted(model: Any, attribute: str, needed: str) -> Any:
    """A fitted attribute of the model, or of the reducer in it."""
    check_is_fitted(model)
    outer = to_latents(model)
    for owner in (outer[-1] if isinstance(outer, Pipeline) else outer, reducer_of(model)):
        if hasattr(owner, attribute):
            return getattr(owner, attribute)
    raise TypeError(f"This plot needs {needed}; {type(model).__name__} has no {attribute}.")


def embedding_of(model: Any) -> Array:
    """The training latents."""
    return fitted(model, "embedding_", "a reducer of this package or a LatentBayesOptimizer")


def encode(model: Any, X: Any) -> Array:
    """The latents of rows. An optimizer's own ``transform`` would search for each."""
    if hasattr(model, "reducer_"):
        return encode(model.reducer_, np.reshape(X, (len(X), -1)) if np.ndim(X) > 2 else X)
    return np.asarray(to_latents(model).transform(X))


def decode(model: Any, Z: Array) -> Array:
    """Samples in the user's units."""
    return np.asarray(to_latents(model).inverse_transform(Z))


def reduced_feature_names(model: Any) -> list[str] | None:
    """The names of the columns that the reducer was given, if they can be known."""
    reducer = reducer_of(model)
    if hasattr(reducer, "feature_names_in_"):
        return list(reducer.feature_names_in_)
    chain = to_latents(getattr(model, "reducer_", model))
    if not isinstance(chain, Pipeline) or len(chain) == 1:
        names = getattr(model, "feature_names_in_", None)
        return None if names is None else list(names)
    try:
        return list(chain[:-1].get_feature_names_out(getattr(model, "feature_names_in_", None)))
    except AttributeError:  # a step that cannot name its columns
        return None
