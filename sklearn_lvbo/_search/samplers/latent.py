"""The latent search, which scikit-optimize's loop runs."""

from typing import Any, Self

import numpy as np

from ..._core import Array
from ..models.fitter import Modeller
from ..objectives.history import History
from ..space.domain import Domain
from ..space.point import Point
from .candidates import Candidates
from .skopt_adapter import LatentOptimizer, SurrogateRegressor, make_dimensions

_SEED_LIMIT = 2**31


class _AcquisitionRegressor(SurrogateRegressor):
    """Predicts minus the model's acquisition, which "LCB" with kappa=0 then minimises.

    scikit-optimize's own criteria know nothing of failures, pending trials, noise or the warp.
    ``history`` holds what it cannot be told: those trials, and the real samples.
    """

    def __init__(self, modeller: Modeller, history: History) -> None:
        self.modeller = modeller
        self.history = history

    def _fit(self, Z: Array, y: Array) -> Self:
        self.model_ = self.modeller.model(self.history.retold(Z, y))
        return self

    def _predict(self, Z: Array) -> tuple[Array, Array]:
        return -self.model_.score(Z), np.zeros(len(Z))


class LatentSearch:
    """A fresh Optimizer for each step leaves no state that a reopened study would lack."""

    def __init__(self, domain: Domain, modeller: Modeller, candidates: Candidates) -> None:
        self._domain = domain
        self._modeller = modeller
        self._candidates = candidates
        self._dimensions: list[Any] = make_dimensions(domain.box.bounds)

    def propose(self, history: History, rng: np.random.Generator) -> Point | None:
        optimizer = LatentOptimizer(
            self._dimensions,
            _AcquisitionRegressor(self._modeller, history),
            self._candidates,
            n_initial_points=0,
            acq_func="LCB",
            acq_func_kwargs={"kappa": 0.0},
            random_state=int(rng.integers(_SEED_LIMIT)),
        )
        complete = history.complete
        optimizer.tell(history.latents[complete].tolist(), history.y[complete].tolist())
        # Re-encoding can move the pick to a point that is taken or infeasible.
        point = self._domain.point_of_latent(np.array(optimizer.ask()), history.latents)
        if (
            point is None
            or not self._candidates.variety.are_untried(point.sample[None], history)[0]
        ):
            return None
        return point
