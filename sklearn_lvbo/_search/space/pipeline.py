"""The way from a flat sample through a fitted reducer, and back."""

from typing import Any, TypedDict

import numpy as np
from scipy.sparse import issparse

from ..._core import Array
from ..._core.numerics.linalg import spread_indices
from .column_map import ColumnMap, StoredMap, probe
from .steps import Chain, OnFrames, count_scalers, named_steps, steps_of
from .table import StoredColumn, Table, has_names
from .table_steps import count_table_steps, lacks_inverse_func

_TRIAL_ROWS = 32
_HARMLESS_CHANGE = 0.5  # of the data's deviation; a filter or a cast needs no inverse


class Route(TypedDict):
    """Part of a pickle, so it is a plain dict."""

    columns: list[StoredColumn] | None  # the training frame's
    column_map: StoredMap | None  # stands in for the table steps
    # If a later step needs frames: the names that go into each, and out of the last.
    frames: list[list[str] | None] | None


PLAIN_ROUTE = Route(columns=None, column_map=None, frames=None)


def chains_of(reducer: Any, route: Route) -> tuple[Chain, Chain]:
    """The leading steps that only encode and rescale the features, and those that reduce them."""
    steps = steps_of(reducer)
    head = []
    if route["column_map"] is not None:
        count = count_table_steps(reducer)
        table = None if route["columns"] is None else Table(route["columns"])
        head = [ColumnMap(route["column_map"], steps[:count], table)]
        steps = steps[count:]
    count = count_scalers(steps)
    if (names := route["frames"]) is not None:
        steps = [OnFrames(step, *names[k : k + 2]) for k, step in enumerate(steps)]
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


def _takes_arrays(reducer: Any, route: Route, X: Array) -> bool:
    """Arrays are far quicker than frames, but a step cannot say whether it takes them."""
    scaler, reducing = chains_of(reducer, route)
    try:
        scaler.backward(reducing.backward(reducing.forward(scaler.forward(X))))
    except (AttributeError, LookupError, TypeError, ValueError):
        return False
    return True


def find_route(reducer: Any, table: Table | None, data: Array) -> Route:
    """Learn how a fitted reducer must be called."""
    steps = steps_of(reducer)
    count = count_table_steps(reducer)
    route = Route(
        columns=None if table is None else table.columns,
        column_map=probe(steps[:count], table, data) if count else None,
        frames=None,
    )
    some = data[spread_indices(len(data), _TRIAL_ROWS)].astype(np.float64)
    needs_frames = table is not None and not _takes_arrays(reducer, route, some)
    if needs_frames or any(map(lacks_inverse_func, steps)):
        names = _follow(reducer, some if table is None else table.frame(some))
        route["frames"] = names if needs_frames else None
    return route
