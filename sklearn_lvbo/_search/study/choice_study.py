"""A search that a person drives by choosing among a few samples."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from ..._core.numerics.parallel import single_threaded_blas
from ..._persistence import public
from ..._validation import check_count
from ..objectives.named import Goals
from ..options import Settings
from ..samplers.choice_rows import RowOptions
from ..samplers.choice_samples import NewOptions
from ..space.domain import Domain
from .choice_page import ChoicePage
from .choice_result import ChoiceResult
from .record import COMPLETE, Record
from .round import count_trials
from .sqlite import SQLiteStorage
from .storage import MemoryStorage, Storage
from .translation import Translator
from .trial import Trial, are_the_same, id_of, trial_of
from .watch import StrayWatch

MOST_OPTIONS = 25


def check_n_options(name: str, n: Any) -> None:
    """Refuse a round that offers no choice, or more than a person can compare."""
    check_count(name, n, least=2)
    if n > MOST_OPTIONS:
        raise ValueError(f"{name} must be from 2 to {MOST_OPTIONS} options; got {n}.")


@public
class ChoiceStudy:
    """A search by choice. Make one with :meth:`LatentBayesOptimizer.create_choice_study`.

    In each round a person sees a few samples, and chooses the closest to what they have in mind.
    With ``storage``, each call is on the disk before it returns.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.datasets import load_digits
    >>> from sklearn.decomposition import PCA
    >>> from sklearn_lvbo import LatentBayesOptimizer
    >>> digits = load_digits().images
    >>> optimizer = LatentBayesOptimizer(PCA(2), random_state=0).fit(digits)
    >>> study = optimizer.create_choice_study(candidates=digits)
    >>> for _ in range(8):  # a simulated person, who has digit 42 in mind
    ...     options = study.ask(9)
    ...     study.choose(min(options, key=lambda t: np.linalg.norm(t.sample - digits[42])))
    >>> study.result().best_index
    42
    """

    def __init__(self, settings: Settings, domain: Domain, storage: Any) -> None:
        self._domain = domain
        self._lock = threading.RLock()
        self._translator = Translator(domain)
        self._strays = StrayWatch(domain)
        self._storage: Storage = MemoryStorage(settings.seed)
        if storage is not None:
            self._storage = SQLiteStorage(storage, settings.seed, domain.form, by_choice=True)
        with self._page(write=False):
            pass  # so that a damaged file is refused now
        self._options: NewOptions | RowOptions
        if domain.catalogue is None:
            self._options = NewOptions(domain, settings.init)
        else:
            self._options = RowOptions(domain, domain.catalogue)

    @contextmanager
    def _page(self, write: bool) -> Iterator[ChoicePage]:
        with self._lock, single_threaded_blas(), self._storage.transaction(write):
            yield ChoicePage(self._storage, self._translator)

    def _trials(self, page: ChoicePage, records: Sequence[Record]) -> list[Trial]:
        n_judged = count_trials(page.answered)
        trials = (trial_of(record, self._domain.form, Goals()) for record in records)
        return [replace(t, state=COMPLETE) if t.id < n_judged else t for t in trials]

    def __repr__(self) -> str:
        with self._page(write=False) as page:
            return f"ChoiceStudy({len(page.answered)} choices)"

    def __reduce__(self) -> Any:
        raise TypeError("A ChoiceStudy is not pickled. Give it storage, and reopen that file.")

    def ask(self, n: int = 9) -> list[Trial]:
        """The options to show. Until one is chosen, the same ``n`` gives the same ones.

        Parameters
        ----------
        n : int, default=9
            How many, from 2 to 25.

        Returns
        -------
        list of Trial
            First the favourite, if there is one, and then new samples. There are fewer than ``n``
            only when ``candidates`` or the rules leave no more.
        """
        check_n_options("n", n)
        with self._page(write=True) as page:
            shown = [] if page.waiting is None else [page.records[k] for k in page.waiting.shown]
            if len(shown) != n or not all(self._domain.allows(record.point) for record in shown):
                shown = self._start_round(page, n)
        self._strays.check([record.point for record in shown])
        return self._trials(page, shown)

    def _start_round(self, page: ChoicePage, n: int) -> list[Record]:
        favourite = page.favourite(self._domain.allows)
        rng = np.random.default_rng([self._storage.seed, len(page.answered)])
        if favourite is None:
            points = self._options.propose(page.choices, None, n, rng)
        else:
            points = self._options.propose(page.choices, favourite.point, n - 1, rng)
        return page.show(favourite, points)

    def choose(self, trial: Trial | int | Sequence[Trial | int]) -> None:
        """Record which option is the closest. It becomes the favourite.

        Parameters
        ----------
        trial : Trial, int, or a list of them
            An option of the last ``ask``, or its ``id``. Several make a tie, and all of them say
            that none is closer than another.
        """
        given = list(trial) if isinstance(trial, list | tuple | set | np.ndarray) else [trial]
        if not given:
            raise ValueError("choose needs an option. If none is closer, pass all of them.")
        with self._page(write=True) as page:
            page.answer({self._find(page, option) for option in given})

    def _find(self, page: ChoicePage, option: Any) -> int:
        number = id_of(option, "choose needs a Trial or its integer id, or a list of them")
        if page.waiting is None:
            raise ValueError("No round waits for a choice. Call ask, or undo to change the last.")
        if number not in page.waiting.shown:
            raise ValueError(
                f"Trial {number} is not an option now. The ids are {list(page.waiting.shown)}."
            )
        (own,) = self._trials(page, [page.records[number]])
        if isinstance(option, Trial) and not are_the_same(option, own):
            raise ValueError(
                f"This trial with id {number} belongs to another study, or to a round that was "
                "undone or replaced. Choose among the options of the last ask."
            )
        return number

    def undo(self) -> None:
        """Take back the last choice, and forget what was shown after it.

        Its round waits for a choice again, and ``ask`` gives its options.
        """
        with self._page(write=True) as page:
            if not page.answered:
                raise ValueError("There is no choice to undo.")
            page.take_back()

    def result(self) -> ChoiceResult:
        """The favourite so far, and the history.

        Returns
        -------
        ChoiceResult
            A snapshot, which later calls do not change.
        """
        with self._page(write=False) as page:
            record = page.favourite(self._domain.allows)
            message = self._message(page, record)
        trials = self._trials(page, page.records)
        favourite = None if record is None else trials[record.id]
        return ChoiceResult(
            favourite=favourite,
            best_sample=None if favourite is None else favourite.sample.copy(),
            best_index=None if favourite is None else favourite.index,
            x=None if favourite is None else favourite.latent.tolist(),
            success=favourite is not None,
            n_rounds=len(page.answered),
            shown=[[trials[k] for k in each.shown] for each in page.answered],
            chosen=[[trials[k] for k in each.chosen or ()] for each in page.answered],
            trials=trials,
            message=message,
        )

    def _message(self, page: ChoicePage, favourite: Record | None) -> str:
        remarks = [f"Made {len(page.answered)} choices."]
        if favourite is not page.favourite(lambda point: True):
            remarks.append("Today's constraints, columns or catalogue rule out the last chosen.")
        catalogue = self._domain.catalogue
        if catalogue and not len(catalogue.remaining([record.point for record in page.records])):
            remarks.append("Every allowed row of the catalogue has been shown.")
        return " ".join(remarks)
