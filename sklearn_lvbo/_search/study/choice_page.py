"""The rounds of a search by choice within one transaction, and the changes to them."""

from collections.abc import Callable
from dataclasses import replace

from ..models.choice import Choice
from ..space.point import Point
from .ledger import Page
from .record import Record
from .round import Round, count_trials
from .storage import Storage
from .translation import Translator


class ChoicePage:
    """``answered`` holds the rounds with a choice. ``waiting`` is the one without, or None."""

    def __init__(self, storage: Storage, translator: Translator) -> None:
        self._storage = storage
        self._trials = Page(storage, translator)
        self.records = self._trials.records
        self.answered = storage.read_rounds()
        self.waiting = None
        if self.answered and self.answered[-1].chosen is None:
            self.waiting = self.answered.pop()

    @property
    def choices(self) -> list[Choice]:
        """The answered rounds, as the models take them."""
        choices = []
        for each in self.answered:
            points = tuple(self.records[number].point for number in each.shown)
            choices.append(Choice(points, tuple(map(each.shown.index, each.chosen or ()))))
        return choices

    def favourite(self, allows: Callable[[Point], bool]) -> Record | None:
        """The last chosen trial that today's rules allow. Of a tie, it is the oldest."""
        for each in reversed(self.answered):
            for number in sorted(each.preferred):
                if allows(self.records[number].point):
                    return self.records[number]
        return None

    def _forget_waiting(self) -> None:
        n_trials = count_trials(self.answered)
        self._storage.cut(len(self.answered), n_trials)
        del self.records[n_trials:]
        self.waiting = None

    def show(self, favourite: Record | None, points: list[Point]) -> list[Record]:
        """Start a round, in place of a waiting one."""
        self._forget_waiting()
        shown = [] if favourite is None else [favourite]
        shown += [self._trials.append(point) for point in points]
        if shown:
            self.waiting = Round(tuple(record.id for record in shown))
            self._storage.set_round(len(self.answered), self.waiting)
        return shown

    def answer(self, chosen: set[int]) -> None:
        """End the waiting round."""
        assert self.waiting is not None
        ended = replace(self.waiting, chosen=tuple(sorted(chosen)))
        self._storage.set_round(len(self.answered), ended)
        self.answered.append(ended)
        self.waiting = None

    def take_back(self) -> None:
        """Make the last answered round wait again, as if nothing had come after it."""
        self._forget_waiting()
        self.waiting = replace(self.answered.pop(), chosen=None)
        self._storage.set_round(len(self.answered), self.waiting)
