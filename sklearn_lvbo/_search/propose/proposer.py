"""Which strategy chooses the next trial."""

import numpy as np

from ..models.history import History
from ..models.modeller import Modeller
from ..space.domain import Domain
from ..space.point import Point
from .candidates import Candidates
from .catalogue import BestRow, RandomRow
from .latent import LatentSearch
from .repeat import NearRepeat
from .strategy import Strategy


class Proposer:
    """Asks the guided strategies in turn, once there is a model. The blind one always answers."""

    def __init__(
        self, domain: Domain, modeller: Modeller, init: str, n_initial_points: int, seed: int
    ) -> None:
        self._n_initial_points = n_initial_points
        self._seed = seed
        self._blind: Strategy
        self._guided: list[Strategy]
        if domain.catalogue is not None:
            self._blind = RandomRow(domain.catalogue)
            self._guided = [BestRow(domain.catalogue, modeller)]
        else:
            candidates = Candidates(domain, init)
            self._blind = candidates.starts
            self._guided = [
                NearRepeat(domain, modeller),
                LatentSearch(domain, modeller, candidates),
            ]

    def propose(self, history: History) -> Point:
        """The next point. It depends on the seed and the history alone."""
        rng = np.random.default_rng([self._seed, len(history)])
        started = np.count_nonzero(history.running | ~history.pending)
        ready = started >= self._n_initial_points and history.can_be_modelled
        strategies = [*self._guided, self._blind] if ready else [self._blind]
        return next(filter(None, (strategy.propose(history, rng) for strategy in strategies)))
