"""The adapter that takes flat samples through a fitted pipeline, and back."""

import threading
import warnings
from collections.abc import Callable, Sequence
from typing import Any, TypedDict

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.base import OneToOneFeatureMixin

from ..._core import Array
from ..._core.numerics.linalg import spread_indices
from .column_map import ColumnMap, StoredMap, probe
from .steps import count_table_steps, lacks_inverse_func, named_steps, steps_of
from .table import StoredColumn, Table, has_names

# scikit-learn and scikit-optimize swap the process's warning filters while they work. Two
# threads that did so at once would leave one of those lists in place for good.
WARNING_FILTERS_LOCK = threading.RLock()

_TRIAL_ROWS = 32
_HARMLESS_CHANGE = 0.5  # of the data's deviation; a filter or a cast needs no inverse


class Adapter(TypedDict):
    """How a fitted reducer must be called. It is part of a pickle, so it is a plain dict."""

    columns: list[StoredColumn] | None  # the training frame's
    column_map: StoredMap | None  # stands in for the table steps
    # If a later step needs frames: the names that go into each, and out of the last.
    frames: list[list[str] | None] | None


PLAIN_ADAPTER = Adapter(columns=None, column_map=None, frames=None)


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


class _OnFrames:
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
    if names is None:
        return np.asarray(X)
    return X[names] if isinstance(X, pd.DataFrame) else pd.DataFrame(X, columns=names)


def _count_scalers(steps: Sequence[Any]) -> int:
    """How many leading steps only rescale the features, before those that reduce them."""
    count = 0
    for step, following in zip(steps, [*steps[1:], None], strict=False):
        width = getattr(step, "n_features_in_", None)
        keeps_width = following is not None and getattr(following, "n_features_in_", 0) == width
        if not (keeps_width or isinstance(step, OneToOneFeatureMixin)):
            break
        count += 1
    return count


def chains_of(reducer: Any, adapter: Adapter) -> tuple[Chain, Chain]:
    """The leading steps that only encode and rescale the features, and those that reduce them."""
    steps = steps_of(reducer)
    head = []
    if adapter["column_map"] is not None:
        count = count_table_steps(reducer)
        table = None if adapter["columns"] is None else Table(adapter["columns"])
        head = [ColumnMap(adapter["column_map"], steps[:count], table)]
        steps = steps[count:]
    count = _count_scalers(steps)
    if (names := adapter["frames"]) is not None:
        steps = [_OnFrames(step, *names[k : k + 2]) for k, step in enumerate(steps)]
    return Chain([*head, *steps[:count]]), Chain(steps[count:])


def _check_is_harmless(name: str, before: Any, after: Any) -> None:
    before, after = (np.asarray(X, dtype=np.float64) for X in (before, after))
    if before.shape == after.shape:
        change = np.sqrt(np.nanmean((after - before) ** 2))
        if not change > _HARMLESS_CHANGE * np.nanstd(before):
            return
    raise TypeError(
        f"The {name} (FunctionTransformer) has no inverse_func, and a search must encode and "
        "decode. Give it one, or apply it to the data beforehand."
    )


def _follow(reducer: Any, X: Any) -> list[list[str] | None]:
    """Pass training rows through the reducer, and note the names after its table steps."""
    names = []
    n_table_steps = count_table_steps(reducer)
    for place, (name, step) in enumerate(named_steps(reducer)):
        names.append(list(X.columns) if has_names(X) else None)
        result = step.transform(X.copy())
        if place >= n_table_steps and lacks_inverse_func(step):
            _check_is_harmless(name, X.toarray() if issparse(X) else X, result)
        X = result
    return [*names, list(X.columns) if has_names(X) else None][n_table_steps:]


def _takes_arrays(reducer: Any, adapter: Adapter, X: Array) -> bool:
    """Arrays are far quicker than frames, but a step cannot say whether it takes them."""
    scaler, reducing = chains_of(reducer, adapter)
    try:
        scaler.backward(reducing.backward(reducing.forward(scaler.forward(X))))
    except (AttributeError, LookupError, TypeError, ValueError):
        return False
    return True


def find_adapter(reducer: Any, table: Table | None, data: Array) -> Adapter:
    """Learn how a fitted reducer must be called."""
    steps = steps_of(reducer)
    count = count_table_steps(reducer)
    adapter = Adapter(
        columns=None if table is None else table.columns,
        column_map=probe(steps[:count], table, data) if count else None,
        frames=None,
    )
    some = data[spread_indices(len(data), _TRIAL_ROWS)].astype(np.float64)
    needs_frames = table is not None and not _takes_arrays(reducer, adapter, some)
    if needs_frames or any(map(lacks_inverse_func, steps)):
        names = _follow(reducer, some if table is None else table.frame(some))
        adapter["frames"] = names if needs_frames else None
    return adapter
