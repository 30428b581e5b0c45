"""Refinement: a step among the samples themselves, which scikit-optimize's box cannot hold."""

import numpy as np

from ..._core import Array
from ..acquisition import Acquirer, Acquisition
from ..acquisition.ascent import ascend
from ..features.local import LocalFeatures
from ..models.model import Model
from ..objectives.history import History
from ..space.near_examples import STEP_LENGTHS, ExampleSpace, TrustRegion
from ..space.point import REFINED, Point
from . import Sampler
from .pool import Selector

# At a radius of one, a step along a direction goes as far as the neighbours reach along it.
_FIRST_RADIUS = 0.5
_LARGEST_RADIUS = 4.0
_LEAST_RADIUS = 0.02  # a region that shrinks further restarts at the first radius
_NOISY_RADIUS = 1.0  # under noise, misses mean little and shorter steps show nothing
_RADIUS_FACTOR = 1.5
_GAINS_TO_GROW = 2
_MISSES_TO_SHRINK = 3

# Lengths are in radii of the trust region.
_START_LENGTHS = np.geomspace(0.1, 1, 4)
_ASCENT_STEPS = 15
# The best steps may be infeasible or near a running trial, so shorter ones join the pool.
_SHORTENINGS = (1.0, 0.7, 0.4, 0.15)
_KEPT_DIRECTIONS = 8  # along a front, the centre moves among several trials

_PINNED = 0.02  # of its range: a feature this near an end counts as held there
_MOST_RELEASES = 64  # compared in one step, since a picture has hundreds of such features


def radius_after(history: History, noisy: bool) -> float:
    """The radius grows after gains in a row, and shrinks after misses in a row.

    A tie shows a plateau, which only a longer step can leave, so it counts as a gain.
    """
    radius = _FIRST_RADIUS
    streak = 0  # gains count up from zero, and misses down
    gains = np.logical_or(*history.progress)
    for point, gained, pending in zip(history.points, gains, history.pending, strict=True):
        if pending or point.origin != REFINED:
            continue
        streak = max(streak, 0) + 1 if gained else min(streak, 0) - 1
        if streak in (_GAINS_TO_GROW, -_MISSES_TO_SHRINK):
            radius = min(radius * _RADIUS_FACTOR ** np.sign(streak), _LARGEST_RADIUS)
            radius = radius if radius >= _LEAST_RADIUS else _FIRST_RADIUS
            streak = 0
    return max(radius, _NOISY_RADIUS) if noisy else radius


class TrustRegionStep(Sampler):
    """The sample with the highest acquisition in a trust region around the incumbent."""

    name = "trust region"

    def __init__(self, space: ExampleSpace, acquire: Acquirer) -> None:
        self._space = space
        self._acquire = acquire
        self._directions: dict[bytes, Array] = {}

    def _region(self, model: Model) -> TrustRegion:
        incumbent = model.history.points[model.ranking[0]]
        (centre,) = self._space.examples.standardise(incumbent.sample[None])
        if incumbent.key not in self._directions:
            recent = list(self._directions.items())[1 - _KEPT_DIRECTIONS :]
            self._directions = dict([*recent, (incumbent.key, self._space.directions(centre))])
        radius = radius_after(model.history, noisy=bool(model.noisiest.surrogate.scatter))
        return TrustRegion(self._space, centre, radius * self._directions[incumbent.key])

    def _steps(
        self, acquisition: Acquisition, region: TrustRegion, spares: bool, rng: np.random.Generator
    ) -> Array:
        """Promising coordinates in the region."""
        features = acquisition.model.features
        assert isinstance(features, LocalFeatures)

        def score(U: Array) -> tuple[Array, Array]:
            S = region.standardised(U)
            scores, d_F = acquisition.with_gradient(features.of_standardised(S))
            return scores, region.backward(S, features.backward(d_F))

        starts = region.random(_START_LENGTHS, rng)
        peaks, scores = ascend(score, region.project, starts, _ASCENT_STEPS)
        if self._space.domain.constraints:
            peaks = np.vstack([peaks, region.corrected(peaks[scores.argmax()])])
        elif not spares:
            return peaks
        others = region.project(region.random(STEP_LENGTHS, rng))
        return np.vstack([*(share * peaks for share in _SHORTENINGS), others])

    def _releases(self, centre: Array, rng: np.random.Generator) -> Array:
        """Standardised samples like the centre, each with one pinned feature at mid-range."""
        rows = self._space.examples.rows
        seen = np.array([rows.min(axis=0), rows.max(axis=0)])
        ranges = self._space.ranges
        low, high = np.where(np.isinf(ranges), seen, ranges)
        is_pinned = np.abs(ranges - centre).min(axis=0) < _PINNED * (high - low)
        pinned = rng.permutation(np.flatnonzero(is_pinned))[:_MOST_RELEASES]
        S = np.tile(centre, (len(pinned), 1))
        S[np.arange(len(pinned)), pinned] = (low + high)[pinned] / 2
        return S

    def next_point(self, history: History, rng: np.random.Generator) -> Point | None:
        space = self._space
        acquisition = self._acquire(history)
        region = self._region(acquisition.model)
        if not len(region.basis):  # every neighbour equals the incumbent
            return None
        selector = Selector(space, history, acquisition)
        step = selector.best(
            region.samples(self._steps(acquisition, region, selector.keeps_apart, rng))
        )
        # In a corner, each step is clipped back to the incumbent. Features that went there
        # together may hide one at the wrong end, and only a change to it alone can show that.
        if step is None and len(S := self._releases(region.centre, rng)):
            return selector.best(space.valid(space.confine(S)))
        return step
