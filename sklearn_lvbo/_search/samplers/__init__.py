"""Choosing the next trials."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from ..objectives.history import History
from ..space.point import Point

NOTHING_FEASIBLE = (
    "Found no new feasible sample among thousands tried. A constraint must return True, or a "
    "number of at least zero, where a sample is feasible. Loosen the constraints, or widen the "
    "ranges or bounds. With refine=True, a feasible sample as x0 will do too."
)


class Sampler(ABC):
    """Keeps no state that could change its answer, so that a reopened study goes on exactly."""

    name: str

    @abstractmethod
    def next_point(self, history: History, rng: np.random.Generator) -> Point | None:
        """A new, feasible point; or None, to leave this trial to another sampler."""

    def propose(self, history: History, n: int) -> list[Point]:
        """A batch of up to ``n``. Each point joins the history as pending, which needs no refit."""
        batch: list[Point] = []
        while len(batch) < n:
            point = self.next_point(history, np.random.default_rng([history.seed, len(history)]))
            if point is None:
                break
            batch.append(point)
            history = history.with_pending(point)
        return batch


class Schedule(Sampler):
    """Asks the ``guided`` samplers in turn once there is a model, and then the ``designs``."""

    def __init__(
        self, designs: Sequence[Sampler], guided: Sequence[Sampler], n_initial_points: int
    ) -> None:
        self._designs = designs
        self._guided = guided
        self._n_initial_points = n_initial_points
        first = f"{designs[0].name} of {n_initial_points}"
        self.name = ", ".join(dict.fromkeys([first, *(sampler.name for sampler in guided)]))

    def next_point(self, history: History, rng: np.random.Generator) -> Point | None:
        ready = history.is_ready(self._n_initial_points)
        samplers = [*self._guided, *self._designs] if ready else self._designs
        return next(filter(None, (sampler.next_point(history, rng) for sampler in samplers)), None)
