"""The samplers that work in any space."""

import numpy as np

from ..acquisition import Acquirer
from ..objectives.history import History
from ..space import SearchSpace
from ..space.by_column import ColumnSpace
from ..space.point import Point, Points
from . import Sampler
from .pool import N_PARENTS, Selector

_WALK_SIZES = np.geomspace(1, 1e-3, 30)  # towards a feasible region that is too small to be drawn
_EVOLUTION_SIZES = np.geomspace(0.3, 0.003, 7)


class Design(Sampler):
    """The space's first valid draw. If there is none, it ``walks`` from the trials to find one."""

    name = "first design"

    def __init__(self, space: SearchSpace, walks: bool = True) -> None:
        self._space = space
        self._walks = walks

    def next_point(self, history: Points, rng: np.random.Generator) -> Point | None:
        selector = Selector(self._space, history)
        U = self._space.draw(history, rng)
        if (point := selector.best(U)) or not self._walks:
            return point
        starts = np.vstack([self._space.coordinates(history), U]) if len(history) else U
        return selector.best(selector.evolve(starts, _WALK_SIZES, rng))

    def finds_any(self) -> bool:
        """Whether the space seems to hold a feasible sample."""
        return self.next_point(Points([]), np.random.default_rng(0)) is not None


class BestDraw(Sampler):
    """The draw with the highest acquisition."""

    name = "best example"

    def __init__(self, space: SearchSpace, acquire: Acquirer) -> None:
        self._space = space
        self._acquire = acquire

    def next_point(self, history: History, rng: np.random.Generator) -> Point | None:
        selector = Selector(self._space, history, self._acquire(history))
        return selector.best(self._space.draw(history, rng))


class Evolution(Sampler):
    """The best of several generations of ever shorter steps from the best trials."""

    name = "evolution"

    def __init__(self, space: ColumnSpace, acquire: Acquirer) -> None:
        self._space = space
        self._acquire = acquire

    def next_point(self, history: History, rng: np.random.Generator) -> Point | None:
        space = self._space
        acquisition = self._acquire(history)
        leaders = space.valid(history.samples[acquisition.model.ranking[:N_PARENTS]])
        first, *sizes = _EVOLUTION_SIZES
        U = np.vstack([space.step(leaders, first, rng), leaders])
        selector = Selector(space, history, acquisition)
        return selector.best(selector.evolve(U, sizes, rng))
