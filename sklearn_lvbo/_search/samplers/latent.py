"""The latent search, which scikit-optimize's loop runs. Each heuristic's gain is in the manual."""

import warnings
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin

from ..._core import Array
from ..acquisition import Acquirer, Acquisition
from ..acquisition.criteria import LCB_DEVIATIONS
from ..objectives.history import History
from ..space.latent import LatentSpace
from ..space.point import Point, Points
from . import NOTHING_FEASIBLE, Sampler
from .generic import Design
from .pool import Selector
from .skopt_adapter import SEED_LIMIT, LatentOptimizer, make_dimensions

# Steps from the leading trials. The incumbent, of rank 0, gets half of them.
_LEADER_RANKS = (0, 0, 1, 2)
_STEPS_PER_COMPONENT = 64
_MOST_STEPS = 384
_STEP_LENGTHS = (0.003, 1.0)  # in the box's units, where the training latents spread by one

# A score costs the square of the trials, so a long search scores a few training latents at a time.
_LONG_SEARCH = 150
_LATE_REFERENCES = 128

# The survey: a search would stay at the first local minimum. So at first, two proposals in
# three must lie far from every trial.
_SURVEY_TRIALS = 11
_SURVEY_PERIOD = 3
_FAR_QUANTILE = 0.7

# The tour: a latent distance cannot see the other minima of a decoder that winds. So early trials,
# and any that follows a short step, are training latents that lie near no trial.
# Both numbers are multiplied by one less the straightness, so a linear decoder has no tour.
_TOUR_TRIALS = 25
_NEAR = 0.13  # in the box's units

# In many dimensions single steps seldom point the right way, so the best ones are evolved.
_FEWEST_TO_EVOLVE = 3  # components
_MOST_GENERATIONS = 8
_FIRST_SIZE = 0.07  # times the root of the components
_LAST_SIZE = 0.03


class _Loop(RegressorMixin, BaseEstimator):
    """The Optimizer's estimator, and the source of its points.

    In a study it predicts minus our acquisition, which "LCB" with kappa=0 then minimises, since
    scikit-optimize's own criteria know nothing of failures, pending trials, noise or the warp.
    ``history`` holds those. Without one, in a user's own loop, it predicts the objective.
    """

    warning_filters: Any = None  # the user's; the Optimizer calls us with every warning ignored

    def __init__(self, space: LatentSpace, acquire: Acquirer, history: Any, seed: int) -> None:
        self.space = space
        self.acquire = acquire
        self.history = history
        self.seed = seed

    def __sklearn_clone__(self) -> Self:
        return self  # a deep copy would take the reducer and the caches with it

    def _restore_filters(self) -> None:
        if self.warning_filters is not None:
            warnings.filters[:] = self.warning_filters  # type: ignore[index]

    def fit(self, Z: Any, y: Any) -> Self:
        """Fit to latent points and their values."""
        self._restore_filters()
        Z = np.asarray(Z, dtype=np.float64)
        if self.history is None:
            history = History.of_values(
                list(map(self.space.point, Z)), np.array(y, float), self.seed
            )
        else:
            history = _retold(self.history, Z, y)
        self.acquisition_ = self.acquire(history)
        return self

    def predict(self, Z: Any, return_std: bool = False) -> Any:
        """The mean at latent points, and the deviation if asked."""
        self._restore_filters()
        model = self.acquisition_.model
        F = model.features.of_latents(np.asarray(Z, dtype=np.float64))
        mean, std = model.predict(F, 0) if self.history is None else (-self.acquisition_(F), 0)
        return (mean, std) if return_std else mean

    def start(self, taken: Array, rng: np.random.Generator) -> Array:
        point = Design(self.space).next_point(Points(list(map(self.space.point, taken))), rng)
        if point is None:
            raise ValueError(NOTHING_FEASIBLE)
        return point.latent

    def pool(self, rng: np.random.Generator) -> Array:
        Z = _pool(self.space, self.acquisition_, rng)
        return Z if len(Z) else self.space.draw(self.acquisition_.model.history, rng)[:1]


