"""A trial as a study keeps it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ..models.history import History
from ..space.point import ADDED, Point

PENDING = "pending"
COMPLETE = "complete"
FAILED = "failed"


@dataclass(frozen=True)
class Outcome:
    """What an evaluation gave. A value that is not finite is a failure."""

    value: float
    error: str | None = None

    def has_value(self, value: float) -> bool:
        """Whether telling this value would change nothing."""
        return bool(np.array_equal(self.value, value, equal_nan=True))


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
    def state(self) -> str:
        """As ``Trial.state``."""
        if self.outcome is None:
            return PENDING
        return COMPLETE if np.isfinite(self.outcome.value) else FAILED

    @property
    def is_paid(self) -> bool:
        """Whether the study has spent an evaluation on it."""
        return self.outcome is not None and self.point.origin != ADDED


def history_of(records: Sequence[Record], allows: Callable[[Point], bool]) -> History:
    """The records, judged by today's rules."""
    return History(
        points=[record.point for record in records],
        y=np.array([record.value for record in records], dtype=np.float64),
        pending=np.array([record.outcome is None for record in records], dtype=bool),
        feasible=np.array([allows(record.point) for record in records], dtype=bool),
    )
