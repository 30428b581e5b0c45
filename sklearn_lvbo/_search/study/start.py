"""Recording ``x0`` and ``y0``, which a reopened study may hold already."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from ..._core import Array
from ..._core.numerics.parallel import single_threaded_blas
from ..._validation import name_some
from ..space.point import ADDED, GIVEN
from .engine import Engine, warn_if_corrected
from .outputs import outcomes_of
from .record import Outcome, Record


def _check_can_evaluate(engine: Engine, X: Array) -> None:
    budget = engine.settings.budget
    if len(X) > budget:
        raise ValueError(
            f"x0 has {len(X)} samples to evaluate, but the budget is {budget}. "
            "Raise n_iter, or pass their values as y0."
        )
    allowed = engine.domain.constraints.allow(X) & engine.domain.space.rules.admit(X, False)
    if broken := [row for row in range(len(X)) if not allowed[row]]:
        raise ValueError(
            f"Row {name_some(broken)} of x0 breaks the constraints or columns. Leave it out."
        )


def _pair_up(stored: list[Record], X: Array, y: Sequence[Outcome] | None) -> dict[int, Record]:
    """By row, the stored trial with the same sample. Replicates pair up by value first."""
    unpaired = defaultdict(list)
    for record in stored:
        unpaired[record.point.sample.tobytes()].append(record)
    copies = [unpaired[sample.tobytes()] for sample in X]

    pairs = {}
    for row, outcome in enumerate(y or ()):
        same = [r for r in copies[row] if r.outcome is not None and r.outcome.says(outcome)]
        if same:
            pairs[row] = same[0]
            copies[row].remove(same[0])
    for row in range(len(X)):
        if row not in pairs and copies[row]:
            pairs[row] = copies[row].pop(0)
    return pairs


def record_start(engine: Engine, X: Array, y0: Any) -> None:
    """Add the samples that are new: as observations, or without values as pending trials."""
    y = None if y0 is None else outcomes_of(engine.goals, y0)
    if y is not None and len(y) != len(X):
        raise ValueError(f"y0 has {len(y)} values, but x0 has {len(X)} samples.")
    if y is None:
        _check_can_evaluate(engine, X)
    origin = GIVEN if y is None else ADDED
    corrected = []
    with single_threaded_blas(), engine.ledger.write() as page:
        stored = _pair_up([r for r in page.records if r.point.origin == origin], X, y)
        for row, sample in enumerate(X):
            outcome = None if y is None else y[row]
            old = stored.get(row)
            if old is None:
                page.append(engine.domain.point_of_sample(sample, origin), outcome)
            elif outcome is not None and not (old.outcome and old.outcome.says(outcome)):
                page.settle(old.id, outcome)
                corrected.append((old, outcome))
    for old, outcome in corrected:
        warn_if_corrected(old, outcome)
