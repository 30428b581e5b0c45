"""The one loop: ask for samples, tell their values."""

import threading
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from itertools import islice
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..._core import Array
from ..._core.parallel import single_threaded_blas
from ..._persistence import public
from ..._validation import check_count, name_some
from ..propose.candidates import Catalogue, LatentBox
from ..propose.proposer import Proposer
from ..settings import Settings
from ..space.constraints import Constraints
from ..space.samples import check_samples, check_value
from .result import SearchResult, build_result
from .sqlite import StudyFile
from .translation import Translator
from .trial import Trial


def _state(value: float) -> str:
    return "complete" if np.isfinite(value) else "failed"


def _detached(trial: Trial) -> Trial:
    return replace(trial, latent=trial.latent.copy(), sample=trial.sample.copy())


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

    def __init__(
        self,
        settings: Settings,
        storage: Any = None,
        constraints: Any = None,
        candidates: Any = None,
        noisy: bool | str = "auto",
    ) -> None:
        if not isinstance(noisy, bool | np.bool_) and noisy != "auto":
            raise ValueError(f"noisy must be True, False or 'auto'; got {noisy!r}.")
        self._settings, self._noisy = settings, noisy
        self._constraints = Constraints(constraints, settings.sample_shape)
        self._catalogue = None
        if candidates is not None:
            X = self._check_samples(candidates, "candidates")
            self._catalogue = Catalogue(settings, self._constraints, X)
        self._domain = self._catalogue or LatentBox(settings, self._constraints)
        self._file = None
        if storage is not None:
            self._file = StudyFile(storage, settings.seed, settings.sample_shape)
            self._settings = replace(settings, seed=self._file.seed)
        self._proposer = Proposer(self._settings, self._domain)
        self._lock = threading.RLock()
        self._trials: list[Trial] = []
        self._translate = Translator(settings.space, self._catalogue)
        with self._transaction():
            pass  # reads the file, so that a damaged one is refused now

    def __repr__(self) -> str:
        states = [trial.state for trial in self._trials]
        counts = ", ".join(f"{states.count(s)} {s}" for s in ("complete", "failed", "pending"))
        return f"Study({counts})"

    def __reduce__(self) -> Any:
        raise TypeError("A Study is not pickled. Give it storage, and reopen that file.")

    def _check_samples(self, given: Any, name: str) -> Array:
        return check_samples(given, self._settings.sample_shape, name, self._settings.feature_names)

    @contextmanager
    def _transaction(self) -> Iterator[list[Trial]]:
        """The current trials, to change in place. If the block raises, nothing has changed."""
        with self._lock, single_threaded_blas():
            with self._file.transaction() if self._file else nullcontext():
                trials = self._translate(self._file.read()) if self._file else list(self._trials)
                yield trials
            self._trials = trials

    def _append(self, trials: list[Trial], latent: Array, sample: Array, **fields: Any) -> Trial:
        fields = {"state": "pending", "value": np.nan, **fields}
        sample = sample.reshape(self._settings.sample_shape).copy()
        trial = Trial(id=len(trials), latent=latent, sample=sample, **fields)
        if self._file:
            self._file.insert(trial)
        trials.append(trial)
        return trial

    def _append_real(self, trials: list[Trial], sample: Array, **fields: Any) -> Trial:
        index = self._catalogue.find(sample) if self._catalogue else None
        latent = self._settings.space.encode(sample[None])[0]
        return self._append(trials, latent, sample, index=index, **fields)

    def _propose(self, trials: list[Trial], n: int) -> list[Trial]:
        if self._catalogue:
            n = min(n, len(self._catalogue.remaining(trials)))
        new = []
        for _ in range(n):
            latent, sample, row = self._proposer.propose(trials)
            new.append(self._append(trials, latent, sample, origin=self._domain.origin, index=row))
        return new

    def ask(self, n: int = 1) -> list[Trial]:
        """Propose samples to evaluate, distinct from each other and from all earlier trials.

        Parameters
        ----------
        n : int, default=1
            How many. A study has no budget: ask for as long as you like.

        Returns
        -------
        list of Trial
            Pending trials. There are fewer than ``n`` only when ``candidates`` runs out.
        """
        check_count("n", n)
        with self._transaction() as trials:
            return [_detached(trial) for trial in self._propose(trials, n)]

    def tell(self, trial_or_id: Trial | int, value: float) -> None:
        """Record a trial's value. Telling it again corrects the value, with a warning.

        Parameters
        ----------
        trial_or_id : Trial or int
            A trial of this study, or its ``id``.
        value : float
            Lower is better. NaN or infinity marks a failure.
        """
        self._tell(trial_or_id, check_value(value), None)

    def _tell(self, trial_or_id: Trial | int, value: float, error: str | None) -> None:
        number = trial_or_id.id if isinstance(trial_or_id, Trial) else trial_or_id
        if isinstance(number, bool) or not isinstance(number, Integral):
            raise TypeError(f"tell needs one Trial or its integer id; got {trial_or_id!r}.")
        with self._transaction() as trials:
            if not 0 <= number < len(trials):
                known = f"Ids run from 0 to {len(trials) - 1}." if trials else "Call ask first."
                raise ValueError(f"This study has no trial with id {number}. {known}")
            old = trials[number]
            if isinstance(trial_or_id, Trial) and not (
                np.array_equal(trial_or_id.latent, old.latent)
                or np.array_equal(trial_or_id.sample, old.sample)
            ):
                raise ValueError(f"This trial with id {number} belongs to another study.")
            trials[number] = replace(old, state=_state(value), value=value, error=error)
            if self._file:
                self._file.update(trials[number])
        if old.state != "pending" and not np.array_equal(old.value, value, equal_nan=True):
            warnings.warn(
                f"Trial {number} was corrected from {old.value} to {value}.", stacklevel=3
            )

    def add(self, sample: ArrayLike, value: float) -> Trial:
        """Record an observation made outside the study. It may lie outside the bounds.

        Parameters
        ----------
        sample : array-like
            One sample like the training data, not a latent point.
        value : float
            Its value. NaN or infinity marks a failure.

        Returns
        -------
        Trial
            The new trial.
        """
        X, value = self._check_samples(sample, "sample"), check_value(value)
        if len(X) != 1:
            raise ValueError(f"add takes one sample; got {len(X)}. Call it once for each.")
        with self._transaction() as trials:
            trial = self._append_real(
                trials, X[0], origin="added", state=_state(value), value=value
            )
            return _detached(trial)

    def _start_from(self, X: Array, y: Sequence[float] | None) -> None:
        """Record ``x0`` and ``y0``, but not again where a reopened study holds them."""
        if y is None and len(X) > self._settings.budget:
            raise ValueError(
                f"x0 has {len(X)} samples to evaluate, but the budget is {self._settings.budget}. "
                "Raise n_iter, or pass their values as y0."
            )
        if y is None and (bad := [k for k, x in enumerate(X) if self._constraints.violation(x)]):
            raise ValueError(f"Row {name_some(bad)} of x0 breaks the constraints. Leave it out.")
        with self._transaction() as trials:
            origin = "given" if y is None else "added"
            held = Counter(trial.sample.tobytes() for trial in trials if trial.origin == origin)
            for k, sample in enumerate(X):
                held[sample.tobytes()] -= 1
                if held[sample.tobytes()] < 0:
                    told = {} if y is None else {"state": _state(y[k]), "value": y[k]}
                    self._append_real(trials, sample, origin=origin, **told)

    def _claim(self, n: int) -> list[Trial]:
        """Work for ``minimize``: trials that were left pending, then new ones within the budget."""
        with self._transaction() as trials:
            pending = (trial for trial in trials if trial.state == "pending")
            batch = list(islice((t for t in pending if not self._file or self._file.adopt(t)), n))
            if not batch:
                left = self._settings.budget - sum(trial.origin != "added" for trial in trials)
                batch = self._propose(trials, min(n, left))
            return [_detached(trial) for trial in batch]

    @property
    def trials(self) -> list[Trial]:
        """All trials, by id. ``pandas.DataFrame(study.trials)`` makes a table of them."""
        with self._transaction() as trials:
            return [_detached(trial) for trial in trials]

    def result(self) -> SearchResult:
        """The best sample so far, and the history.

        Returns
        -------
        SearchResult
            A snapshot, which later calls do not change.
        """
        return self._result("")

    def _catalogue_is_spent(self) -> bool:
        return self._catalogue is not None and not len(self._catalogue.remaining(self._trials))

    def _result(self, ending: str, bare: bool = False) -> SearchResult:
        """With ``bare``, neither the file nor the surrogate is touched."""
        trials = [_detached(trial) for trial in self._trials] if bare else self.trials
        with self._lock, single_threaded_blas():
            beliefs = None if bare else self._proposer.beliefs(trials)
            outside = () if bare else (t for t in trials if t.origin != self._domain.origin)
            infeasible = {t.id for t in outside if self._constraints.violation(t.sample)}
            return build_result(trials, self._settings, beliefs, self._noisy, ending, infeasible)
