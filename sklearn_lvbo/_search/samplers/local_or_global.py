"""Refinement's schedule: when a global proposal is worth more than a local step."""

import numpy as np

from ..acquisition import Acquirer
from ..objectives.history import History
from ..space.point import REFINED, Point
from . import Sampler

# The opening is a latent search for the best region. It is longer in more dimensions.
_OPENING = 4
_OPENING_PER_COMPONENT = 3
_LONGEST_OPENING = 20
COLUMN_OPENING = 10  # steps that change whole columns can leave a basin by themselves

# A local model knows little of far places, and overrates them. So they get a turn only after this
# many local steps, and after more for each turn that gained nothing.
_FIRST_WAIT = 4
_WAIT_GROWTH = 2

# Local steps have stalled if this many made less than this share of the search's whole gain.
_STALLED_STEPS = 20
_STALLED_GAIN = 1e-3


def opening_length(n_components: int) -> int:
    """How many trials come before the first local step. Outside observations count."""
    return min(_OPENING + _OPENING_PER_COMPONENT * n_components, _LONGEST_OPENING)


def _is_far_turn(history: History) -> bool:
    steps = 0  # local ones since the last turn
    wait = _FIRST_WAIT
    for point, gained in zip(history.points, history.progress[0], strict=True):
        if point.is_the_users:
            continue
        is_far = point.origin != REFINED
        if steps == wait:
            steps = 0
            wait = _FIRST_WAIT if is_far and gained else wait + _WAIT_GROWTH
        steps += not is_far
    return steps == wait


def _has_stalled(history: History) -> bool:
    is_local = np.array([point.origin == REFINED for point in history.points])
    steps = np.flatnonzero(is_local & history.usable)
    if len(steps) < _STALLED_STEPS:
        return False
    return history.gain_since(steps[-_STALLED_STEPS]) < _STALLED_GAIN


class LocalOrGlobal(Sampler):
    """Takes local steps after the opening. At its turn, a far point wins by a higher score.

    A local model expects no better minimum elsewhere. So while local steps stall,
    they take turns with a random point and a far one, whatever the scores.
    """

    def __init__(
        self, near: Sampler, far: Sampler, design: Sampler, acquire: Acquirer, opening: int
    ) -> None:
        self._near = near
        self._far = far
        self._turns = (near, design, far)
        self._acquire = acquire
        self.name = f"{near.name} after {opening}"
        self._opening = opening

    def next_point(self, history: History, rng: np.random.Generator) -> Point | None:
        if history.n_started < self._opening:
            return None
        # Under noise a new lowest value is rare, though the model still learns from each step.
        if _has_stalled(history) and not self._acquire(history).model.is_noisy:
            return self._turns[len(history) % len(self._turns)].next_point(history, rng)

        near = self._near.next_point(history, rng)
        far = self._far.next_point(history, rng) if _is_far_turn(history) else None
        if near is None or far is None:
            return near or far
        acquisition = self._acquire(history)
        F = acquisition.model.features.transform(np.array([near.sample, far.sample]))
        near_score, far_score = acquisition(F)
        return far if far_score > near_score else near
