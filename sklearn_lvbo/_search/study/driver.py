"""Driving a study with a function: batches, failures and callbacks."""

import warnings
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from tqdm.auto import tqdm

from ..._core import Array
from ..space.samples import check_value
from .result import SearchResult
from .study import Study
from .trial import Trial

ON_ERROR = ("raise", "record")

# A trial's id, and its value or the exception that took its place.
_Outcome = tuple[int, Any, Exception | None]


def _evaluate(func: Callable[[Array], Any], number: int, sample: Array) -> _Outcome:
    # Returned, not raised, since joblib would drop the rest of the batch.
    try:
        return number, func(sample), None
    except Exception as error:
        return number, np.nan, error


def check_callbacks(callback: Any) -> list[Callable[[SearchResult], Any]]:
    """One callback or several, as scikit-optimize takes them."""
    callbacks = callback if isinstance(callback, list | tuple) else [callback]
    if callback is not None and not all(map(callable, callbacks)):
        raise TypeError(f"callback must be a function or a list of them; got {callback!r}.")
    return [] if callback is None else list(callbacks)


def _record(
    study: Study, outcomes: Iterable[_Outcome], on_error: str, after_each: Callable[[], None]
) -> None:
    """Tell each value as it arrives. An error waits until the running evaluations are told."""
    first_error = None
    for number, value, error in outcomes:
        try:
            if error is not None and on_error == "raise":
                raise error
            study._tell(
                number,
                check_value(value),
                None if error is None else f"{type(error).__name__}: {error}",
            )
            after_each()
        except Exception as problem:
            first_error = first_error or problem
    if first_error is not None:
        raise first_error


def _attach_history(error: BaseException, study: Study) -> None:
    ending = f"Interrupted by {type(error).__name__}."
    try:
        result = study._result(ending)
    except Exception:
        # The surrogate or the file may be what failed, so fall back on the bare trials.
        result = study._result(ending, bare=True)
    error.result = result  # type: ignore[attr-defined]
    error.add_note(
        f"The {result.nfev} finished evaluations are in this exception's `result` attribute "
        "(at a prompt: sys.last_value.result)."
    )


def run(
    study: Study,
    func: Callable[[Array], Any],
    *,
    callbacks: list[Callable[[SearchResult], Any]],
    batch_size: int = 1,
    on_error: str = "raise",
    n_jobs: int | None = None,
    verbose: int = 0,
) -> SearchResult:
    """Evaluate until the budget is spent, the catalogue runs out or a callback says stop."""
    budget, stops = study._settings.budget, []
    spent = sum(trial.origin != "added" and trial.state != "pending" for trial in study.trials)
    with ExitStack() as stack:
        if verbose:
            bar = stack.enter_context(tqdm(desc="Search", total=budget, initial=spent))
        if batch_size > 1:
            pool = Parallel(
                n_jobs, return_as="generator_unordered", batch_size=1, pre_dispatch="all"
            )
            parallel = stack.enter_context(pool)

        def evaluate(batch: list[Trial]) -> Iterable[_Outcome]:
            if batch_size == 1:
                return [_evaluate(func, batch[0].id, batch[0].sample)]
            return parallel(delayed(_evaluate)(func, trial.id, trial.sample) for trial in batch)

        def after_each() -> None:
            if verbose:
                bar.update()
            if callbacks:
                result = study.result()
                stops.extend([callback(result) for callback in callbacks])

        try:
            while not any(stops) and (batch := study._claim(batch_size)):
                _record(study, evaluate(batch), on_error, after_each)
            ending = "A callback stopped the search." if any(stops) else ""
            if not ending and study._catalogue_is_spent():
                ending = "Every feasible candidate has been tried."
            result = study._result(ending)
        except BaseException as error:
            _attach_history(error, study)
            raise

    values = result.func_vals[~np.isnan(result.func_vals)]
    if not len(values):
        errors = [trial.error for trial in result.trials if trial.error]
        reason = f"The first error was {errors[0]}" if errors else "Check the objective."
        warnings.warn(f"Every evaluation failed. {reason}", stacklevel=3)
    elif len(values) > 1 and np.ptp(values) == 0:
        warnings.warn(
            f"All {len(values)} objective values were equal, so the search had nothing to follow. "
            "Check that the objective depends on the sample.",
            stacklevel=3,
        )
    return result
