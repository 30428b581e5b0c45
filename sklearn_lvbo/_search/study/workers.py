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
from ..objectives import Objective
from ..objectives.outcome import Outcome

Batch = dict[int, Array]  # samples by trial id


@dataclass(frozen=True)
class Function:
    """The user's black box, and the objective that reads its answers."""

    call: Callable[[Array], Any] | Exception  # an exception if a worker could not load it
    objective: Objective

    def __reduce__(self) -> Any:
        # A worker that cannot unpickle its task just dies, so ``_load`` catches the error.
        return _load, (cloudpickle.dumps(self.call), self.objective)


def _load(pickled: bytes, objective: Objective) -> Function:
    try:
        return Function(pickle.loads(pickled), objective)
    except Exception as error:
        cure = "Put its module where the workers can import it, or pass n_jobs=1."
        reason = ImportError(f"A worker cannot load the objective: {error}. {cure}")
        return Function(reason, objective)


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
        forms = []
        for form in (error, (type(error), error.args, vars(error))):
            with suppress(Exception):
                forms.append(cloudpickle.dumps(form))
        return _arrive, (forms, self.summary, "".join(traceback.format_exception(error)))


def _rebuilt(form: bytes) -> Exception:
    error = pickle.loads(form)
    if isinstance(error, tuple):
        kind, args, state = error
        error = kind.__new__(kind)
        error.args = args
        vars(error).update(state)
    return error


def _arrive(forms: list[bytes], summary: str, frames: str) -> Raised:
    """The first form that unpickles as it was, or else a RuntimeError with the same words."""
    raised = Raised(RuntimeError(summary))
    for form in forms:
        with suppress(Exception):
            if (rebuilt := Raised(_rebuilt(form))).summary == summary:
                raised = rebuilt
                break
    raised.summary = summary
    raised.error.__cause__ = WorkerTraceback(f"\n{frames}")
    return raised


class Evaluation(NamedTuple):
    """A trial's outcome, or why it has none. ``misuse`` marks an error that is not the sample's."""

    id: int
    outcome: Outcome = Outcome(np.nan)
    raised: Raised | None = None
    misuse: bool = False


def _evaluate(func: Function, number: int, sample: Array) -> Evaluation:
    # Errors are returned, not raised, since joblib would drop the rest of the batch.
    if isinstance(func.call, Exception):
        return Evaluation(number, raised=Raised(func.call), misuse=True)
    try:
        returned = func.call(sample)
    except Exception as error:
        return Evaluation(number, raised=Raised(error))
    try:
        return Evaluation(number, func.objective.outcome_of(returned))
    except TypeError as error:
        return Evaluation(number, raised=Raised(error), misuse=True)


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


def evaluate(func: Function, batch: Batch, n_jobs: int | None) -> Iterator[Evaluation]:
    """Each as soon as it is done. A sample that kills its worker gets an error."""
    backend, _ = get_active_backend()
    if n_jobs == 1 or (effective_n_jobs(n_jobs) == 1 and not hasattr(backend, "client")):
        yield from (_evaluate(func, *item) for item in batch.items())
        return

    unfinished = dict(batch)
    on_dask = hasattr(backend, "client") and hasattr(backend, "submit_kwargs")
    for evaluation in (
        _on_dask(func, batch, backend) if on_dask else _on_joblib(func, batch, n_jobs)
    ):
        del unfinished[evaluation.id]
        yield evaluation

    # A dying worker also loses other evaluations. Rerun each alone to find the one at fault.
    for number, sample in unfinished.items():
        if len(batch) > 1:
            yield from evaluate(func, {number: sample}, n_jobs)
        else:
            error = RuntimeError(
                f"Trial {number} killed its worker, as a crash or a lack of memory would. Under "
                "on_error='record', such a trial counts as failed and the search goes on."
            )
            yield Evaluation(number, raised=Raised(error))
