"""Fitting a model to a history."""

from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Protocol

import numpy as np

from ..._core import Array
from ..._core.data.missing import take
from ..._core.kernels.profiles import Profile
from ..acquisition.criteria import Criterion
from ..features.latent import Distance
from ..objectives.history import History
from ..space.point import Point
from ..space.reducer import LatentSpace
from .gp import BIAS, GPSurrogate, with_rounding_noise
from .joint import make_model
from .model import Fit, Model
from .outliers import find_wild
from .regressors import Forest, RegressorSurrogate
from .surrogate import TYPICAL_VALUE, Observations, SurrogateFactory
from .uncertain_inputs import UncertainInputSurrogate, uncertain_inputs
from .warp import Warp

SURROGATES: dict[str, SurrogateFactory] = {
    "gp": GPSurrogate,
    "bayesian_gplvm": UncertainInputSurrogate,
    "forest": partial(RegressorSurrogate, Forest()),
}

_SCREENING_POWER = 0.5  # between the plain values and their logs, as the true power is not known


@dataclass(frozen=True)
class ModelOptions:
    """The user's choices that shape a model."""

    surrogate: SurrogateFactory
    distance: type[Distance]
    profile: Profile
    criterion: Criterion
    reencode: bool


class Modeller(Protocol):
    """Makes models."""

    def model(self, history: History) -> Model:
        """What these trials say. At least one must have a usable value."""


def fit_key(history: History) -> Any:
    """What a fit depends on. The proposals of a batch differ in pending trials, and share it."""
    return [
        [(k, own.points[k].key, own.y[k]) for k in np.flatnonzero(own.usable)]
        for own in history.by_output
    ]


def fit_surrogate(
    factory: SurrogateFactory, distance: Distance, trials: Array, seen: Observations, seed: int
) -> Fit:
    """Fit the observations of these trials, except for wild values."""
    K = with_rounding_noise(distance.kernel(distance.prior.mean, seen.points, seen.points) + BIAS)
    wild = find_wild(K, Warp(seen.y)(_SCREENING_POWER) - TYPICAL_VALUE)
    sound = seen._replace(
        points=seen.points[~wild], y=seen.y[~wild], sigma_points=take(seen.sigma_points, ~wild)
    )
    surrogate = factory(distance, sound, seed)
    estimates, _ = surrogate.posterior.predict(sound.points)
    return Fit(surrogate, trials[~wild], estimates, trials[wild])


class _Description(NamedTuple):
    row: Array
    sigma_points: Array | None = None
    sigma_weights: Array | None = None


class LatentModeller:
    """Makes models of all trials. Its caches change the time that this takes, never the result."""

    def __init__(
        self, space: LatentSpace, options: ModelOptions, seed: int, real_samples: bool = False
    ) -> None:
        """``real_samples`` says that the models will be asked about such samples."""
        self._real_samples = real_samples
        self._space = space
        self._options = options
        self._seed = seed
        self._distance: Distance | None = None
        self._descriptions: dict[bytes, _Description] = {}
        self._last_fit: tuple[Any, list[Fit]] | None = None

    def _distance_for(self, real_samples: bool) -> Distance:
        """Real samples lie off the decoder's range, so they need the distance in full."""
        if self._distance is None or self._distance.real_samples != real_samples:
            self._distance = self._options.distance(
                self._space, self._options.profile, real_samples
            )
            self._descriptions.clear()
            self._last_fit = None
        return self._distance

    def _describe(self, distance: Distance, point: Point) -> _Description:
        # One point at a time, so that a reopened study rounds exactly as the first run did.
        Z = point.latent[None]
        X = point.sample[None]
        Z_var = self._space.encoded_variance(X) if self._options.reencode else None
        (row,) = distance.describe(Z, X, Z_var)
        if self._options.surrogate is not UncertainInputSurrogate:
            return _Description(row)

        (moved,), weights = uncertain_inputs(Z, self._space.variance(Z) if Z_var is None else Z_var)
        moved_samples = None
        if distance.real_samples:
            decoded = self._space.decode(moved)
            moved_samples = X + decoded - decoded[0]
        variances = None if Z_var is None else np.repeat(Z_var, len(weights), axis=0)
        return _Description(row, distance.describe(moved, moved_samples, variances), weights)

    def _fit(self, distance: Distance, history: History, descriptions: list[_Description]) -> Fit:
        usable = np.flatnonzero(history.usable)
        points = np.array([descriptions[k].row for k in usable])
        weights = descriptions[0].sigma_weights
        sigma_points = None
        if weights is not None:
            sigma_points = np.array([descriptions[k].sigma_points for k in usable])
        observations = Observations(points, history.y[usable], sigma_points, weights)
        return fit_surrogate(self._options.surrogate, distance, usable, observations, self._seed)

    def model(self, history: History) -> Model:
        """What these trials say. At least one must have a usable value."""
        all_decoded = all(point.is_decoded for point in history.points)
        distance = self._distance_for(self._real_samples or not all_decoded)
        for point in history.points:
            if point.key not in self._descriptions:
                self._descriptions[point.key] = self._describe(distance, point)
        descriptions = [self._descriptions[point.key] for point in history.points]

        key = fit_key(history)
        if self._last_fit is None or self._last_fit[0] != key:
            fits = [self._fit(distance, own, descriptions) for own in history.by_output]
            self._last_fit = key, fits
        described = np.array([description.row for description in descriptions])
        return make_model(history, distance, described, self._last_fit[1], self._options.criterion)
