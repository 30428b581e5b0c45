"""All that a history says about the objective."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..._core import Array
from .acquisition import Acquisition, Criterion
from .distances import Distance
from .history import History
from .success import SuccessModel
from .surrogate import Surrogate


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

    @cached_property
    def acquisition(self) -> Acquisition:
        """The criterion, kept away from trials that have no sound value and from failures."""
        history = self.history
        posterior = self.fit.surrogate.posterior
        incumbent = self.incumbent
        if history.running.any():
            expected, _ = posterior.predict(self.described[history.running])
            incumbent = min(incumbent, float(expected.min()))

        unfitted = history.running | history.failed
        unfitted[self.fit.wild] = True
        if unfitted.any():
            posterior = posterior.with_fantasies(self.described[unfitted])

        success = None
        if history.failed.any():
            finished = ~history.pending
            success = SuccessModel(
                self.distance, self.described[finished], history.failed[finished]
            )
        return Acquisition(self.criterion, posterior, incumbent, success)

    def score(self, Z: Array) -> Array:
        """The acquisition at latent points."""
        return self.acquisition(self.distance.describe_candidates(Z))

    def score_samples(self, X: Array) -> Array:
        """The acquisition at real samples. The distance must be one between samples."""
        no_latents = np.empty((len(X), 0))
        return self.acquisition(self.distance.describe(no_latents, X))

    def predict(self, Z: Array) -> tuple[Array, Array]:
        """The mean and deviation at latent points, in the objective's units."""
        surrogate = self.fit.surrogate
        mean, std = surrogate.posterior.predict(self.distance.describe_candidates(Z))
        return surrogate.warp.undo(surrogate.power, mean, std)
