"""The one loop, behind both ``Study`` and ``minimize``."""

import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np

from ..._core import Array
from ..._core.numerics.parallel import single_threaded_blas
from ..acquisition.criteria import log_expected_improvement
from ..models.fitter import LatentModeller, ModelOptions
from ..objectives.history import History
from ..objectives.named import Goals
from ..options import Settings
from ..parts import Proposer
from ..space.point import ADDED
from .leases import Claim, Owner
from .ledger import Ledger, Page
from .outputs import check_names, goals_for
from .record import Outcome, Record, history_of
from .report import Reporter
from .result import SearchResult
from .sqlite import SQLiteStorage
from .storage import MemoryStorage, Storage
from .translation import Translator
from .watch import StrayWatch

MOST_AT_ONCE = 10_000  # proposals, each of which is compared with all before it

RAN_OUT = "The search found no untried sample that meets the rules of the columns."

# A process may die for reasons of its own. But if it keeps dying on one trial, the trial first
# runs alone, with a warning, and then counts as failed.
_DEATHS_TO_SUSPECT = 2
_DEATHS_TO_FAIL = 3


def warn_if_corrected(old: Record, new: Outcome) -> None:
    """Say so when an outcome replaces another."""
    if old.outcome is not None and not old.outcome.says(new):
        warnings.warn(f"Trial {old.id} was corrected from {old.outcome} to {new}.", stacklevel=4)


def _check_acquisition(options: ModelOptions, goals: Goals) -> None:
    first, *others = goals.objectives
    if (others or first.target is not None) and options.criterion is not log_expected_improvement:
        raise ValueError("Several objectives, or a number to hit, need acquisition='ei'.")


