"""A scikit-optimize Optimizer for a user's own loop."""

from typing import Any, Self

from .._core import Array
from .acquisition.criteria import LCB_DEVIATIONS
from .models.fitter import LatentModeller, Modeller
from .objectives.history import History
from .options import Settings
from .samplers.candidates import Candidates
from .samplers.skopt_adapter import LatentOptimizer, SurrogateRegressor, make_dimensions
from .space.constraints import Constraints
from .space.domain import Domain
from .space.point import Point
from .space.reducer import LatentSpace


class _ObjectiveRegressor(SurrogateRegressor):
    """Predicts the objective at latent points, in its own units."""

    def __init__(self, space: LatentSpace, modeller: Modeller) -> None:
        self.space = space
        self.modeller = modeller

    def _fit(self, Z: Array, y: Array) -> Self:
        points = [Point(z, self.space.decode(z[None])[0]) for z in Z]
        self.model_ = self.modeller.model(History.of_values(points, y))
        return self

    def _predict(self, Z: Array) -> tuple[Array, Array]:
        return self.model_.predict(self.model_.distance.describe_candidates(Z))


def make_optimizer(settings: Settings, acquisition: str) -> Any:
    """The Optimizer, with scikit-optimize's own form of the named acquisition."""
    if settings.model.reencode:
        raise ValueError(
            "to_skopt cannot re-encode, since your loop evaluates the point that it is given. "
            "Set reencode=False, or use create_study."
        )
    if settings.refine:
        raise ValueError(
            "to_skopt cannot refine, since scikit-optimize proposes latent points only. "
            "Set refine=False, or use create_study."
        )
    domain = Domain(settings.space, settings.box, Constraints(None, settings.form))
    modeller = LatentModeller(settings.space, settings.model, settings.seed)
    return LatentOptimizer(
        make_dimensions(settings.box.bounds),
        _ObjectiveRegressor(settings.space, modeller),
        Candidates(domain, settings.init),
        n_initial_points=settings.n_initial_points,
        acq_func=acquisition.upper(),
        # xi is in the objective's units, where no margin suits every objective.
        acq_func_kwargs={"xi": 0.0, "kappa": LCB_DEVIATIONS},
        random_state=settings.seed,
    )
