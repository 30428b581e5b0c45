"""What a black box returns: one number, or named outputs."""

import json
from collections.abc import Mapping, Sequence
from decimal import Decimal
from difflib import get_close_matches
from typing import Any

import numpy as np

from ..._validation import name_some, with_nan_for_missing
from ..objectives.named import Goals
from ..space.samples import check_value
from .record import Outcome, Record, number_in

_PATIENCE = 3  # trials with numbers, after which an output that never came is a mistake


def _storable(given: Any) -> Any:
    if isinstance(given, Decimal):
        return float(given)
    return given.tolist() if hasattr(given, "tolist") else str(given)


def _plain(given: Any) -> Any:
    if isinstance(given, Mapping):
        return {str(name): _plain(value) for name, value in given.items()}
    return with_nan_for_missing(given)


def outcome_of(goals: Goals, given: Any) -> Outcome:
    """Check what was returned or told."""
    if goals.is_plain:
        if isinstance(given, Mapping):
            raise TypeError(
                f"An objective value must be one real number; got {given!r}. For named outputs, "
                "call optimize, or create_study with objectives."
            )
        return Outcome(check_value(given))
    if hasattr(given, "keys"):  # a Series is no Mapping
        return Outcome(np.nan, outputs=json.dumps(_plain(dict(given)), default=_storable))
    try:
        value = check_value(given)
    except TypeError:
        value = None
    if value is not None and not np.isfinite(value):
        return Outcome(np.nan)
    if value is None or len(goals.outputs) > 1:
        raise TypeError(
            f"This study needs a dict with {name_some(map(repr, goals.names))}, or NaN for a "
            f"failure; got {given!r}."
        )
    return outcome_of(goals, {goals.names[0]: value})


def outcomes_of(goals: Goals, given: Any) -> list[Outcome]:
    """The same for each of several trials. A table or a dict of columns has a row for each."""
    if goals.is_plain:
        rows: Any = [np.nan if y is None else y for y in np.ravel(with_nan_for_missing(given))]
    elif hasattr(given, "to_dicts"):  # polars
        rows = given.to_dicts()
    elif hasattr(given, "keys") and np.ndim(given) != 1:
        columns = (np.ravel(np.asarray(given[name], dtype=object)) for name in given)
        rows = [dict(zip(given, row, strict=True)) for row in zip(*columns, strict=True)]
    else:
        rows = [np.nan if y is None else y for y in (given if np.iterable(given) else [given])]
    return [outcome_of(goals, row) for row in rows]


def known_names(records: Sequence[Record]) -> list[str]:
    """Every output that these trials hold."""
    return list(dict.fromkeys(name for record in records for name in record.told))


def _complaint(goals: Goals, record: Record, earlier: Sequence[Record]) -> str | None:
    told = record.told
    numbers = [name for name in told if not np.isnan(number_in(told[name]))]
    for name in goals.names:
        if isinstance(told.get(name), str | list | dict) and name not in numbers:
            return f"The output {name!r} must be one number; got {told[name]!r}."
    absent = [name for name in goals.names if name not in told]
    if not (absent and numbers):
        return None

    known = known_names(earlier)
    strangers = [name for name in numbers if name not in known and name not in goals.names]
    overdue = sum(other.has_numbers for other in earlier) + 1 >= _PATIENCE
    for name in absent:
        never_told = name not in known and (strangers or overdue)
        if never_told or get_close_matches(name, strangers):
            names = name_some(map(repr, told), most=len(told))
            return f"There is no output {name!r}. The known outputs are {names}."
    return None


def check_names(goals: Goals, record: Record, records: Sequence[Record]) -> None:
    """Raise if a trial, which is stored already, seems to misspell an output or gives it text."""
    earlier = [other for other in records if other.id != record.id]
    if not goals.is_plain and (complaint := _complaint(goals, record, earlier)):
        raise ValueError(
            f"{complaint} Trial {record.id} is kept, and telling it again corrects it. For an "
            "output that could not be measured, give NaN."
        )


def goals_for(
    objectives: Any, limits: Any, stored: Goals | None, records: Sequence[Record]
) -> Goals:
    """Today's goals for a study: those that are given, or else those that its file has."""
    if objectives is None:
        if stored is not None:
            return (
                stored
                if limits is None
                else goals_for(stored.as_given()[0], limits, stored, records)
            )
        if limits is not None:
            raise ValueError("limits need objectives, such as objectives={'cost': 'min'}.")
        return Goals()
    goals = Goals.of(objectives, limits)
    held = known_names(records)
    expected = held + ([] if stored is None else stored.names)
    unknown = [name for name in goals.names if name not in expected]
    if unknown and any(record.has_numbers for record in records):
        raise ValueError(
            f"The stored trials have no output {unknown[0]!r}. The known outputs are "
            f"{name_some(map(repr, held), most=len(held))}."
        )
    return goals
