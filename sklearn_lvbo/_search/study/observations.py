"""Adding a table of observations, which the study may hold already in whole or in part."""

import math
from collections import defaultdict
from collections.abc import Sequence
from difflib import get_close_matches
from typing import Any

import numpy as np

from ..._core import Array
from ..._validation import name_some
from ..objectives.named import Goals
from ..space.point import ADDED
from .engine import Engine, warn_if_corrected
from .outputs import outcomes_of
from .record import Outcome, Record, number_in

_DECIMALS = 9  # of a feature's range; a trip through a text file changes less
_SAME_VALUE = 1e-12  # of an output; likewise


def _check_outputs(goals: Goals, outcomes: Sequence[Outcome]) -> None:
    names = list(dict.fromkeys(name for outcome in outcomes for name in outcome.told))
    others = [name for name in names if name not in goals.names]
    for name in goals.names:
        if others and name not in names and (others == names or get_close_matches(name, others)):
            raise ValueError(f"y has no output {name!r}. It has {name_some(map(repr, names))}.")
        for row, outcome in enumerate(outcomes):
            if isinstance(value := outcome.told.get(name), str):
                raise ValueError(
                    f"The output {name!r} must be a number or NaN; got {value!r} in row {row}."
                )


def _is_blank(goals: Goals, outcome: Outcome) -> bool:
    values = [number_in(outcome.told.get(name)) for name in goals.names]
    return bool(np.isnan([outcome.value, *values]).all())


class _Matcher:
    """Finds the stored trials with the same sample as a row. Each is given to one row only."""

    def __init__(self, engine: Engine, records: Sequence[Record]) -> None:
        summary = engine.settings.space.summary
        self._low = np.nan_to_num(summary["low"])
        widths = summary["high"] - summary["low"]
        self._units = np.where(widths > 0, widths, np.abs(self._low) + 1)
        self._free = defaultdict(list)
        for record in records:
            self._free[self._key(record.point.as_told)].append(record)

    def _key(self, sample: Array) -> bytes:
        rounded = np.round((sample - self._low) / self._units, _DECIMALS) + 0.0
        return np.where(np.isnan(sample), np.inf, rounded).tobytes()

    def copies(self, sample: Array) -> list[Record]:
        """The trials that are still free. Remove one to take it."""
        return self._free[self._key(sample)]


def _same_output(old: Any, new: Any) -> bool:
    if isinstance(old, int | float) and isinstance(new, int | float):
        return math.isclose(old, new, rel_tol=_SAME_VALUE)
    return bool(old == new)


def _only_adds(old: Outcome | None, new: Outcome) -> bool:
    """Whether the new outcome at most fills blanks of the old."""
    if old is None:
        return True
    known = {k: v for k, v in old.told.items() if v is not None and _same_output(v, v)}
    if not known:  # a failure
        return old.says(new)
    return all(_same_output(value, new.told.get(name)) for name, value in known.items())


def _agree(old: Outcome | None, new: Outcome | None) -> bool:
    if old is None or new is None:
        return old is new
    return _only_adds(old, new) and _only_adds(new, old)


def _pair_up(
    engine: Engine, records: list[Record], X: Array, y: list[Outcome | None]
) -> dict[int, Record]:
    """By row, the stored trial that it stands for.

    A known sample with another value is a replicate. But where most earlier rows come again, the
    table is the old one, and the value is a correction.
    """
    matcher = _Matcher(engine, records)
    copies = [matcher.copies(sample) for sample in X]
    earlier = {record.id for record in records if record.point.origin == ADDED}
    again = {record.id for own in copies for record in own} & earlier
    corrects = 2 * len(again) > len(earlier)

    tests = (
        _agree,
        lambda old, new: new is not None and _only_adds(old, new),
        lambda old, new: new is None or corrects,
    )
    pairs: dict[int, Record] = {}
    for test in tests:
        for row, outcome in enumerate(y):
            found = (record for record in copies[row] if test(record.outcome, outcome))
            if row not in pairs and (record := next(found, None)):
                pairs[row] = record
                copies[row].remove(record)
    return pairs


def extend(engine: Engine, X: Array, given: Any) -> list[Record]:
    """The trial of each row, after new rows are added and new results are told."""
    outcomes = outcomes_of(engine.goals, given)
    if len(outcomes) != len(X):
        raise ValueError(f"y has {len(outcomes)} rows, but X has {len(X)}.")
    if empty := np.flatnonzero(np.isnan(X).all(axis=1)).tolist():
        raise ValueError(f"Row {name_some(empty)} of X is blank in every column. Leave it out.")
    _check_outputs(engine.goals, outcomes)
    y = [None if _is_blank(engine.goals, outcome) else outcome for outcome in outcomes]

    corrected = []
    with engine.computing(), engine.ledger.write() as page:
        pairs = _pair_up(engine, page.records, X, y)
        for row, old in pairs.items():
            if (outcome := y[row]) is not None and not _agree(old.outcome, outcome):
                page.settle(old.id, outcome)
                corrected += [] if _only_adds(old.outcome, outcome) else [(old, outcome)]
        new = [row for row in range(len(X)) if row not in pairs]
        for row, point in zip(new, engine.domain.points_of_samples(X[new], ADDED), strict=True):
            pairs[row] = page.append(point, y[row])
    for old, outcome in corrected:
        warn_if_corrected(old, outcome)
    return [page.records[pairs[row].id] for row in range(len(X))]
