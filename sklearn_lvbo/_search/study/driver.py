"""Driving a study with a function: batches, failures and callbacks."""

import warnings
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import numpy as np
from tqdm.auto import tqdm

from ..._core import Array
from ..samplers.skopt_adapter import call_back
from ..space.schema import Form
from .engine import RAN_OUT, Engine
from .leases import new_run
from .record import Outcome
from .result import SearchResult
from .workers import Evaluation, Function, evaluate_here, evaluate_on_workers

ON_ERROR = ("raise", "record")

Callback = Callable[[SearchResult], Any]


@dataclass(frozen=True)
class OnSamples:
    """A user's function, as one of flat samples."""

    func: Callable[[Any], Any]
    form: Form

    def __call__(self, sample: Array) -> Any:
        return self.func(self.form.one(sample))


def check_callbacks(callback: Any) -> list[Callback]:
    """One callback or several, as scikit-optimize takes them."""
    callbacks = callback if isinstance(callback, list | tuple) else [callback]
    if callback is not None and not all(map(callable, callbacks)):
        raise TypeError(f"callback must be a function or a list of them; got {callback!r}.")
    return [] if callback is None else list(callbacks)


class _Recorder:
    """Tells each value as it arrives, and shows it to the progress bar and the callbacks."""

    def __init__(self, engine: Engine, callbacks: list[Callback], on_error: str, bar: Any) -> None:
        self._engine = engine
        self._callbacks = callbacks
        self._on_error = on_error
        self._bar = bar
        self._finished: list[int] = []
        self.stopped = False

    def record(self, evaluations: Iterable[Evaluation]) -> None:
        """An error waits until the evaluations that are still running have been told."""
        errors = []
        for evaluation in evaluations:
            try:
                self._record_one(evaluation)
            except Exception as error:
                errors.append(error)
        if errors:
            raise errors[0]

    def _record_one(self, evaluation: Evaluation) -> None:
        raised = evaluation.raised
        if raised is not None and (self._on_error == "raise" or evaluation.misuse):
            raise raised.error
        outcome = evaluation.outcome if raised is None else Outcome(np.nan, raised.summary)
        ledger = self._engine.ledger
        ledger.settle(evaluation.id, outcome)
        self._finished.append(evaluation.id)
        self._engine.check_outputs(evaluation.id)
        if self._bar is not None:
            self._bar.update()
        if self._callbacks:
            # Callbacks expect the newest value last, and a batch ends in any order.
            result = self._engine.result(ledger.last_seen(), latest=self._finished)
            verdicts = [call_back(callback, result) for callback in self._callbacks]
            self.stopped = self.stopped or any(verdicts)


def _warn_if_uninformative(result: SearchResult) -> None:
    values = result.func_vals[~np.isnan(result.func_vals)]
    if result.closest is not None:
        warnings.warn(
            f"No trial met the limits; see result.closest. {result.message}", stacklevel=5
        )
    elif not len(values):
        errors = [trial.error for trial in result.trials if trial.error]
        reason = f"The first error was {errors[0]}" if errors else "Check the objective."
        warnings.warn(f"Every evaluation failed. {reason}", stacklevel=5)
    elif len(result.objectives) < 2 and len(values) > 1 and values.min() == values.max():
        warnings.warn(
            f"All {len(values)} objective values were equal, so the search had nothing to follow. "
            "Check that the objective depends on the sample.",
            stacklevel=5,
        )


def run(
    engine: Engine,
    func: Callable[[Array], Any],
    *,
    callbacks: list[Callback],
    batch_size: int = 1,
    on_error: str = "raise",
    n_jobs: int | None = None,
    verbose: int = 0,
) -> SearchResult:
    """Evaluate until the budget is spent, the catalogue runs out or a callback says stop.

    ``func`` takes a flat sample.
    """
    function = Function(func, engine.goals)
    with ExitStack() as stack:
        owner = stack.enter_context(new_run())
        bar = None
        if verbose:
            spent = sum(record.is_paid for record in engine.ledger.last_seen())
            bar = stack.enter_context(
                tqdm(desc="Search", total=engine.settings.budget, initial=spent)
            )
        recorder = _Recorder(engine, callbacks, on_error, bar)
        try:
            while not recorder.stopped and (claimed := engine.claim(batch_size, owner)):
                batch = {r.id: r.point.sample.copy() for r in claimed}
                if batch_size == 1:
                    recorder.record(evaluate_here(function, batch))
                else:
                    recorder.record(evaluate_on_workers(function, batch, n_jobs))

            records = engine.ledger.last_seen()
            ending = ""
            if recorder.stopped:
                ending = "A callback stopped the search."
            elif engine.has_run_out:
                ending = RAN_OUT
            elif not engine.rows_left(records):
                ending = "Every feasible candidate has been tried."
            result = engine.result(records, ending)
        except BaseException as error:
            engine.release(owner)
            engine.attach_history(error)
            raise
    _warn_if_uninformative(result)
    return result