def _retold(history: History, Z: Array, y: Any) -> History:
    """With these latents and first outputs for the trials that have one."""
    told = np.flatnonzero(np.isfinite(history.Y[:, 0]))
    moved = np.flatnonzero((history.latents[told] != Z).any(axis=1))
    if not len(moved) and np.array_equal(history.Y[told, 0], y):
        return history  # with all that it has computed
    points = list(history.points)
    for k in moved:
        points[told[k]] = replace(points[told[k]], latent=Z[k])
    Y = history.Y.copy()
    Y[told, 0] = y
    return replace(history, points=points, Y=Y)


def _pool(space: LatentSpace, acquisition: Acquisition, rng: np.random.Generator) -> Array:
    """Training latents, and steps from the best trials. All are new and feasible."""
    history = acquisition.model.history
    selector = Selector(space, history, acquisition)
    n_trials, q = history.latents.shape
    reference = space.reference
    if n_trials > _LONG_SEARCH:
        reference = rng.permutation(reference)[:_LATE_REFERENCES]
    reference = reference[selector.are_new(reference)]
    gaps = space.gaps(reference, history)
    if n_trials < _SURVEY_TRIALS and n_trials % _SURVEY_PERIOD and len(reference):
        return selector.apart(reference[gaps >= np.quantile(gaps, _FAR_QUANTILE)])

    straightness = acquisition.model.features.straightness if len(reference) else 1.0
    near = _NEAR * (1 - straightness)
    (last_step,) = space.gaps(history.latents[-1:], Points(history.points[:-1]))
    if (n_trials < _TOUR_TRIALS * (1 - straightness) or last_step < near) and (gaps > near).any():
        return selector.apart(reference[gaps > near])

    leaders = history.latents[acquisition.model.ranking.take(_LEADER_RANKS, mode="clip")]
    # A long step would leave winding data, and the training latents cover that distance.
    lengths = (_STEP_LENGTHS[0], _STEP_LENGTHS[1] * straightness)
    steps = space.steps_from(leaders, min(q * _STEPS_PER_COMPONENT, _MOST_STEPS), lengths, rng)
    if q >= _FEWEST_TO_EVOLVE:
        generations = min(1 + q // 2, _MOST_GENERATIONS)
        sizes = np.geomspace(_FIRST_SIZE * np.sqrt(q), _LAST_SIZE, generations)
        steps = selector.evolve(steps, sizes, rng)
    return selector.apart(np.vstack([reference, selector.valid(steps)]))


class LatentSearch(Sampler):
    """A fresh Optimizer for each step leaves no state that a reopened study would lack."""

    name = "scikit-optimize"

    def __init__(self, space: LatentSpace, acquire: Acquirer) -> None:
        self._space = space
        self._acquire = acquire
        self._dimensions = make_dimensions(space.axes)

    def next_point(self, history: History, rng: np.random.Generator) -> Point | None:
        told = np.isfinite(history.Y[:, 0])
        optimizer = LatentOptimizer(
            self._dimensions,
            _Loop(self._space, self._acquire, history, history.seed),
            n_initial_points=0,
            acq_func="LCB",
            acq_func_kwargs={"kappa": 0.0},
            random_state=int(rng.integers(SEED_LIMIT)),
        )
        optimizer.tell(history.latents[told].tolist(), history.Y[told, 0].tolist())
        return Selector(self._space, history).best(np.array([optimizer.ask()]))

    def for_the_user(self, acquisition: str, n_initial_points: int, seed: int) -> Any:
        """An Optimizer for a loop of their own, with scikit-optimize's form of the acquisition."""
        return LatentOptimizer(
            self._dimensions,
            _Loop(self._space, self._acquire, None, seed),
            n_initial_points=n_initial_points,
            acq_func=acquisition.upper(),
            # xi is in the objective's units, where no margin suits every objective.
            acq_func_kwargs={"xi": 0.0, "kappa": LCB_DEVIATIONS},
            random_state=seed,
        )
