"""Which strategy chooses the next trial."""

from typing import NamedTuple

import numpy as np

from ..models.history import History
from ..models.local import LocalModeller
from ..models.modeller import LatentModeller, Modeller, ModelOptions
from ..space.domain import Domain
from ..space.point import Point
from ..space.sample_space import SampleSpace
from .candidates import Candidates
from .catalogue import BestRow, RandomRow
from .examples import UntriedExample
from .latent import LatentSearch
from .near_or_far import NearOrFar, opening_length
from .refine import LocalStep, RandomStep
from .repeat import LatentRepeat, SampleRepeat
from .strategy import Strategy


class _Plan(NamedTuple):
    """Strategies in the order that they are asked. The last blind one answers or raises."""

    modeller: Modeller  # for results
    guided: list[Strategy]
    blind: list[Strategy]


def _plan(domain: Domain, options: ModelOptions, init: str, seed: int) -> _Plan:
    modeller = LatentModeller(domain.space, options, seed)
    if domain.catalogue is not None:
        return _Plan(modeller, [BestRow(domain.catalogue, modeller)], [RandomRow(domain.catalogue)])
    candidates = Candidates(domain, init)
    latent = LatentSearch(domain, modeller, candidates)
    if domain.samples is None:
        return _Plan(modeller, [LatentRepeat(domain, modeller), latent], [candidates.starts])
    local = LocalModeller(domain.space, domain.samples, options, seed)
    return _refining_plan(domain, domain.samples, local, latent, candidates)


def _refining_plan(
    domain: Domain, samples: SampleSpace, local: Modeller, latent: Strategy, candidates: Candidates
) -> _Plan:
    opening = latent
    far: Strategy = LatentSearch(domain, local, candidates)
    blind: list[Strategy] = [candidates.starts]
    nothing = np.empty((0, domain.space.n_components))
    if not (
        domain.decoder_is_in_reach and candidates.starts.find(nothing, np.random.default_rng(0))
    ):
        # The rules leave the decoder nothing to offer, so real samples take its place.
        opening = far = UntriedExample(domain, samples, local)
        blind = [UntriedExample(domain, samples, None), RandomStep(domain, samples), *blind]
    near = LocalStep(domain, samples, local)
    refinement = NearOrFar(near, far, blind[0], local, opening_length(domain.space.n_components))
    return _Plan(local, [SampleRepeat(domain, local), refinement, opening], blind)


class Proposer:
    """Asks the guided strategies in turn once there is a model, and then the blind ones."""

    def __init__(
        self, domain: Domain, options: ModelOptions, init: str, n_initial_points: int, seed: int
    ) -> None:
        self._n_initial_points = n_initial_points
        self._seed = seed
        self.modeller, self._guided, self._blind = _plan(domain, options, init, seed)

    def propose(self, history: History) -> Point:
        """The next point. It depends on the seed and the history alone."""
        rng = np.random.default_rng([self._seed, len(history)])
        ready = history.n_started >= self._n_initial_points and history.can_be_modelled
        strategies = self._guided + self._blind if ready else self._blind
        return next(filter(None, (strategy.propose(history, rng) for strategy in strategies)))
