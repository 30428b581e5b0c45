"""A search that the user drives: ask for samples, tell their values."""

from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..._core import Array
from ..._persistence import public
from ..._validation import check_count
from .engine import Engine, warn_if_corrected
from .outputs import outcome_of
from .record import COMPLETE, FAILED, PENDING, Record
from .result import SearchResult
from .trial import Trial, trial_of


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

    def tell(self, trial_or_id: Trial | int, value: Any) -> None:
        """Record a trial's value. Telling it again corrects the value, with a warning.

        If the file cannot be written, the study keeps the value and saves it with its next change.

        Parameters
        ----------
        trial_or_id : Trial or int
            A trial of this study, or its ``id``.
        value : float or dict
            Lower is better. NaN or infinity marks a failure. A study with ``objectives`` takes
            outputs by name, of which some may be NaN or left out.
        """
        outcome = outcome_of(self._engine.goals, value)
        old = self._find(trial_or_id)
        try:
            self._ledger.settle(old.id, outcome)
        except OSError as error:
            self._engine.attach_history(error)
            raise
        warn_if_corrected(old, outcome)
        self._engine.check_outputs(old.id)

    def _find(self, trial_or_id: Trial | int) -> Record:
        number = trial_or_id.id if isinstance(trial_or_id, Trial) else trial_or_id
        if isinstance(number, bool) or not isinstance(number, Integral):
            raise TypeError(f"tell needs one Trial or its integer id; got {trial_or_id!r}.")
        records = self._ledger.read()
        if not 0 <= number < len(records):
            known = f"Ids run from 0 to {len(records) - 1}." if records else "Call ask first."
            raise ValueError(f"This study has no trial with id {number}. {known}")
        record = records[number]
        if isinstance(trial_or_id, Trial):
            # The latent differs under another reducer, and the sample if the user changed it.
            same_latent = np.array_equal(trial_or_id.latent, record.point.latent)
            same_sample = np.array_equal(
                *map(np.ravel, (trial_or_id.sample, self._trial(record).sample))
            )
            if not (same_latent or same_sample):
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
        X = self._form.check(sample, "sample")
        outcome = outcome_of(self._engine.goals, value)
        if len(X) != 1:
            raise ValueError(f"add takes one sample; got {len(X)}. Call it once for each.")
        record = self._engine.add(X[0], outcome)
        self._engine.check_outputs(record.id)
        return self._trial(record)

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
        samples = self._form.check(X, "X")
        pairs = zip(self._engine.goals.names, self._engine.predict(samples), strict=True)
        return {name: Prediction(*pair) for name, pair in pairs}

    @property
    def trials(self) -> list[Trial]:
        """All trials, by id. ``pandas.DataFrame(study.trials)`` makes a table of them."""
        return [self._trial(record) for record in self._ledger.read()]

    def result(self) -> SearchResult:
        """The best sample so far, and the history.

        Returns
        -------
        SearchResult
            A snapshot, which later calls do not change.
        """
        return self._engine.result(self._ledger.read())
