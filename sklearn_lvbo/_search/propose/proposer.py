"""Choosing the next trial, as a function of the seed and the trials so far."""

from collections.abc import Sequence

import numpy as np

from ..._core import Array
from ..models.beliefs import Beliefs, split_trials
from ..settings import Settings
from ..skopt_adapter import choose
from ..study.trial import Trial
from .candidates import Candidate, Catalogue, LatentBox


class Proposer:
    """Random points at first, then the best candidate under the surrogate."""

    def __init__(self, settings: Settings, domain: LatentBox | Catalogue) -> None:
        self._settings, self._domain = settings, domain
        self._beliefs: dict[bool, Beliefs] = {}

    def beliefs(self, trials: Sequence[Trial]) -> Beliefs:
        """Real samples lie off the decoder's range, so they need the distance in full."""
        real = {self._domain.origin, *(trial.origin for trial in trials)} != {"proposed"}
        if real not in self._beliefs:
            self._beliefs[real] = Beliefs(self._settings, real)
        return self._beliefs[real]

    def propose(self, trials: Sequence[Trial]) -> Candidate:
        """The next point to evaluate."""
        rng = np.random.default_rng([self._settings.seed, len(trials)])
        usable, failed, pending = split_trials(trials)
        y = np.array([trial.value for trial in usable])
        # Until two values differ there is nothing to model.
        if len(trials) < self._settings.n_initial_points or len(np.unique(y)) < 2:
            return self._domain.initial(trials, rng)

        candidates: list[Candidate] = []

        def shortlist() -> Array:
            beliefs = self.beliefs(trials)
            score = beliefs.acquisition(usable, failed, pending)
            best = np.argsort(beliefs.surrogate(usable)[1], kind="stable")
            leaders = np.array([usable[k].latent for k in best[[0, 0, 1, min(2, len(y) - 1)]]])
            found, scores = self._domain.shortlist(score, beliefs.distance, trials, leaders, rng)
            candidates.extend(found)
            return scores

        chosen = choose(y, shortlist)
        return candidates[chosen]
