"""All that a history says about the objective."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..._core import Array
from ..acquisition.criteria import Acquisition, Criterion, PlainAcquisition
from ..features.latent import Distance
from ..objectives.history import History
from .success import SuccessModel
from .surrogate import Posterior, Surrogate


@dataclass(frozen=True, eq=False)
class Fit:
    """A surrogate, the positions of the trials that it learned from, and its means there."""

    surrogate: Surrogate
    trials: Array
    estimates: Array
    wild: Array  # the positions of the trials whose values were left out


@dataclass(frozen=True, eq=False)
class Model:
    """A fit with its history. ``described`` has the distance's row for every trial."""

    history: History
    distance: Distance
    described: Array
    fit: Fit
    criterion: Criterion

    @cached_property
    def _order(self) -> Array:
        infeasible = ~self.history.feasible[self.fit.trials]
        return np.lexsort((self.fit.estimates, infeasible))

    @property
    def ranking(self) -> Array:
        """The fitted trials' positions: the feasible ones first, each by its estimated value."""
        return self.fit.trials[self._order]

    @property
    def incumbent(self) -> float:
        """The estimated value of the first of those, in warped units."""
        return float(self.fit.estimates[self._order[0]])

    @property
    def parts(self) -> list["Model"]:
        """A model for each output."""
        return [self]

    @cached_property
    def posterior(self) -> Posterior:
        """The surrogate's, made sure of itself at the trials that have no sound value."""
        unfitted = self.history.running | self.history.failed
        unfitted[self.fit.wild] = True
        posterior = self.fit.surrogate.posterior
        return posterior.with_fantasies(self.described[unfitted]) if unfitted.any() else posterior

    def _success(self, failed: Array) -> SuccessModel | None:
        if not failed.any():
            return None
        finished = ~self.history.pending
        lost = self.history.failed[finished]
        return SuccessModel(self.distance, self.described[finished], failed[finished], lost)

    @cached_property
    def acquisition(self) -> Acquisition:
        """The criterion, kept away from trials that have no sound value and from failures."""
        history = self.history
        incumbent = self.incumbent
        if history.running.any():
            expected, _ = self.fit.surrogate.posterior.predict(self.described[history.running])
            incumbent = min(incumbent, float(expected.min()))
        success = self._success(history.failed)
        return PlainAcquisition(self.criterion, self.posterior, incumbent, success)

    def score(self, Z: Array) -> Array:
        """The acquisition at latent points."""
        return self.acquisition(self.distance.describe_candidates(Z))

    def score_samples(self, X: Array) -> Array:
        """The acquisition at real samples. The distance must be one between samples."""
        no_latents = np.empty((len(X), 0))
        return self.acquisition(self.distance.describe(no_latents, X))

    def predict(self, described: Array) -> tuple[Array, Array]:
        """The mean and deviation of the first output, in the units of ``y``."""
        surrogate = self.parts[0].fit.surrogate
        return surrogate.warp.undo(surrogate.power, *surrogate.posterior.predict(described))
