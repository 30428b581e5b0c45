"""The box of latent points that is searched."""

from functools import cached_property

import numpy as np

from ..._core import Array
from ..._core.numerics.linalg import squared_distances
from .reducer import LatentSpace

_USUAL_DIAGONAL = 3.0  # of a box that holds the training latents, in the space's units
_SAME_POINT = 1e-4  # latents nearer than this, in the box's units, count as one


class Box:
    """``bounds`` has a row (low, high) for each component. ``given`` says that the user set it."""

    def __init__(self, space: LatentSpace, bounds: Array, given: bool) -> None:
        self._space = space
        self.bounds = bounds
        self.given = given
        self.low, self.high = bounds.T

    @cached_property
    def units(self) -> Array:
        """The space's units, shrunk to fit a box that is smaller than the data."""
        diagonal = float(np.linalg.norm((self.high - self.low) / self._space.units))
        return self._space.units * min(1.0, diagonal / _USUAL_DIAGONAL)

    def holds(self, Z: Array) -> Array:
        """Which points lie inside. A fixed axis excludes none."""
        inside = (self.low <= Z) & (self.high >= Z)
        return np.asarray((inside | (self.low == self.high)).all(axis=1))

    def clip(self, Z: Array) -> Array:
        """The nearest points inside."""
        return np.clip(Z, self.low, self.high)

    def uniform(self, count: int, rng: np.random.Generator) -> Array:
        """Uniform draws."""
        return self.low + (self.high - self.low) * rng.random((count, len(self.low)))

    def steps_from(
        self, centres: Array, count: int, lengths: tuple[float, float], rng: np.random.Generator
    ) -> Array:
        """Steps from random centres, in random directions, of log-uniform length in a range."""
        directions = rng.standard_normal((count, centres.shape[1]))
        directions /= np.linalg.norm(directions, axis=1, keepdims=True)
        sizes = np.exp(rng.uniform(np.log(lengths[0]), np.log(lengths[1]), (count, 1)))
        starts = centres[rng.integers(len(centres), size=count)]
        return self.clip(starts + sizes * directions * self.units)

    def gaps(self, Z: Array, taken: Array) -> Array:
        """The distance from each point to the nearest taken one, in the box's units."""
        if not len(taken) or not len(Z):
            return np.full(len(Z), np.inf)
        centre = (self.low + self.high) / 2
        squares = squared_distances((Z - centre) / self.units, (taken - centre) / self.units)
        return np.sqrt(squares.min(axis=1))

    def is_new(self, Z: Array, taken: Array) -> Array:
        """Which points repeat no taken one."""
        return self.gaps(Z, taken) > _SAME_POINT
