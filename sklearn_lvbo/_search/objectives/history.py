"""A study's trials, as the models and the strategies see them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..._core import Array
from ..models.outliers import find_penalties
from ..space.point import Point

_FIRST_VALUES = 10  # their median is where a search started from


@dataclass(frozen=True, eq=False)
class History:
    """An entry for each trial. ``y`` is NaN while it is pending, and not finite if it failed."""

    points: list[Point]
    y: Array
    pending: Array
    feasible: Array

    @classmethod
    def of_values(cls, points: list[Point], y: Array) -> "History":
        """Trials that are all finished and feasible."""
        return cls(points, y, np.zeros(len(y), dtype=bool), np.ones(len(y), dtype=bool))

    def __len__(self) -> int:
        return len(self.points)

    @cached_property
    def latents(self) -> Array:
        """Every trial's latent point."""
        return np.array([point.latent for point in self.points])

    @cached_property
    def samples(self) -> Array:
        """Every trial's sample."""
        return np.array([point.sample for point in self.points])

    @cached_property
    def complete(self) -> Array:
        """Which trials have a value."""
        return np.isfinite(self.y)

    @cached_property
    def penalised(self) -> Array:
        """Which values stand in for a failure."""
        penalised = np.zeros(len(self), dtype=bool)
        penalised[self.complete] = find_penalties(self.y[self.complete])
        return penalised

    @property
    def usable(self) -> Array:
        """Which values measure the objective."""
        return self.complete & ~self.penalised

    @property
    def failed(self) -> Array:
        """Which trials ended without such a value."""
        return ~self.pending & ~self.usable

    @property
    def running(self) -> Array:
        """Which pending trials will get a value. Today's rules may have ruled some out."""
        return self.pending & self.feasible

    @property
    def n_started(self) -> int:
        """How many trials have ended or are running."""
        return int(np.count_nonzero(self.running | ~self.pending))

    @property
    def by_output(self) -> list["History"]:
        """A history for each output that gets a surrogate."""
        return [self]

    @property
    def eligible(self) -> Array:
        """Which trials could be the best."""
        return self.usable & self.feasible

    @property
    def focus(self) -> int:
        """The position of the trial around which to refine."""
        usable = np.flatnonzero(self.usable)
        return int(usable[np.lexsort((self.y[usable], ~self.feasible[usable]))[0]])

    @property
    def _eligible_y(self) -> Array:
        return np.where(self.eligible, self.y, np.inf)

    @property
    def _earlier_best(self) -> Array:
        return np.minimum.accumulate(np.append(np.inf, self._eligible_y))[:-1]

    @property
    def _progress(self) -> tuple[Array, Array]:
        ties = self.eligible & (self._eligible_y == self._earlier_best)
        return self._eligible_y < self._earlier_best, ties

    @property
    def gains(self) -> Array:
        """Which trials improved on all before them."""
        return self._progress[0]

    @property
    def ties(self) -> Array:
        """Which trials equalled the best before them."""
        return self._progress[1]

    def gain_since(self, position: int) -> float:
        """How far the best value has fallen from this trial on, as a share of its whole fall."""
        values = self.y[self.eligible]
        if not len(values):
            return 0.0
        gain = self._earlier_best[position] - values.min()
        whole = np.median(values[:_FIRST_VALUES]) - values.min()
        return float(gain / max(whole, gain)) if 0 < gain < np.inf else float(gain > 0)

    @property
    def can_be_modelled(self) -> bool:
        """Until two values differ, there is nothing to model."""
        return len(np.unique(self.y[self.usable])) > 1

    def retold(self, Z: Array, y: Array) -> "History":
        """The history with these latents and values for its complete trials."""
        points = list(self.points)
        for position, z in zip(np.flatnonzero(self.complete), Z, strict=True):
            if z.tobytes() != points[position].latent.tobytes():
                points[position] = replace(points[position], latent=z)
        values = self.y.copy()
        values[self.complete] = y
        return replace(self, points=points, y=values)
