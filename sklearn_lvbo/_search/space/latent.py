"""The latent space: a box of points, each of which decodes to a sample."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from ..._core import Array
from ..._core.numerics.linalg import squared_distances
from ..._validation import warn
from . import Axis, SearchSpace
from .domain import Domain
from .point import Point, Points

INITS = ("training", "random")

_USUAL_DIAGONAL = 3.0  # of a box that holds the training latents, in the reducer's units
_SAME_POINT = 1e-4  # latents nearer than this, in the box's units, count as one

_TRAINING_DRAWS = 2048
_UNIFORM_DRAWS = 512
_RIVALS = 10  # an initial point is the farthest from earlier trials of this many draws

_OFFSPRING = 96
_SIZE_RANGE = (1 / 3, 2.0)  # of a step, in multiples of the size that is asked for


class LatentSpace(SearchSpace):
    """``bounds`` are the user's, or None. With ``reencode``, see Siddique (2018), Appendix C."""

    def __init__(self, domain: Domain, bounds: Any, init: str, reencode: bool) -> None:
        super().__init__(domain)
        assert domain.reducer is not None
        self.reducer = domain.reducer
        self.name = f"latent, {self.reducer.n_components} components"
        self.low, self.high = self.reducer.box(bounds).T
        self.axes = [
            Axis(f"z{k}", *ends) for k, ends in enumerate(zip(self.low, self.high, strict=True))
        ]
        self.has_bounds = bounds is not None
        self._init = init
        self._reencode = reencode

    @cached_property
    def units(self) -> Array:
        """The reducer's units, shrunk to fit a box that is smaller than the data."""
        diagonal = float(np.linalg.norm((self.high - self.low) / self.reducer.units))
        return self.reducer.units * min(1.0, diagonal / _USUAL_DIAGONAL)

    def _inside(self, Z: Array) -> Array:
        """A fixed axis excludes no point."""
        return (((self.low <= Z) & (self.high >= Z)) | (self.low == self.high)).all(axis=1)

    def within_bounds(self, Z: Array) -> Array:
        """Which points the user's own bounds allow."""
        return self._inside(Z) | (not self.has_bounds)

    def holds(self, point: Point) -> bool:
        return not point.is_decoded or bool(self.within_bounds(point.latent[None])[0])

    def clip(self, Z: Array) -> Array:
        """The nearest points in the box."""
        return np.clip(Z, self.low, self.high)

    @cached_property
    def reference(self) -> Array:
        """Some training latents that lie in the box and are feasible."""
        Z = self.clip(self.reducer.reference[self._inside(self.reducer.reference)])
        return Z[self.are_feasible(Z)]

    @cached_property
    def _starts(self) -> Array:
        """The training latents that may be initial points."""
        embedding = self.reducer.embedding
        if self._init != "training":
            return embedding[:0]
        if not (inside := self._inside(embedding)).any():
            warn(
                "No training latent lies within bounds, so the initial points are uniform. "
                "Pass init='random', or widen bounds."
            )
        return self.clip(embedding[inside])

    def draw(self, taken: Points, rng: np.random.Generator) -> Array:
        count = min(len(self._starts), _TRAINING_DRAWS)
        training = self._starts[rng.choice(len(self._starts), count, replace=False)]
        uniform = self.low + (self.high - self.low) * rng.random((_UNIFORM_DRAWS, len(self.low)))
        Z = np.vstack([training, uniform])
        # Only training latents compete: the farthest uniform draw would lie in an empty corner.
        rivals = min(_RIVALS, count)
        Z[:rivals] = Z[np.argsort(-self.gaps(Z[:rivals], taken), kind="stable")]
        return Z

    def steps_from(
        self, centres: Array, count: int, lengths: Any, rng: np.random.Generator
    ) -> Array:
        """Steps from random centres, in random directions, of log-uniform length in a range."""
        directions = rng.standard_normal((count, centres.shape[1]))
        directions /= np.linalg.norm(directions, axis=1, keepdims=True)
        sizes = np.exp(rng.uniform(np.log(lengths[0]), np.log(lengths[1]), (count, 1)))
        starts = centres[rng.integers(len(centres), size=count)]
        return self.clip(starts + sizes * directions * self.units)

    def step(self, U: Array, size: float, rng: np.random.Generator) -> Array:
        # In many dimensions, the mean of good points is far better than any one of them.
        means = [U[: (len(U) + 1) // 2].mean(axis=0), U.mean(axis=0)]
        centres = np.vstack([U[:2], *means])
        return self.steps_from(centres, _OFFSPRING, np.multiply(size, _SIZE_RANGE), rng)

    def finish(self, U: Array) -> Array:
        return self.clip(self.reducer.encode(self.samples(U))) if self._reencode else U

    def samples(self, U: Array) -> Array:
        return self.reducer.decode(U)

    def features(self, feature_map: Any, U: Array) -> Array:
        return feature_map.of_latents(U)

    def coordinates(self, points: Points) -> Array:
        return points.latents

    def point(self, u: Array) -> Point:
        return Point(self.samples(u[None])[0], self.origin, u.copy())

    def gaps(self, Z: Array, taken: Points) -> Array:
        """The distance from each point to the nearest taken one, in the box's units."""
        if not len(taken):
            return np.full(len(Z), np.inf)
        centre = (self.low + self.high) / 2
        squares = squared_distances(
            (Z - centre) / self.units, (taken.latents - centre) / self.units
        )
        return np.sqrt(squares.min(axis=1))

    def untried(self, taken: Points) -> Callable[[Array], Array]:
        if not self.domain.rules.are_narrow:
            return lambda Z: self.gaps(Z, taken) > _SAME_POINT
        # Distinct latents may now round to one sample.
        has_a_new_sample = super().untried(taken)
        return lambda Z: (self.gaps(Z, taken) > _SAME_POINT) & has_a_new_sample(Z)
