"""Refinement: a step among the samples themselves, which scikit-optimize's box cannot hold."""

import numpy as np

from ..._core import Array
from ..._core.numerics.linalg import squared_distances
from ..acquisition.ascent import ascend
from ..features.local import LocalDistance
from ..models.fitter import Modeller
from ..models.model import Model
from ..objectives.history import History
from ..space.domain import Domain
from ..space.near_examples import SampleSpace
from ..space.point import REFINED, Point
from .directions import local_directions
from .pool import Variety
from .trust_region import TrustRegion, radius_after

# Lengths are in radii of the trust region.
_START_LENGTHS = np.geomspace(0.1, 1, 4)
_ASCENT_STEPS = 15
# In case the best steps break a constraint or crowd a batch: the same cut short, and random ones.
_SHORTENINGS = (1.0, 0.7, 0.4, 0.15)
_SPARE_LENGTHS = np.geomspace(0.01, 1, 32)
_KEPT_DIRECTIONS = 8  # along a front, the centre moves among several trials
_SAME_SAMPLE = 1e-4  # of the examples' spread

_PINNED = 0.02  # of its range: a feature this near an end counts as held there
_MOST_RELEASES = 64  # compared in one step, since a picture has hundreds of such features


def _random_steps(region: TrustRegion, lengths: Array, rng: np.random.Generator) -> Array:
    steps = rng.standard_normal((len(lengths), len(region.basis)))
    return steps * (lengths / np.linalg.norm(steps, axis=1))[:, None]


def _releases(samples: SampleSpace, centre: Array, rng: np.random.Generator) -> Array:
    """Samples like the standardised centre, each with one pinned feature moved to mid-range."""
    if samples.ranges is None:
        return np.empty((0, len(centre)))
    low, high = samples.ranges
    is_pinned = np.minimum(centre - low, high - centre) < _PINNED * (high - low)
    features = rng.permutation(np.flatnonzero(is_pinned))[:_MOST_RELEASES]
    if not len(features):
        return np.empty((0, len(centre)))
    S = np.tile(centre, (len(features), 1))
    S[np.arange(len(features)), features] = (low + high)[features] / 2
    return samples.samples(samples.confine(S))


def _first_valid(domain: Domain, samples: SampleSpace, X: Array, history: History) -> Point | None:
    """The first of these samples that is new and feasible."""
    squares = squared_distances(samples.standardise(X), samples.standardise(history.samples))
    valid = filter(domain.is_feasible, X[squares.min(axis=1) > _SAME_SAMPLE**2])
    return next((domain.point_of_sample(sample, REFINED) for sample in valid), None)


class RandomStep:
    """The longest feasible one of some random steps from a feasible trial."""

    def __init__(self, domain: Domain, samples: SampleSpace) -> None:
        self._domain = domain
        self._samples = samples

    def propose(self, history: History, rng: np.random.Generator) -> Point | None:
        if not history.feasible.any():
            return None
        (centre,) = self._samples.standardise(rng.choice(history.samples[history.feasible], 1))
        basis = local_directions(self._samples.examples, centre)
        region = TrustRegion(self._samples, self._domain.constraints, centre, basis)
        steps = region.project(_random_steps(region, _SPARE_LENGTHS[::-1], rng))
        return _first_valid(self._domain, self._samples, region.samples(steps), history)


class LocalStep:
    """The sample with the highest acquisition in a trust region around the incumbent."""

    def __init__(self, domain: Domain, samples: SampleSpace, modeller: Modeller) -> None:
        self._domain = domain
        self._samples = samples
        self._modeller = modeller
        self._variety = Variety(domain)
        self._directions: dict[bytes, Array] = {}

    def _region(self, model: Model) -> TrustRegion:
        incumbent = model.history.points[model.ranking[0]]
        (centre,) = self._samples.standardise(incumbent.sample[None])
        if incumbent.key not in self._directions:
            recent = list(self._directions.items())[1 - _KEPT_DIRECTIONS :]
            directions = local_directions(self._samples.examples, centre)
            self._directions = dict([*recent, (incumbent.key, directions)])
        radius = radius_after(model.history, noisy=bool(model.fit.surrogate.scatter))
        basis = radius * self._directions[incumbent.key]
        return TrustRegion(self._samples, self._domain.constraints, centre, basis)

    def _steps(self, model: Model, region: TrustRegion, rng: np.random.Generator) -> Array:
        """Promising coordinates in the region."""
        distance = model.distance
        assert isinstance(distance, LocalDistance)

        def score(U: Array) -> tuple[Array, Array]:
            S = region.standardised(U)
            scores, d_described = model.acquisition.with_gradient(distance.describe_standardised(S))
            return scores, region.backward(S, distance.backward(d_described))

        starts = _random_steps(region, _START_LENGTHS, rng)
        peaks, scores = ascend(score, region.project, starts, _ASCENT_STEPS)
        if self._domain.constraints:
            peaks = np.vstack([peaks, region.corrected(peaks[scores.argmax()])])
        elif not self._variety.applies_to(model.history):
            return peaks
        spares = region.project(_random_steps(region, _SPARE_LENGTHS, rng))
        return np.vstack([*(share * peaks for share in _SHORTENINGS), spares])

    def _best_of(self, X: Array, model: Model, history: History) -> Point | None:
        if len(X) and self._variety.applies_to(history):
            X = X[self._domain.allows_samples(X)]
            X = X[self._variety.among(X, history)]
        if not len(X):
            return None
        by_score = X[np.argsort(-model.score_samples(X), kind="stable")]
        return _first_valid(self._domain, self._samples, by_score, history)

    def propose(self, history: History, rng: np.random.Generator) -> Point | None:
        model = self._modeller.model(history)
        region = self._region(model)
        if not len(region.basis):  # every neighbour equals the incumbent
            return None
        step = self._best_of(region.samples(self._steps(model, region, rng)), model, history)
        if step is not None:
            return step
        # In a corner, each step is clipped back to the incumbent. Features that went there
        # together may hide one at the wrong end, and only a change to it alone can show that.
        return self._best_of(_releases(self._samples, region.centre, rng), model, history)
