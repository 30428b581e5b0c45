"""A trial as a study keeps it."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..._core import Array
from ..models.goal_history import GoalHistory
from ..objectives.history import History
from ..objectives.named import PLAIN_NAME, Goals
from ..space.point import ADDED, Point

PENDING = "pending"
COMPLETE = "complete"
FAILED = "failed"


def number_in(output: Any) -> float:
    """The one number that a stored output holds, or NaN."""
    while isinstance(output, list) and len(output) == 1:
        (output,) = output
    return float(output) if isinstance(output, int | float) else np.nan


@dataclass(frozen=True)
class Outcome:
    """What an evaluation gave: a value, or else named outputs as JSON. No number means failure."""

    value: float
    error: str | None = None
    outputs: str | None = None

    @cached_property
    def told(self) -> dict[str, Any]:
        """The outputs by name. Do not change it."""
        if self.outputs is not None:
            return json.loads(self.outputs)
        return {PLAIN_NAME: self.value} if np.isfinite(self.value) else {}

    def says(self, other: "Outcome") -> bool:
        """Whether telling the other would change nothing."""
        texts = (json.dumps(outcome.told, sort_keys=True) for outcome in (self, other))
        same_value = np.array_equal(self.value, other.value, equal_nan=True)
        return same_value and (self.outputs == other.outputs or len(set(texts)) == 1)

    def __str__(self) -> str:
        return str(self.value if self.outputs is None else self.told)


@dataclass(frozen=True, eq=False)
class Record:
    """A point and, once it is evaluated, the outcome."""

    id: int
    point: Point
    outcome: Outcome | None = None

    @property
    def value(self) -> float:
        """As it was told, or NaN while pending."""
        return np.nan if self.outcome is None else self.outcome.value

    @property
    def error(self) -> str | None:
        """The recorded exception."""
        return None if self.outcome is None else self.outcome.error

    @property
    def told(self) -> dict[str, Any]:
        """The outputs by name. Do not change it."""
        return {} if self.outcome is None else self.outcome.told

    @property
    def has_numbers(self) -> bool:
        """Whether any output is a finite number."""
        return any(np.isfinite(number_in(output)) for output in self.told.values())

    def values_for(self, goals: Goals) -> Array:
        """The modelled outputs, with NaN for any that is missing or infinite."""
        values = np.array([number_in(self.told.get(name)) for name in goals.names])
        return np.where(np.isfinite(values), values, np.nan)

    @property
    def state(self) -> str:
        """As it is stored, whatever the goals."""
        if self.outcome is None:
            return PENDING
        return COMPLETE if self.has_numbers else FAILED

    @property
    def is_paid(self) -> bool:
        """Whether the study has spent an evaluation on it."""
        return self.outcome is not None and self.point.origin != ADDED


def history_of(records: Sequence[Record], allows: Callable[[Point], bool], goals: Goals) -> History:
    """The records, judged by today's rules and goals."""
    points = [record.point for record in records]
    pending = np.array([record.outcome is None for record in records], dtype=bool)
    feasible = np.array([allows(point) for point in points], dtype=bool)
    if goals.is_plain:
        y = np.array([record.value for record in records], dtype=np.float64)
        return History(points, y, pending, feasible)
    values = np.reshape([record.values_for(goals) for record in records], (-1, len(goals.outputs)))
    signed = values * [output.sign for output in goals.outputs]
    if goals.is_simple:
        return History(points, signed[:, 0], pending, feasible)
    return GoalHistory(points, signed[:, 0], pending, feasible, goals, signed[:, 1:])
