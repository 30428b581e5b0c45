"""Which strategy chooses the next trial."""

from typing import NamedTuple

import numpy as np

from .features.by_column import ColumnModeller, suits_columns
from .features.local import LocalModeller
from .models.fitter import LatentModeller, Modeller, ModelOptions
from .objectives.history import History
from .samplers.by_column import ColumnStep
from .samplers.candidates import Candidates
from .samplers.catalogue import BestRow, RandomRow
from .samplers.design import NOTHING_FEASIBLE
from .samplers.examples import UntriedExample
from .samplers.latent import LatentSearch
from .samplers.near_or_far import COLUMN_OPENING, NearOrFar, opening_length
from .samplers.refine import LocalStep, RandomStep
from .samplers.repeat import LatentRepeat, SampleRepeat
from .samplers.strategy import Strategy
from .space.domain import Domain
from .space.near_examples import SampleSpace
from .space.point import Point


class _Plan(NamedTuple):
    """Strategies in the order that they are asked."""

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
        # Rules round a near repeat to an exact one.
        repeats = [] if domain.space.rules.by_feature else [LatentRepeat(domain, modeller)]
        return _Plan(modeller, [*repeats, latent], [candidates.starts])
    return _refining_plan(domain, domain.samples, options, seed, latent, candidates)


def _refining_plan(
    domain: Domain,
    samples: SampleSpace,
    options: ModelOptions,
    seed: int,
    latent: Strategy,
    candidates: Candidates,
) -> _Plan:
    local: Modeller
    near: Strategy
    if suits_columns(domain.space, samples):
        local = ColumnModeller(domain.space, samples, options, seed)
        near = ColumnStep(domain, local)
        n_opening = COLUMN_OPENING
    else:
        local = LocalModeller(domain.space, samples, options, seed)
        near = LocalStep(domain, samples, local)
        n_opening = opening_length(domain.space.n_components)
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
    refinement = NearOrFar(near, far, blind[0], local, n_opening)
    if domain.space.rules.by_feature:  # the decoder may run out of new samples in the opening
        return _Plan(local, [refinement, opening, near], blind)
    return _Plan(local, [SampleRepeat(domain, local), refinement, opening], blind)


class Proposer:
    """Asks the guided strategies in turn once there is a model, and then the blind ones."""

    def __init__(
        self, domain: Domain, options: ModelOptions, init: str, n_initial_points: int, seed: int
    ) -> None:
        self._n_initial_points = n_initial_points
        self._seed = seed
        self._may_run_out = bool(domain.space.rules.by_feature)
        self.modeller, self._guided, self._blind = _plan(domain, options, init, seed)

    def propose(self, history: History) -> Point | None:
        """The next point, or None if the columns' rules leave no untried one.

        It depends on the seed and the history alone.
        """
        rng = np.random.default_rng([self._seed, len(history)])
        ready = history.n_started >= self._n_initial_points and history.can_be_modelled
        strategies = self._guided + self._blind if ready else self._blind
        points = (strategy.propose(history, rng) for strategy in strategies)
        point = next(filter(None, points), None)
        if point is None and not (self._may_run_out and history.feasible.any()):
            raise ValueError(NOTHING_FEASIBLE)
        return point
