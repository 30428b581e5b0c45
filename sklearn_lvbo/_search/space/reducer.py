"""Checking and fitting a user's reducer, which may be a pipeline."""

from typing import Any, TypedDict

import numpy as np
from sklearn.base import clone
from sklearn.utils import get_tags

from ..._core import Array
from ..._core.numerics.linalg import spread_indices
from ..._core.numerics.parallel import blocks
from ..._reducers.base import BaseReducer
from .examples import StoredExamples, rows_to_keep, store_examples
from .steps import Chain, call, named_steps, split_scalers, steps_of

_BLOCK_ROWS = 2048
_RESIDUAL_ROWS = 2000  # enough to estimate one variance
_NOISE_FLOOR = 1e-6  # of the decoded samples' variance, for a reducer that loses nothing
_DIM_SHARE = 0.05  # this share of the training samples may be dimmer than the "usual peak"


class Summary(TypedDict):
    """What a fitted optimizer keeps of its training data. It is pickled, so it is a plain dict."""

    embedding: Array
    low: Array  # each feature's range
    high: Array
    usual_peak: float  # nearly every sample has a value this large
    noise: float  # the mean squared error of a round trip, in the user's units
    scaled_noise: float | None  # the same in the scaled space; None in state version 1
    examples: StoredExamples | None  # None in state version 1


def check_reducer(reducer: Any) -> None:
    """Refuse a reducer that cannot both encode and decode."""
    for name, step in named_steps(reducer):
        needed = [
            method for method in ("transform", "inverse_transform") if not hasattr(step, method)
        ]
        if not getattr(step, "fit_inverse_transform", True):
            needed = ["inverse_transform unless fit_inverse_transform=True"]
        if needed:
            raise TypeError(
                f"The {name} ({type(step).__name__}) has no {needed[0]}, and a search must "
                "encode and decode. Replace it, or apply it to the data beforehand."
            )


def accepts_nan(reducer: Any) -> bool:
    """Whether missing values survive every step, or an imputer removes them first."""
    for step in steps_of(reducer):
        if not (hasattr(step, "__sklearn_tags__") and get_tags(step).input_tags.allow_nan):
            return False
        if isinstance(step, BaseReducer) or hasattr(step, "missing_values"):
            break
    return True


def _residual_variance(decoded: Array, data: Array) -> float:
    floor = _NOISE_FLOOR * float(decoded.var(axis=0).mean())
    return max(float(np.nanmean((decoded - data) ** 2)), floor)


def _examples(reducer: Any, scaler: Chain, data: Array, Z: Array) -> StoredExamples:
    rows = rows_to_keep(*data.shape)
    X = data[rows].astype(np.float64)
    gaps = np.isnan(X)
    filled = np.where(gaps, call([reducer.inverse_transform], Z[rows]), X) if gaps.any() else X
    return store_examples(X, scaler.forward(filled))


def _lay_out_as_pickled(step: Any) -> None:
    """A pickle packs a view such as PCA's components, which then rounds differently."""
    for name, value in getattr(step, "__dict__", {}).items():
        if isinstance(value, np.ndarray) and not value.flags.forc:
            setattr(step, name, value.copy())


def fit_reducer(reducer: Any, X: Any, y: Any, data: Array) -> tuple[Any, Summary]:
    """Fit a clone on ``X``, and summarise the data. ``data`` holds the same rows as an array."""
    frozen = {id(step) for step in steps_of(reducer)}  # a clone shares no other step
    reducer = clone(reducer, safe=False)
    in_place = any(getattr(step, "copy", True) is False for step in steps_of(reducer))
    reducer.fit(X.copy() if in_place else X, y)
    for step in steps_of(reducer):
        if id(step) not in frozen:
            _lay_out_as_pickled(step)
    parts = blocks(len(data), _BLOCK_ROWS)
    Z = np.vstack([call([reducer.transform], data[rows]) for rows in parts])

    rows = spread_indices(len(data), _RESIDUAL_ROWS)
    some = data[rows]
    decoded = call([reducer.inverse_transform], Z[rows])
    if decoded.shape != some.shape or not np.isfinite(decoded).all():
        raise ValueError(
            f"The reducer must decode to finite rows of {data.shape[1]} values, but gave shape "
            f"{decoded.shape} with {np.count_nonzero(~np.isfinite(decoded))} that are not finite."
        )
    scaler, reducing = split_scalers(reducer)
    return reducer, Summary(
        embedding=Z,
        low=np.fmin.reduce(data, axis=0).astype(np.float64),
        high=np.fmax.reduce(data, axis=0).astype(np.float64),
        usual_peak=float(np.quantile(np.fmax.reduce(some, axis=1, initial=0), _DIM_SHARE)),
        noise=_residual_variance(decoded, some),
        scaled_noise=_residual_variance(reducing.backward(Z[rows]), scaler.forward(some)),
        examples=_examples(reducer, scaler, data, Z),
    )
