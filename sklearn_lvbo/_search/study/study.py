"""A search that the user drives: ask for samples, tell their values."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..._core import Array
from ..._persistence import public
from ..._validation import check_count
from ..space.point import ADDED, ALTERED, Point, rows_of
from .engine import Engine, warn_if_corrected
from .observations import extend
from .outputs import known_names, outcome_of
from .record import COMPLETE, FAILED, PENDING, Record
from .result import SearchResult
from .trial import Trial, are_the_same, id_of, trial_of


class Prediction(NamedTuple):
    """An output's mean and deviation at each of some samples."""

    mean: Array
    std: Array


@public
class Study:
    """A search that you drive. Make one with :meth:`LatentBayesOptimizer.create_study`.

    Trials may be told in any order and at any time. With ``storage``, each call is on the disk
    before it returns, and sees what other processes have done.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.decomposition import PCA
    >>> from sklearn_lvbo import LatentBayesOptimizer
    >>> study = LatentBayesOptimizer(PCA(2), random_state=0).fit(load_iris().data).create_study()
    >>> for _ in range(5):
    ...     for trial in study.ask(3):
    ...         study.tell(trial, abs(trial.sample[0] - 6))
    >>> study.result().nfev
    15
    """

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._ledger = engine.ledger
        self._form = engine.settings.form

    def _trial(self, record: Record) -> Trial:
        return trial_of(record, self._form, self._engine.goals)

    def __repr__(self) -> str:
        states = [self._trial(record).state for record in self._ledger.last_seen()]
        counts = (f"{states.count(state)} {state}" for state in (COMPLETE, FAILED, PENDING))
        return f"Study({', '.join(counts)})"

    def __reduce__(self) -> Any:
        raise TypeError("A Study is not pickled. Give it storage, and reopen that file.")

    def ask(self, n: int = 1) -> list[Trial]:
        """Propose samples to evaluate, distinct from each other and from all earlier trials.

        Parameters
        ----------
        n : int, default=1
            How many, up to 10,000. A study has no budget: ask for as long as you like.

        Returns
        -------
        list of Trial
            Pending trials. There are fewer than ``n`` only when ``candidates`` or ``columns``
            leaves no more.
        """
        check_count("n", n)
        return [self._trial(record) for record in self._engine.ask(n)]

    def tell(self, trial_or_id: Trial | int, value: Any, *, sample: Any = None) -> None:
        """Record a trial's value. Telling it again corrects the value, with a warning.

        If the file cannot be written, the study keeps the value and saves it with its next change.

        Parameters
        ----------
        trial_or_id : Trial or int
            A trial of this study, or its ``id``.
        value : float or dict
            Lower is better. NaN or infinity marks a failure. A study with ``objectives`` takes
            outputs by name, of which some may be NaN or left out.
        sample : array-like, Series or dict, optional
            What was really made, where it differs from the proposal. A dict need hold only the
            columns that differ.
        """
        outcome = outcome_of(self._engine.goals, value)
        old = self._find(trial_or_id)
        point = None if sample is None else self._point_as_made(old, sample)
        try:
            self._ledger.settle(old.id, outcome, point)
        except OSError as error:
            self._engine.attach_history(error)
            raise
        warn_if_corrected(old, outcome)
        self._engine.check_outputs(old.id)

    def _point_as_made(self, old: Record, sample: Any) -> Point | None:
        if isinstance(sample, Mapping) and self._form.named is not None:
            sample = {**self._form.table.series(old.point.as_told), **sample}
        made = self._one_sample(sample, "tell")
        if np.array_equal(made, old.point.as_told, equal_nan=True):
            return None
        origin = ADDED if old.point.origin == ADDED else ALTERED
        with self._engine.computing():
            return self._engine.domain.point_of_sample(made, origin)

    def _one_sample(self, sample: Any, method: str) -> Array:
        X = self._form.check(sample, "sample")
        if len(X) != 1:
            raise ValueError(f"{method} takes one sample; got {len(X)}. extend takes many.")
        return X[0]

    def _find(self, trial_or_id: Trial | int) -> Record:
        number = id_of(trial_or_id, "tell needs one Trial or its integer id")
        records = self._ledger.read()
        if not 0 <= number < len(records):
            known = f"Ids run from 0 to {len(records) - 1}." if records else "Call ask first."
            raise ValueError(f"This study has no trial with id {number}. {known}")
        record = records[number]
        must_match = isinstance(trial_or_id, Trial) and record.point.origin != ALTERED
        if must_match and not are_the_same(trial_or_id, self._trial(record)):
            raise ValueError(f"This trial with id {number} belongs to another study.")
        return record

    def add(self, sample: ArrayLike, value: Any) -> Trial:
        """Record an observation made outside the study. It may lie outside the bounds.

        Parameters
        ----------
        sample : array-like
            One sample like the training data, not a latent point.
        value : float or dict
            As in :meth:`tell`.

        Returns
        -------
        Trial
            The new trial.
        """
        flat = self._one_sample(sample, "add")
        record = self._engine.add(flat, outcome_of(self._engine.goals, value))
        self._engine.check_outputs(record.id)
        return self._trial(record)

    def extend(self, X: Any, y: Any) -> list[Trial]:
        """Record a table of outside observations. Rows that the study holds are not added again.

        A known sample with another value counts as a replicate. But if most rows that were added
        earlier come again, it corrects the stored value, with a warning.

        Parameters
        ----------
        X : data frame or array-like of shape (n_samples, ...)
            Samples like the training data. The model estimates a blank from the nearest examples.
        y : array-like, dict of lists, list of dict, or data frame
            Their values or outputs. A row with none is pending; infinity marks a failure.

        Returns
        -------
        list of Trial
            The trial of each row.
        """
        records = extend(self._engine, self._form.check(X, "X", blanks=True), y)
        return [self._trial(record) for record in records]

    def predict(self, X: ArrayLike) -> dict[str, Prediction]:
        """What the study's surrogates expect of any samples.

        Parameters
        ----------
        X : array-like of shape (n_samples, ...)
            Samples like the training data, not latent points.

        Returns
        -------
        dict
            For each objective and limited output, a pair ``(mean, std)`` of arrays in its own
            units. The deviation leaves out measurement noise. A plain number is named "value".
        """
        samples = self._form.check(X, "X", blanks=True)
        pairs = zip(self._engine.goals.names, self._engine.predict(samples), strict=True)
        return {name: Prediction(*pair) for name, pair in pairs}

    @property
    def trials(self) -> list[Trial]:
        """All trials, by id."""
        return [self._trial(record) for record in self._ledger.read()]

    def to_frame(self) -> Any:
        """The trials as a table.

        Returns
        -------
        pandas.DataFrame
            A row for each trial, by id: its features, its outputs, its ``state`` and its
            ``origin``. A name that is taken already gets an underscore at its end.
        """
        records = self._ledger.read()
        frame = self._form.table.frame(rows_of([record.point for record in records], self._form))
        outputs = dict.fromkeys([*self._engine.goals.names, *known_names(records)])
        columns = [(name, [r.told.get(name, np.nan) for r in records]) for name in outputs]
        trials = [self._trial(record) for record in records]
        columns.append(("state", [trial.state for trial in trials]))
        columns.append(("origin", [trial.origin for trial in trials]))
        added: dict[str, list[Any]] = {}
        for name, values in columns:
            while name in frame or name in added:
                name += "_"
            added[name] = values
        return frame.join(type(frame)(added)).rename_axis("id")

    def result(self) -> SearchResult:
        """The best sample so far, and the history.

        Returns
        -------
        SearchResult
            A snapshot, which later calls do not change.
        """
        return self._engine.result(self._ledger.read())
