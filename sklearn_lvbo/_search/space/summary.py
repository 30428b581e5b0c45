"""Fitting a user's reducer, and what an optimizer keeps of the training data."""

from dataclasses import replace
from typing import Any, TypedDict

import numpy as np
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.utils import get_tags

from ..._core import Array
from ..._core.numerics.linalg import spread_indices
from ..._core.numerics.parallel import blocks
from ..._reducers.base import BaseReducer
from .column import Rule
from .column_map import without_markers
from .examples import StoredExamples, rows_to_keep, store_examples
from .pipeline import Adapter, Chain, chains_of, find_adapter
from .schema import Schema
from .steps import is_encoder, is_imputer, leaves, steps_of
from .table import BOOLEAN, CATEGORY, INTEGER, Table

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
    route: Adapter  # the key is part of released pickles


def accepts_nan(reducer: Any) -> bool:
    """Whether missing values survive every step, or an imputer removes them first."""
    for _, step in leaves(reducer):
        if is_imputer(step) or isinstance(step, BaseReducer):
            break
        allows = hasattr(step, "__sklearn_tags__") and get_tags(step).input_tags.allow_nan
        if not (allows or is_encoder(step)):
            return False
    return True


def rules_of_kinds(summary: Summary, schema: Schema) -> dict[int, Rule]:
    """What the columns' types imply. Without ``as_frame`` or table steps, all are plain numbers."""
    column_map = summary["route"]["column_map"]
    rules = {}
    if schema.named is not None and (schema.as_frame or column_map is not None):
        for place, column in enumerate(schema.named.columns):
            if column["kind"] == INTEGER:
                rules[place] = Rule(step=1.0)
            elif column["kind"] == BOOLEAN:
                rules[place] = Rule(low=0.0, high=1.0, step=1.0)
            elif column["kind"] == CATEGORY and not schema.named.coded[place]:
                rules[place] = Rule(choices=np.array(column["levels"], dtype=np.float64))
    for place, lookup in enumerate([] if column_map is None else column_map["lookups"]):
        if lookup["is_discrete"] and lookup["outputs"].size:
            rules[place] = Rule(choices=lookup["knots"])
    # An imputer's marker, such as -1 among counts, closes its side of the range.
    for place, marker in enumerate([] if column_map is None else column_map.get("markers", [])):
        if marker < (low := summary["low"][place]):
            rules[place] = replace(rules.get(place, Rule()), low=low)
        elif marker > (high := summary["high"][place]):
            rules[place] = replace(rules.get(place, Rule()), high=high)
    return rules


def _residual_variance(decoded: Array, data: Array) -> float:
    floor = _NOISE_FLOOR * float(decoded.var(axis=0).mean())
    return max(float(np.nanmean((decoded - data) ** 2)), floor)


def _examples(
    scaler: Chain, whole: Chain, data: Array, Z: Array, table: Table | None
) -> StoredExamples:
    rows = rows_to_keep(*data.shape)
    X = data[rows].astype(np.float64)
    gaps = np.isnan(X)
    filled = np.where(gaps, whole.backward(Z[rows]), X) if gaps.any() else X
    amounts = X if table is None else np.where(table.coded, 0, X)  # codes have no sums
    return store_examples(amounts, scaler.forward(filled))


def _lay_out_as_pickled(step: Any) -> None:
    """A pickle packs a view such as PCA's components, which then rounds differently."""
    for name, value in getattr(step, "__dict__", {}).items():
        if isinstance(value, np.ndarray) and not value.flags.forc:
            setattr(step, name, value.copy())


def fit_reducer(
    reducer: Any, X: Any, y: Any, data: Array, table: Table | None
) -> tuple[Any, Summary]:
    """Fit a clone on ``X``, and summarise the data. ``data`` holds the same rows as an array."""
    frozen = {id(step) for step in steps_of(reducer)}  # a clone shares no other step
    reducer = clone(reducer, safe=False)
    in_place = any(getattr(step, "copy", True) is False for step in steps_of(reducer))
    for step in steps_of(reducer):
        if isinstance(step, ColumnTransformer) and id(step) not in frozen:
            step.set_params(sparse_threshold=0)  # no GPLVM takes a sparse matrix
    reducer.fit(X.copy() if in_place else X, y)
    for step in steps_of(reducer):
        if id(step) not in frozen:
            _lay_out_as_pickled(step)
    adapter = find_adapter(reducer, table, data)
    data = without_markers(data, adapter["column_map"])
    scaler, reducing = chains_of(reducer, adapter)
    whole = Chain([*scaler.steps, *reducing.steps])
    Z = np.vstack([whole.forward(data[rows]) for rows in blocks(len(data), _BLOCK_ROWS)])

    rows = spread_indices(len(data), _RESIDUAL_ROWS)
    some = data[rows]
    decoded = whole.backward(Z[rows])
    if decoded.shape != some.shape or not np.isfinite(decoded).all():
        raise ValueError(
            f"The reducer must decode to finite rows of {data.shape[1]} values, but gave shape "
            f"{decoded.shape} with {np.count_nonzero(~np.isfinite(decoded))} that are not finite."
        )
    return reducer, Summary(
        embedding=Z,
        low=np.fmin.reduce(data, axis=0).astype(np.float64),
        high=np.fmax.reduce(data, axis=0).astype(np.float64),
        usual_peak=float(np.quantile(np.fmax.reduce(some, axis=1, initial=0), _DIM_SHARE)),
        noise=_residual_variance(decoded, some),
        scaled_noise=_residual_variance(reducing.backward(Z[rows]), scaler.forward(some)),
        examples=_examples(scaler, whole, data, Z, table),
        route=adapter,
    )
