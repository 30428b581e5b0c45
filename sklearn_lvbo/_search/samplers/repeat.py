"""Measuring a good sample nearly again, to learn whether the objective is noisy."""

from abc import ABC, abstractmethod

import numpy as np

from ..features.local import NEAREST_TRIALS
from ..models.fitter import Modeller
from ..models.model import Model
from ..models.noise import NEAR_REPEAT, is_noisy, near_repeats
from ..objectives.history import History
from ..space.domain import Domain
from ..space.point import REFINED, Point

# One more repeat is allowed at each of these counts of values, as two may agree by chance.
_REPEAT_AFTER = (10, 30, 60)
_PROBE = 1e-4  # of the way to another trial: a step that shows how fast the sample changes
_DIRECTIONS = 5  # a step may leave the feasible region, so several are tried


class _NearRepeat(ABC):
    """Acts only while the values scatter and no earlier repeat has shown that to be noise."""

    def __init__(self, domain: Domain, modeller: Modeller) -> None:
        self._domain = domain
        self._modeller = modeller

    def propose(self, history: History, rng: np.random.Generator) -> Point | None:
        n_values = history.usable.sum()
        allowed = np.searchsorted(_REPEAT_AFTER, n_values, side="right")
        allowed += n_values // NEAREST_TRIALS  # a local model loses sight of the early ones
        if not allowed:
            return None
        model = self._modeller.model(history)
        if not self._is_needed(model, int(allowed)):
            return None

        ranked = [history.points[k] for k in model.ranking if history.feasible[k]]
        points = list(filter(self._can_step_from, ranked))
        repeats = (self._step(points[0], other) for other in points[::-1][:_DIRECTIONS])
        return next(filter(None, repeats), None)

    def _is_needed(self, model: Model, allowed: int) -> bool:
        if not model.fit.surrogate.scatter or is_noisy(model):
            return False
        history = model.history
        _, repeats = near_repeats(model, np.arange(len(history)))
        return len(set(repeats)) < allowed and not history.running[repeats].any()

    @property
    def _length(self) -> float:
        """Of a step, in the scaled space."""
        return 0.5 * NEAR_REPEAT * self._domain.space.sample_spread

    def _can_step_from(self, point: Point) -> bool:
        return True

    @abstractmethod
    def _step(self, start: Point, towards: Point) -> Point | None:
        """A feasible point whose sample is a near repeat of the start's."""


class LatentRepeat(_NearRepeat):
    """Steps in the latent space."""

    def _can_step_from(self, point: Point) -> bool:
        return point.is_decoded

    def _step(self, start: Point, towards: Point) -> Point | None:
        space = self._domain.space
        direction = towards.latent - start.latent
        here, there = space.scaled_samples(start.latent + np.outer([0, _PROBE], direction))
        speed = np.linalg.norm(there - here) / _PROBE
        if speed <= self._length:
            return None
        z = self._domain.box.clip(start.latent + self._length / speed * direction)
        sample = space.decode(z[None])[0]
        return Point(z, sample) if self._domain.is_feasible(sample) else None


class SampleRepeat(_NearRepeat):
    """Steps straight towards another sample, which keeps every sum and range that both keep."""

    def _step(self, start: Point, towards: Point) -> Point | None:
        here, there = self._domain.space.scaler.forward(np.array([start.sample, towards.sample]))
        gap = np.linalg.norm(there - here)
        if gap <= self._length:
            return None
        sample = start.sample + self._length / gap * (towards.sample - start.sample)
        feasible = self._domain.is_feasible(sample)
        return self._domain.point_of_sample(sample, REFINED) if feasible else None
