"""A pipeline's table steps as a lookup for each column, which works in both directions.

A ColumnTransformer has no inverse, and each call of it takes milliseconds. So it is asked once, at
``fit``, what it makes of each column's values.
"""

from collections.abc import Callable, Iterator
from numbers import Real
from typing import Any, NotRequired, TypedDict

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.compose import ColumnTransformer
from sklearn.utils import _safe_indexing

from ..._core import Array
from ..._core.numerics.linalg import spread_indices, squared_distances
from .steps import has_encoder, is_imputer, name_suspects, steps_of
from .table import Table

_MOST_KNOTS = 512  # of a numeric column; between them its scaler is taken to be straight
_ROUNDING = 1e-6  # of an output's range, which allows for single precision
_NO_OWNER = -1

Transform = Callable[[Array], Array]


class StoredLookup(TypedDict):
    """One column: some of its training values, sorted, and the outputs that each gives."""

    knots: Array
    outputs: Array  # their places
    images: Array  # a row for each knot
    is_discrete: bool  # only the knots are valid
    is_straight: bool


class StoredMap(TypedDict):
    """Part of a pickle, so it is a plain dict."""

    lookups: list[StoredLookup]
    constants: Array  # for the outputs that no column owns, such as flags for blanks
    markers: NotRequired[Array]  # what each column's imputer takes for a blank; since state 3


def without_markers(X: Array, stored: StoredMap | None) -> Array:
    """Samples with NaN for each blank, however it was marked."""
    if stored is None or "markers" not in stored:
        return X
    return np.where(stored["markers"] == X, np.nan, X)


def _imputed(steps: list[Any], places: Any) -> Iterator[tuple[int, Any]]:
    """Each column that reaches an imputer unchanged, with its marker. ``places`` is one row."""
    for step in steps:
        if isinstance(step, ColumnTransformer):
            for _, branch, selection in step.transformers_:
                chosen = pd.DataFrame(_safe_indexing(places, selection, axis=1))
                yield from _imputed(steps_of(branch), chosen)
        if not is_imputer(step):
            return
        yield from ((place, step.missing_values) for place in places.iloc[0])


def _markers(steps: list[Any], table: Table) -> Array:
    markers = np.full(len(table.names), np.nan)
    for place, marker in _imputed(steps, pd.DataFrame([range(len(markers))], columns=table.names)):
        levels = table.columns[place]["levels"]
        if isinstance(marker, str | Real) and table.coded[place] and marker in levels:
            markers[place] = levels.index(marker)
        elif isinstance(marker, Real) and not table.coded[place]:
            markers[place] = marker
    return markers


def _true_transform(steps: list[Any], table: Table | None) -> Transform:
    """The steps themselves, on rows of numbers."""

    def transform(X: Array) -> Array:
        result: Any = X.copy() if table is None else table.frame(X)
        for step in steps:
            result = step.transform(result)
        return np.asarray(result.toarray() if issparse(result) else result, dtype=np.float64)

    return transform


def _knots(values: Array, is_coded: bool) -> Array:
    distinct = np.unique(values[~np.isnan(values)]).astype(np.float64)
    return distinct if is_coded else distinct[spread_indices(len(distinct), _MOST_KNOTS)]


def _owners(transform: Transform, probes: Array, images: Array) -> Array | None:
    """The column that moves each output, or None if some output hangs on several.

    Each bit of the owner's number is found by moving only the columns that have that bit.
    """
    ranges = np.ptp(images, axis=0)
    owners = np.zeros(len(ranges), dtype=np.intp)
    places = np.arange(probes.shape[1])
    for bit in 2 ** np.arange((len(places) - 1).bit_length()):
        has_bit = (places & bit) > 0
        moved, moved_by_others = (
            np.ptp(transform(np.where(moving, probes, probes[0])), axis=0) > _ROUNDING * ranges
            for moving in (has_bit, ~has_bit)
        )
        if (moved & moved_by_others).any():
            return None
        owners += bit * moved
    return np.where(ranges > 0, owners, _NO_OWNER)


def _takes_values_between(transform: Transform, probes: Array, place: int, output: int) -> bool:
    """A scaler keeps the order of values between two knots. An encoder treats them all alike."""
    rows = probes[[0, 0, 0, 0]]
    rows[:, place] = np.linspace(probes[0, place], probes[1, place], len(rows))
    try:
        rises = np.diff(transform(rows)[:, output])
    except ValueError:
        return False
    return bool((rises > 0).all() or (rises < 0).all())


def _is_straight(knots: Array, image: Array) -> bool:
    line = np.interp(knots, knots[[0, -1]], image[[0, -1]])
    return bool(np.abs(image - line).max() <= _ROUNDING * np.ptp(image))


