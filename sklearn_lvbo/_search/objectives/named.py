"""Objectives and limits over a black box's named outputs."""

import json
from collections.abc import Mapping, Sequence
from decimal import Decimal
from difflib import get_close_matches
from numbers import Real
from typing import Any

import numpy as np

from ..._validation import name_some, with_nan_for_missing
from . import Objective, Output
from .outcome import Outcome, check_value, known_names, number_in

MOST_OBJECTIVES = 4  # beyond this nearly every trial is on the front, and hypervolumes are slow
_PATIENCE = 3  # trials with numbers, after which an output that never came is a mistake


def _is_number(given: Any) -> bool:
    return isinstance(given, Real) and not isinstance(given, bool) and not np.isnan(float(given))


def _check_names(name: str, given: Any, example: str) -> None:
    if not isinstance(given, Mapping) or not all(isinstance(key, str) for key in given):
        raise TypeError(f"{name} must be a dict by output name, such as {example}; got {given!r}.")


def _check_aim(name: str, aim: Any) -> str | float:
    if isinstance(aim, str) and aim in ("min", "max"):
        return aim
    if _is_number(aim) and np.isfinite(float(aim)):
        return float(aim)
    raise ValueError(
        f"The objective {name!r} must be 'min', 'max' or a number to hit; got {aim!r}."
    )


def _check_limit(name: str, given: Any) -> tuple[float, float]:
    ends = list(given) if isinstance(given, tuple | list | np.ndarray) else []
    if len(ends) == 2 and all(end is None or _is_number(end) for end in ends):
        low = -np.inf if ends[0] is None else float(ends[0])
        high = np.inf if ends[1] is None else float(ends[1])
        if low < high and np.isfinite([low, high]).any():
            return low, high
    raise ValueError(
        f"The limit on {name!r} must be (low, high) with low < high, and None for one open end; "
        f"got {given!r}. To hit one value, make it an objective."
    )


def _storable(given: Any) -> Any:
    if isinstance(given, Decimal):
        return float(given)
    return given.tolist() if hasattr(given, "tolist") else str(given)


def _plain(given: Any) -> Any:
    if isinstance(given, Mapping):
        return {str(name): _plain(value) for name, value in given.items()}
    return with_nan_for_missing(given)


class NamedOutputs(Objective):
    """The user's ``objectives`` and ``limits``."""

    def __init__(self, objectives: Any, limits: Any) -> None:
        _check_names("objectives", objectives, "{'strength': 'max'}")
        _check_names("limits", {} if limits is None else limits, "{'slump': (80, None)}")
        if not 1 <= len(objectives) <= MOST_OBJECTIVES:
            raise ValueError(
                f"There must be 1 to {MOST_OBJECTIVES} objectives; got {len(objectives)}. Outputs "
                "that need only be good enough belong in limits."
            )
        aims = {name: _check_aim(name, aim) for name, aim in objectives.items()}
        ends = {name: _check_limit(name, given) for name, given in (limits or {}).items()}
        self.outputs = tuple(Output(k, aims.get(k), *ends.get(k, ())) for k in aims | ends)
        self.name = ", ".join(
            f"{k} {v}" for part in self.declared.values() for k, v in part.items()
        )

    @property
    def declared(self) -> dict[str, Any]:
        limits = {
            output.name: [None if np.isinf(end) else end for end in (output.low, output.high)]
            for output in self.outputs
            if output.is_limited
        }
        return {"objectives": {output.name: output.aim for output in self.aims}, "limits": limits}

    def outcome_of(self, given: Any) -> Outcome:
        if hasattr(given, "keys"):  # a Series is no Mapping
            return Outcome(np.nan, outputs=json.dumps(_plain(dict(given)), default=_storable))
        try:
            value = check_value(given)
        except TypeError:
            value = None
        if value is not None and not np.isfinite(value):
            return Outcome(np.nan)
        if value is None or len(self.outputs) > 1:
            raise TypeError(
                f"This study needs a dict with {name_some(map(repr, self.names))}, or NaN for a "
                f"failure; got {given!r}."
            )
        return self.outcome_of({self.names[0]: value})

    def split(self, given: Any) -> list[Any]:
        if hasattr(given, "to_dicts"):  # polars
            return given.to_dicts()
        if hasattr(given, "keys") and np.ndim(given) != 1:
            columns = (np.ravel(np.asarray(given[name], dtype=object)) for name in given)
            return [dict(zip(given, row, strict=True)) for row in zip(*columns, strict=True)]
        return list(given) if np.iterable(given) else [given]

    def values(self, outcome: Outcome) -> list[float]:
        return [number_in(outcome.told.get(output.name)) for output in self.outputs]

    def cost(self, outcome: Outcome) -> float:
        first = self.values(outcome)[0]
        return float(self.outputs[0].cost(np.array(first))) if np.isfinite(first) else np.nan

    def complaint(self, outcome: Outcome, others: Sequence[Outcome]) -> str | None:
        told = outcome.told
        numbers = [name for name in told if not np.isnan(number_in(told[name]))]
        for name in self.names:
            if isinstance(told.get(name), str | list | dict) and name not in numbers:
                return f"The output {name!r} must be one number; got {told[name]!r}."
        absent = [name for name in self.names if name not in told]
        if not (absent and numbers):
            return None

        known = known_names(others)
        strangers = [name for name in numbers if name not in known and name not in self.names]
        overdue = sum(other.has_numbers for other in others) + 1 >= _PATIENCE
        for name in absent:
            never_told = name not in known and (strangers or overdue)
            if never_told or get_close_matches(name, strangers):
                names = name_some(map(repr, told), most=len(told))
                return f"There is no output {name!r}. The known outputs are {names}."
        return None
