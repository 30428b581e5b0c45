"""Measuring a good sample nearly again, to learn whether the objective is noisy."""

import numpy as np

from ..models.history import History
from ..models.model import Model
from ..models.modeller import Modeller
from ..models.noise import NEAR_REPEAT, is_noisy, near_repeats
from ..space.domain import Domain
from ..space.point import Point

# One more repeat is allowed at each of these counts of values, as two may agree by chance.
_REPEAT_AFTER = (10, 30, 60)
_PROBE = 1e-4  # of the way to another trial: a step that shows how fast the sample changes
_DIRECTIONS = 5  # a step may leave the feasible region, so several are tried


class NearRepeat:
    """Acts only while the values scatter and no earlier repeat has shown that to be noise."""

    def __init__(self, domain: Domain, modeller: Modeller) -> None:
        self._domain = domain
        self._modeller = modeller

    def propose(self, history: History, rng: np.random.Generator) -> Point | None:
        allowed = np.searchsorted(_REPEAT_AFTER, history.usable.sum(), side="right")
        if not allowed:
            return None
        model = self._modeller.model(history)
        if not self._is_needed(model, int(allowed)):
            return None

        ranked = [history.points[k] for k in model.ranking if history.feasible[k]]
        decoded = [point for point in ranked if point.is_decoded]
        repeats = (self._step(decoded[0], other) for other in decoded[::-1][:_DIRECTIONS])
        return next(filter(None, repeats), None)

    def _is_needed(self, model: Model, allowed: int) -> bool:
        if not model.fit.surrogate.scatter or is_noisy(model):
            return False
        history = model.history
        _, repeats = near_repeats(model, np.arange(len(history)))
        return len(set(repeats)) < allowed and not history.running[repeats].any()

    def _step(self, start: Point, towards: Point) -> Point | None:
        """A latent point whose sample is a near repeat of the start's."""
        space = self._domain.space
        direction = towards.latent - start.latent
        here, there = space.scaled_samples(start.latent + np.outer([0, _PROBE], direction))
        speed = np.linalg.norm(there - here) / _PROBE
        wanted = 0.5 * NEAR_REPEAT * space.sample_spread
        if speed <= wanted:
            return None
        z = self._domain.box.clip(start.latent + wanted / speed * direction)
        sample = space.decode(z[None])[0]
        return None if self._domain.constraints.violation(sample) else Point(z, sample)