def probe(steps: list[Any], table: Table | None, data: Array) -> StoredMap:
    """The lookups of fitted steps. Refuses any that drop, mix or fold columns."""
    transform = _true_transform(steps, table)
    table = table or Table.of_numbers(list(map(str, range(data.shape[1]))))
    names = table.names
    coded = table.coded
    markers = _markers(steps, table)
    data = np.where(data == markers, np.nan, data)
    knots = [_knots(values, is_coded) for values, is_coded in zip(data.T, coded, strict=True)]
    if empty := [name for name, own in zip(names, knots, strict=True) if not len(own)]:
        raise ValueError(f"The columns {empty} are blank in every row. Drop them from X.")
    probes = np.column_stack([np.resize(own, max(map(len, knots))) for own in knots])
    images = transform(probes)
    owners = _owners(transform, probes, images)
    cannot = f"The step {name_suspects(steps)} cannot be undone column by column"
    if owners is None:
        raise ValueError(
            f"{cannot}, since it mixes columns. Put it after the ColumnTransformer, encoders and "
            "imputers."
        )

    may_encode = any(map(has_encoder, steps))
    lookups = []
    for place, (name, own) in enumerate(zip(names, knots, strict=True)):
        outputs = np.flatnonzero(owners == place)
        if len(own) > 1 and not len(outputs):
            raise ValueError(
                f"The reducer drops the column {name!r}, so no proposal could hold it. Drop it "
                "from X, as for an ID, or keep it with remainder='passthrough'."
            )
        own_images = images[: len(own), outputs]
        is_discrete = coded[place] or len(outputs) != 1
        if not is_discrete and may_encode:
            is_discrete = not _takes_values_between(transform, probes, place, outputs[0])
        if not is_discrete:
            rises = np.diff(own_images[:, 0])
            if not ((rises >= 0).all() or (rises <= 0).all()):
                raise ValueError(f"{cannot}: it folds {name!r}, so a result has two origins.")
        is_straight = not is_discrete and _is_straight(own, own_images[:, 0])
        kept = [0, -1] if is_straight else slice(None)
        lookups.append(
            StoredLookup(
                knots=own[kept],
                outputs=outputs,
                images=own_images[kept],
                is_discrete=bool(is_discrete),
                is_straight=is_straight,
            )
        )
    return StoredMap(lookups=lookups, constants=images[0].copy(), markers=markers)


def _along(x: Array, knots: Array, images: Array, goes_on: bool) -> Array:
    """Interpolate. Beyond the ends, stay there or go on at the average slope."""
    if knots[0] > knots[-1]:
        return _along(x, knots[::-1], images[::-1], goes_on)
    slope = (images[-1] - images[0]) / (knots[-1] - knots[0])
    beyond = x - x.clip(knots[0], knots[-1])
    return np.interp(x, knots, images) + goes_on * slope * beyond


class ColumnMap:
    """Stands in for the table steps. Only rows that no lookup covers are given to them."""

    def __init__(self, stored: StoredMap, steps: list[Any], table: Table | None) -> None:
        self._lookups = stored["lookups"]
        self._constants = stored["constants"]
        self._markers = stored.get("markers", np.nan)
        self._steps = steps
        self._table = table

    def transform(self, X: Array) -> Array:
        """From rows of the table."""
        result = np.tile(self._constants, (len(X), 1))
        X = np.where(np.isnan(X), self._markers, X)
        uncovered = (np.isnan(X) | (self._markers == X)).any(axis=1)
        for values, lookup in zip(X.T, self._lookups, strict=True):
            knots = lookup["knots"]
            if lookup["is_discrete"]:
                places = np.searchsorted(knots, values).clip(max=len(knots) - 1)
                result[:, lookup["outputs"]] = lookup["images"][places]
                uncovered |= (knots[places] != values) & (len(knots) > 1)
            else:
                result[:, lookup["outputs"][0]] = _along(
                    values, knots, lookup["images"][:, 0], True
                )
        if uncovered.any():
            result[uncovered] = _true_transform(self._steps, self._table)(X[uncovered])
        return result

    def inverse_transform(self, outputs: Array) -> Array:
        """The nearest category. A curved scaler, such as a logarithm, keeps the training range."""
        columns = []
        for lookup in self._lookups:
            own = outputs[:, lookup["outputs"]]
            knots = lookup["knots"]
            if lookup["is_discrete"]:
                columns.append(knots[squared_distances(own, lookup["images"]).argmin(axis=1)])
            else:
                images = lookup["images"][:, 0]
                columns.append(_along(own[:, 0], images, knots, lookup["is_straight"]))
        return np.column_stack(columns)
