"""One person's way through a study of choices, as the page presents it."""

import threading
from typing import NamedTuple

from ..._search.study.choice_study import ChoiceStudy
from ..._search.study.trial import Trial
from .gallery import Gallery, Picture


class View(NamedTuple):
    """What the page shows. ``step`` counts the changes, so that a stale form is known."""

    step: int
    number: int  # of the round, from 1
    options: list[Trial]
    has_favourite: bool  # if so, it is the first option
    answer: str | None = None  # after "this is it"


class Visit:
    """The study holds all that must outlast the process."""

    def __init__(self, study: ChoiceStudy, gallery: Gallery, n_options: int) -> None:
        self._study = study
        self._gallery = gallery
        self._n_options = n_options
        self._lock = threading.RLock()
        self._step = 0
        self._view: View | None = None

    def view(self) -> View:
        """The current one."""
        with self._lock:
            if self._view is None:
                options = self._study.ask(self._n_options)
                result = self._study.result()
                self._view = View(self._step, result.n_rounds + 1, options, result.success)
            return self._view

    def names(self, view: View) -> list[str]:
        """The options' captions."""
        return [self._gallery.name(trial) for trial in view.options]

    def picture(self, place: int) -> Picture:
        """An option's. No other picture can be had."""
        return self._gallery.picture(self.view().options[place])

    def act(self, step: int, action: str) -> None:
        """Follow a button, unless another was pressed first. Raises LookupError if none is such."""
        with self._lock:
            if step != self._step:
                return
            self._view = self._follow(self.view(), action)
            self._step += 1

    def _follow(self, view: View, action: str) -> View | None:
        """Returns the next view, or None if the study must be asked for it."""
        if action == "finish" and view.has_favourite:
            answer = self._gallery.deliver(view.options[0])
            print(answer, flush=True)
            return view._replace(step=view.step + 1, answer=answer)
        if action == "undo":
            self._study.undo()
        elif action == "skip":
            self._study.choose(view.options)
        elif action != "resume":
            by_place = {str(place): trial for place, trial in enumerate(view.options)}
            self._study.choose(by_place[action])
        return None