class Engine:
    """Joins a ledger of trials to a proposer, under today's rules."""

    def __init__(
        self,
        settings: Settings,
        storage: Any = None,
        constraints: Any = None,
        candidates: Any = None,
        noisy: bool | str = "auto",
        objectives: Any = None,
        limits: Any = None,
        matches_a_target: bool = False,
    ) -> None:
        if objectives is not None:  # before a file is made
            _check_acquisition(settings.model, Goals.of(objectives, limits))
        if not isinstance(noisy, bool | np.bool_) and noisy != "auto":
            raise ValueError(f"noisy must be True, False or 'auto'; got {noisy!r}.")
        self.settings = settings
        self.domain = settings.domain(constraints, candidates)
        self._lock = threading.RLock()

        self.has_run_out = False
        self._strays = None if matches_a_target else StrayWatch(self.domain)

        store: Storage = MemoryStorage(settings.seed)
        if storage is not None:
            store = SQLiteStorage(storage, settings.seed, settings.form)
        self.ledger = Ledger(store, Translator(self.domain))
        self.goals = goals_for(objectives, limits, store.goals, self.ledger.last_seen())
        _check_acquisition(settings.model, self.goals)
        store.goals = None if self.goals.is_plain else self.goals
        self._reporter = Reporter(self.domain, settings, self.goals, store.seed, noisy)
        self._predictor = LatentModeller(settings.space, settings.model, store.seed, True)
        self._proposer = Proposer(
            self.domain, settings.model, settings.init, settings.n_initial_points, store.seed
        )

    @contextmanager
    def computing(self) -> Iterator[None]:
        """One thread at a time uses the caches. The matrices are too small for BLAS's threads."""
        with self._lock, single_threaded_blas():
            yield

    def _history(self, records: Sequence[Record]) -> History:
        return history_of(records, self.domain.allows, self.goals)

    def check_outputs(self, number: int) -> None:
        """Raise if a trial that is stored already seems to misspell an output."""
        records = self.ledger.last_seen()
        check_names(self.goals, records[number], records)

    def predict(self, X: Array) -> list[tuple[Array, Array]]:
        """Each modelled output's mean and deviation at real samples."""
        with self.computing():
            history = self._history(self.ledger.read())
            if not history.can_be_modelled:
                raise ValueError(
                    "There is no model yet. Tell every modelled output, and two values that differ."
                )
            modeller = self._proposer.modeller if self.settings.refine else self._predictor
            model = modeller.model(history)
            asked = History.of_values(self.domain.points_of_samples(X, ADDED), np.zeros(len(X)))
            described = model.distance.describe(asked.latents, asked.samples)
            predictions = (part.predict(described) for part in model.parts)
            pairs = zip(self.goals.outputs, predictions, strict=True)
            return [(output.sign * mean, std) for output, (mean, std) in pairs]

    def rows_left(self, records: Sequence[Record]) -> float:
        """How many more trials the catalogue allows."""
        catalogue = self.domain.catalogue
        points = [record.point for record in records]
        return np.inf if catalogue is None else len(catalogue.remaining(points))

    def _propose(self, page: Page, n: int, owner: Owner) -> list[Record]:
        n = int(min(n, self.rows_left(page.records)))
        if n > MOST_AT_ONCE:
            raise ValueError(
                f"At most {MOST_AT_ONCE:,} trials can be proposed at once; got {n:,}. Ask for "
                "fewer, and tell their values before you ask again."
            )
        proposed = []
        for _ in range(n):
            point = self._proposer.propose(self._history(page.records))
            self.has_run_out = point is None
            if point is None:
                break
            proposed.append(page.append(point, owner=owner))
        return proposed

    def ask(self, n: int) -> list[Record]:
        """New pending trials."""
        with self.computing(), self.ledger.write() as page:
            batch = self._propose(page, n, Owner.this_process())
        self._check_batch(batch)
        return batch

    def _check_batch(self, batch: list[Record]) -> None:
        if self._strays is not None:
            self._strays.check([record.point for record in batch])
        if self.has_run_out:
            warnings.warn(RAN_OUT, stacklevel=4)

    def add(self, sample: Array, outcome: Outcome) -> Record:
        """Record an outside observation."""
        with self.computing(), self.ledger.write() as page:
            return page.append(self.domain.point_of_sample(sample, ADDED), outcome)

    def claim(self, n: int, owner: Owner) -> list[Record]:
        """Work for ``minimize``: trials that were left pending, or else new ones in the budget."""
        with self.computing(), self.ledger.write() as page:
            own = [record for record in page.pending if record.point.origin != ADDED]
            allowed = [record for record in own if self.domain.allows(record.point)]
            adopted, remarks = self._adopt(page, allowed, n, owner)
            committed = sum(record.is_paid for record in page.records)
            committed += sum(page.records[record.id].outcome is None for record in allowed)
            batch = adopted or self._propose(page, min(n, self.settings.budget - committed), owner)
        for remark in remarks:
            warnings.warn(remark, stacklevel=5)
        self._check_batch(batch)
        return batch

    def _adopt(
        self, page: Page, pending: list[Record], n: int, owner: Owner
    ) -> tuple[list[Record], list[str]]:
        """Take over trials that nobody is evaluating. Also returns what to warn of."""
        adopted: list[Record] = []
        remarks: list[str] = []
        for record in pending:
            claim = page.claim_on(record).taken_by(owner)
            if claim is None:
                continue
            suspect = claim.deaths >= _DEATHS_TO_SUSPECT
            if len(adopted) == n or (suspect and adopted):
                break
            page.set_claim(record, claim)
            if not suspect:
                adopted.append(record)
                continue
            history = f"The process died {claim.deaths} times while evaluating trial {record.id}."
            if claim.deaths < _DEATHS_TO_FAIL:
                return [record], [
                    *remarks,
                    f"{history} Once more, and that trial counts as failed.",
                ]
            page.settle(record.id, Outcome(np.nan, history))
            remarks.append(f"{history} It counts as failed; a study's tell can correct that.")
        return adopted, remarks

    def release(self, owner: Owner) -> None:
        """Leave an interrupted run's trials to others, if the storage can be reached at once."""
        with suppress(OSError, ValueError), self.ledger.write(wait=False) as page:
            for record in page.pending:
                claim = page.claim_on(record)
                if claim.owner == owner:
                    page.set_claim(record, Claim(None, claim.deaths))

    def result(
        self, records: list[Record], ending: str = "", latest: Sequence[int] = ()
    ) -> SearchResult:
        """Summarise the records. ``latest`` are ids to list last, in the order that they ended."""
        with self.computing():
            history = self._history(records)
            model = self._proposer.modeller.model(history) if history.can_be_modelled else None
            return self._reporter.report(records, history, model, ending, latest)

    def attach_history(self, error: BaseException) -> None:
        """Give an exception the result so far. The storage may have failed, so it is not read."""
        records = self.ledger.last_seen()
        ending = f"Interrupted by {type(error).__name__}."
        if unsaved := self.ledger.n_unsaved:
            cause = f" {error}" if isinstance(error, OSError) else ""
            ending += f"{cause} {unsaved} finished values are not in the study file."
        try:
            result = self.result(records, ending)
        except Exception:  # the surrogate or a constraint failed, so do without both
            history = history_of(records, self.domain.allowed_so_far, self.goals)
            result = self._reporter.report(records, history, None, ending)
        error.result = result  # type: ignore[attr-defined]
        error.add_note(
            f"The {result.nfev} finished evaluations are in this exception's `result` attribute "
            "(at a prompt: sys.last_value.result)."
        )
