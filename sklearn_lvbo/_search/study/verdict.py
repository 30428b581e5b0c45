"""Which trials are the best."""

from typing import NamedTuple

import numpy as np

from ..models.goal_history import GoalHistory
from ..models.joint import JointModel
from ..models.model import Model
from ..models.noise import is_noisy
from ..objectives.history import History
from ..objectives.pareto import balanced, is_on_front


class Verdict(NamedTuple):
    """Trials by position. ``expected`` is the best one's first cost, estimated if ``noisy``."""

    best: int | None = None
    front: tuple[int, ...] = ()
    expected: float = np.nan
    noisy: bool = False
    closest: int | None = None  # to the limits, if none meets them


def _of_one_number(history: History, noisy_model: Model | None) -> Verdict:
    if noisy_model is not None and history.feasible[best := int(noisy_model.ranking[0])]:
        surrogate = noisy_model.fit.surrogate
        incumbent = np.array(noisy_model.incumbent)
        mean, _ = surrogate.warp.undo(surrogate.power, incumbent, np.zeros(()))
        return Verdict(best, (best,), float(mean), noisy=True)
    lowest = history.y[history.eligible].min()
    front = np.flatnonzero(history.eligible & (history.y == lowest)).tolist()
    return Verdict(front[0], tuple(front), float(lowest))


def _of_goals(history: GoalHistory, noisy_model: Model | None) -> Verdict:
    costs = noisy_model.estimated_costs if isinstance(noisy_model, JointModel) else history.costs
    eligible = np.flatnonzero(history.eligible)
    front = eligible[is_on_front(costs[eligible])]
    front = front[np.argsort(costs[front, 0], kind="stable")]
    best = int(front[balanced(costs[front])])
    return Verdict(best, tuple(front.tolist()), float(costs[best, 0]), noisy_model is not None)


def judge(history: History, model: Model | None, noisy: bool | str) -> Verdict:
    """By the values, or under noise by the surrogates' means. Limits always go by the values."""
    if history.eligible.any():
        by_means = model is not None and (is_noisy(model) if noisy == "auto" else noisy)
        noisy_model = model if by_means else None
        if isinstance(history, GoalHistory):
            return _of_goals(history, noisy_model)
        return _of_one_number(history, noisy_model)
    if isinstance(history, GoalHistory) and len(history):
        closest = int(history.by_violation[0])
        if history.feasible[closest] and 0 < history.violations[closest] < np.inf:
            return Verdict(closest=closest)
    return Verdict()
