"""A study's trials, when it has several outputs, a limit or a target."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..._core import Array
from ..objectives.history import History
from ..objectives.named import Goals
from ..objectives.pareto import hypervolume, in_front_units, is_on_front

_BEYOND_THE_FRONT = 1.2  # in the front's units; so that its ends get their turn as the focus


@dataclass(frozen=True, eq=False)
class GoalHistory(History):
    """``y`` holds the first output and ``others`` the rest, each times its sign. NaN is missing."""

    goals: Goals
    others: Array

    @cached_property
    def _signed(self) -> Array:
        return np.column_stack([self.y, self.others])

    @cached_property
    def _values(self) -> Array:
        return self._signed * [output.sign for output in self.goals.outputs]

    @cached_property
    def by_output(self) -> list[History]:
        return [History(self.points, y, self.pending, self.feasible) for y in self._signed.T]

    @cached_property
    def _measured(self) -> Array:
        return np.column_stack([history.usable for history in self.by_output])

    @cached_property
    def costs(self) -> Array:
        """A column for each objective."""
        pairs = zip(self.goals.objectives, self._values.T, strict=False)
        return np.column_stack([output.cost(values) for output, values in pairs])

    @cached_property
    def violations(self) -> Array:
        """Each trial's excesses in deviations, summed. Infinite if one is missing."""
        total = np.zeros(len(self))
        for output, values, measured in zip(
            self.goals.outputs, self._values.T, self._measured.T, strict=True
        ):
            if output.is_limited:
                unit = values[measured].std() if measured.any() else 0
                total += output.excess(values) / (unit or 1)
        return np.where(np.isnan(total), np.inf, total)

    @cached_property
    def eligible(self) -> Array:
        has_objectives = self._measured[:, : self.costs.shape[1]].all(axis=1)
        return self.feasible & has_objectives & (self.violations == 0)

    @cached_property
    def front(self) -> Array:
        """The positions of the eligible trials that no other beats."""
        eligible = np.flatnonzero(self.eligible)
        return eligible[is_on_front(self.costs[eligible])]

    @property
    def usable(self) -> Array:
        """Which trials measure any output."""
        return np.logical_or.reduce(self._measured, axis=1)

    @property
    def incomplete(self) -> Array:
        """Which of the study's own trials lack an output that was being measured by then."""
        own = np.array([not point.is_the_users for point in self.points])
        in_use = np.logical_or.accumulate(self._measured, axis=0)
        return own & ~self.pending & (in_use & ~self._measured).any(axis=1)

    @property
    def can_be_modelled(self) -> bool:
        varies = any(history.can_be_modelled for history in self.by_output)
        return varies and bool(self._measured.any(axis=0).all())

    @property
    def by_violation(self) -> Array:
        """All positions, from the trial that comes closest to the limits."""
        return np.lexsort((self.costs[:, 0], self.violations, ~self.feasible, ~self.usable))

    @cached_property
    def focus(self) -> int:
        """The front's best member in a direction that changes with each trial."""
        if not len(self.front):
            return int(self.by_violation[0])
        direction = np.random.default_rng(len(self)).dirichlet(np.ones(self.costs.shape[1]))
        room = _BEYOND_THE_FRONT - in_front_units(self.costs[self.front])
        return int(self.front[(room / direction).min(axis=1).argmax()])

    @cached_property
    def _progress(self) -> tuple[Array, Array]:
        """Until a trial is eligible, progress is coming closer to the limits."""
        gains = np.zeros(len(self), dtype=bool)
        ties = np.zeros(len(self), dtype=bool)
        front = self.costs[:0]
        closest = np.inf
        for k in np.flatnonzero(self.usable & self.feasible):
            if self.eligible[k]:
                cost = self.costs[k]
                ties[k] = (front == cost).all(axis=1).any()
                gains[k] = not (front <= cost).all(axis=1).any()
                if gains[k]:
                    front = np.vstack([front[(front < cost).any(axis=1)], cost])
            elif not len(front) and self.violations[k] < np.inf:
                ties[k] = self.violations[k] == closest
                gains[k] = self.violations[k] < closest
                closest = min(closest, self.violations[k])
        return gains, ties

    def gain_since(self, position: int) -> float:
        """The share of the hypervolume that was gained from this trial on."""
        earlier = self.eligible & (np.arange(len(self)) < position)
        if not earlier.any():
            return float(self.gains[position:].any())
        costs = self.costs[self.eligible]
        varying = np.ptp(costs, axis=0) > 0
        if not varying.any():
            return 0.0
        scaled = in_front_units(costs[:, varying])
        reference = np.full(varying.sum(), _BEYOND_THE_FRONT)
        whole = hypervolume(scaled[is_on_front(scaled)], reference)
        before = scaled[earlier[self.eligible]]
        return 1 - hypervolume(before[is_on_front(before)], reference) / whole
