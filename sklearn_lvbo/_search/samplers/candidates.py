"""The latent points among which the acquisition picks. Each heuristic's gain is in the manual."""

from functools import cached_property

import numpy as np

from ..._core import Array
from ..models.model import Model
from ..space.domain import Domain
from .design import RandomLatents
from .pool import Variety

# Steps from the leading trials. The incumbent, of rank 0, gets half of them.
_LEADER_RANKS = (0, 0, 1, 2)
_STEPS_PER_COMPONENT = 64
_MOST_STEPS = 384
_STEP_LENGTHS = (0.003, 1.0)  # in the box's units, where the training latents spread by one

# The survey: the first basin that a search finds would trap it. So at first, two proposals in
# three must lie far from every trial.
_SURVEY_TRIALS = 11
_SURVEY_PERIOD = 3
_FAR_QUANTILE = 0.7

# The evolution: in many dimensions, the mean of good steps is far better than any one of them.
_FEWEST_TO_EVOLVE = 3  # components
_MOST_GENERATIONS = 8
_PARENTS = 8
_OFFSPRING = 96
_FIRST_SIZE = 0.07  # times the root of the components
_LAST_SIZE = 0.03
_SIZE_RANGE = (1 / 3, 2.0)


class Candidates:
    """Training latents, and steps from the best trials. All are new and feasible."""

    def __init__(self, domain: Domain, init: str) -> None:
        self._domain = domain
        self._box = domain.box
        self.units = domain.box.units
        self.variety = Variety(domain)
        self.starts = RandomLatents(domain, init)

    @cached_property
    def _reference(self) -> Array:
        reference = self._domain.space.reference
        Z = self._box.clip(reference[self._box.holds(reference)])
        return Z[self._domain.allows_latents(Z)]

    def _valid(self, Z: Array, taken: Array) -> Array:
        new = Z[self._box.is_new(Z, taken)]
        return new[self._domain.allows_latents(new)]

    def start(self, taken: Array, rng: np.random.Generator) -> Array:
        """An initial point."""
        return self.starts.draw(taken, rng).latent

    def draw(self, model: Model, rng: np.random.Generator) -> Array:
        """The candidates for the next trial."""
        return self.variety.latents(self._draw(model, rng), model.history)

    def _draw(self, model: Model, rng: np.random.Generator) -> Array:
        taken = model.history.latents
        n_trials, q = taken.shape
        reference = self._reference[self._box.is_new(self._reference, taken)]
        surveying = n_trials < _SURVEY_TRIALS and n_trials % _SURVEY_PERIOD
        if surveying and len(reference):
            gaps = self._box.gaps(reference, taken)
            return reference[gaps >= np.quantile(gaps, _FAR_QUANTILE)]

        leaders = taken[model.ranking.take(_LEADER_RANKS, mode="clip")]
        count = min(q * _STEPS_PER_COMPONENT, _MOST_STEPS)
        steps = self._valid(self._box.steps_from(leaders, count, _STEP_LENGTHS, rng), taken)
        if q >= _FEWEST_TO_EVOLVE and len(steps):
            steps = np.vstack([steps, self._evolve(steps, model, rng)])
        candidates = np.vstack([reference, steps])
        return candidates if len(candidates) else self.start(taken, rng)[None]

    def _evolve(self, Z: Array, model: Model, rng: np.random.Generator) -> Array:
        """The last generation of ever shorter steps from the best points and their means."""
        q = Z.shape[1]
        scores = model.score(Z)
        generations = min(1 + q // 2, _MOST_GENERATIONS)
        for size in np.geomspace(_FIRST_SIZE * np.sqrt(q), _LAST_SIZE, generations):
            best = np.argsort(-scores, kind="stable")[:_PARENTS]
            Z = Z[best]
            scores = scores[best]
            centres = np.vstack([Z[:2], Z[: _PARENTS // 2].mean(axis=0), Z.mean(axis=0)])
            lengths = (size * _SIZE_RANGE[0], size * _SIZE_RANGE[1])
            offspring = self._box.steps_from(centres, _OFFSPRING, lengths, rng)
            offspring = self._valid(offspring, model.history.latents)
            if len(offspring):
                Z = np.vstack([Z, offspring])
                scores = np.append(scores, model.score(offspring))
        return Z
