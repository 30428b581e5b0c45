"""Measuring a good sample nearly again, to learn whether the objective is noisy."""

import numpy as np

from ..._core import Array
from ..features.local import NEAREST_TRIALS
from ..models.model import NEAR_REPEAT, Fitter, Model
from ..objectives.history import History
from ..space import SearchSpace
from ..space.latent import LatentSpace
from ..space.point import Point
from . import Sampler

# One more repeat is allowed at each of these counts of values, as two may agree by chance.
_REPEAT_AFTER = (10, 30, 60)
_RECENT_TRIALS = 2000  # among which earlier repeats are counted
_LENGTH = NEAR_REPEAT / 2
_PROBE = 1e-4  # of the way to another trial: a step that shows how fast the sample changes
_DIRECTIONS = 5  # a step may leave the feasible region, so several are tried


class NearRepeat(Sampler):
    """Acts only while the values scatter and no earlier repeat has shown that to be noise.

    It steps straight towards another trial, which keeps every range and relation that both keep.
    """

    name = "repeats for noise"

    def __init__(self, space: SearchSpace, fitter: Fitter) -> None:
        self._space = space
        self._fitter = fitter

    def next_point(self, history: History, rng: np.random.Generator) -> Point | None:
        n_values = history.usable.sum()
        allowed = np.searchsorted(_REPEAT_AFTER, n_values, side="right")
        allowed += n_values // NEAREST_TRIALS  # a local model may not include the early ones
        if not (allowed and _is_needed(model := self._fitter(history), int(allowed))):
            return None
        ranked = [k for k in model.ranking if history.feasible[k]]
        if isinstance(self._space, LatentSpace):  # a real sample is not what its latent gives
            ranked = [k for k in ranked if history.points[k].is_decoded]
        U = self._space.coordinates(history)[ranked]
        return next(filter(None, (self._step(U[0], u) for u in U[::-1][:_DIRECTIONS])), None)

    def _step(self, start: Array, towards: Array) -> Point | None:
        space = self._space
        probes = space.samples(start + np.outer([0, _PROBE], towards - start))
        here, there = space.domain.scale.standardise(probes)
        speed = np.linalg.norm(there - here) / _PROBE
        if speed <= _LENGTH:
            return None
        u = start + _LENGTH / speed * (towards - start)
        return space.point(u) if space.are_feasible(u[None])[0] else None


def _is_needed(model: Model, allowed: int) -> bool:
    if not model.noisiest.surrogate.scatter or model.is_noisy:
        return False
    _, repeats = model.near_repeats(np.arange(len(model.history))[-_RECENT_TRIALS:])
    return len(set(repeats)) < allowed and not model.history.running[repeats].any()
