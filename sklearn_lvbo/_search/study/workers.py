"""Evaluating a batch of samples: here, on joblib's workers, or on a Dask cluster."""

import pickle
import traceback
from collections.abc import Callable, Iterator
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import cloudpickle
import numpy as np
from joblib import Parallel, delayed, effective_n_jobs
from joblib.parallel import get_active_backend

from ..._core import Array
from ..objectives.named import Goals
from .outputs import outcome_of
from .record import Outcome

Batch = dict[int, Array]  # samples by trial id


@dataclass(frozen=True)
class Function:
    """The user's black box, and the goals by which its answers are read."""

    call: Callable[[Array], Any]
    goals: Goals


class WorkerTraceback(Exception):
    """The frames of an exception in another process, as text."""


class Raised:
    """An exception that can leave a worker, even if it would not survive pickling."""

    def __init__(self, error: Exception) -> None:
        self.error = error
        self.summary = f"{type(error).__name__}: {error}"

    def __reduce__(self) -> Any:
        error = self.error
        # A constructor with arguments of its own cannot be called again, but can be skipped.
        without_constructor = _Call(_new_exception, type(error), error.args, vars(error))
        forms = []
        for form in (error, without_constructor):
            with suppress(Exception):
                forms.append(cloudpickle.dumps(form))
        return _arrive, (forms, self.summary, "".join(traceback.format_exception(error)))


class _Call:
    """Unpickles as the result of a call."""

    def __init__(self, function: Callable[..., Any], *arguments: Any) -> None:
        self._call = function, arguments

    def __reduce__(self) -> Any:
        return self._call


def _new_exception(kind: type[Exception], args: tuple[Any, ...], state: Any) -> Exception:
    error = kind.__new__(kind)
    error.args = args
    vars(error).update(state)
    return error


def _arrive(forms: list[bytes], summary: str, frames: str) -> Raised:
    """The first form that unpickles as it was, or else a RuntimeError with the same words."""
    raised = Raised(RuntimeError(summary))
    for form in forms:
        with suppress(Exception):
            if (rebuilt := Raised(pickle.loads(form))).summary == summary:
                raised = rebuilt
                break
    raised.summary = summary
    raised.error.__cause__ = WorkerTraceback(f"\n{frames}")
    return raised


class Evaluation(NamedTuple):
    """A trial's outcome, or why it has none. ``misuse`` is a returned value of the wrong kind."""

    id: int
    outcome: Outcome = Outcome(np.nan)
    raised: Raised | None = None
    misuse: bool = False


def _evaluate(func: Function, number: int, sample: Array) -> Evaluation:
    # Errors are returned, not raised, since joblib would drop the rest of the batch.
    try:
        returned = func.call(sample)
    except Exception as error:
        return Evaluation(number, raised=Raised(error))
    try:
        return Evaluation(number, outcome_of(func.goals, returned))
    except TypeError as error:
        return Evaluation(number, raised=Raised(error), misuse=True)


def evaluate_here(func: Function, batch: Batch) -> Iterator[Evaluation]:
    """One after the other, in this process."""
    for number, sample in batch.items():
        yield _evaluate(func, number, sample)


def _on_joblib(func: Function, batch: Batch, n_jobs: int | None) -> Iterator[Evaluation]:
    parallel = Parallel(n_jobs, return_as="generator_unordered", batch_size=1, pre_dispatch="all")
    with suppress(BrokenProcessPool):
        yield from parallel(delayed(_evaluate)(func, *item) for item in batch.items())


def _on_dask(func: Function, batch: Batch, backend: Any) -> Iterator[Evaluation]:
    """Straight to the client, because joblib waits for ever for a task whose worker died."""
    from distributed import KilledWorker, as_completed

    options = {"pure": False} | backend.submit_kwargs
    futures = [backend.client.submit(_evaluate, func, *item, **options) for item in batch.items()]
    for future in as_completed(futures, loop=backend.client.loop):
        with suppress(KilledWorker):
            yield future.result()


def evaluate_on_workers(func: Function, batch: Batch, n_jobs: int | None) -> Iterator[Evaluation]:
    """Each as soon as it is done. A sample that kills its worker gets an error."""
    backend, _ = get_active_backend()
    if effective_n_jobs(n_jobs) == 1 and (n_jobs == 1 or not hasattr(backend, "client")):
        yield from evaluate_here(func, batch)
        return

    unfinished = dict(batch)
    on_dask = hasattr(backend, "client") and hasattr(backend, "submit_kwargs")
    for evaluation in (
        _on_dask(func, batch, backend) if on_dask else _on_joblib(func, batch, n_jobs)
    ):
        del unfinished[evaluation.id]
        yield evaluation

    # A death takes other evaluations with it. Alone, each shows whether it was the cause.
    for number, sample in unfinished.items():
        if len(batch) > 1:
            yield from evaluate_on_workers(func, {number: sample}, n_jobs)
        else:
            error = RuntimeError(
                f"Trial {number} killed its worker, as a crash or a lack of memory would. Under "
                "on_error='record', such a trial counts as failed and the search goes on."
            )
            yield Evaluation(number, raised=Raised(error))
