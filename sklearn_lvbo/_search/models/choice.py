"""A person's choice among some options, and its likelihood."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..._core import Array
from ..space.point import Point

# These chances are heuristics, for each round.
SLIP = 0.05  # that the click is a random one
CHANGE_OF_MIND = 0.02  # that the person now wants something else


@dataclass(frozen=True, eq=False)
class Choice:
    """The points that were shown, and the places of the chosen ones. Several make a tie."""

    shown: tuple[Point, ...]
    chosen: tuple[int, ...]

    @cached_property
    def key(self) -> tuple[object, ...]:
        """For caches."""
        return *(point.key for point in self.shown), self.chosen

    @property
    def samples(self) -> Array:
        """Those that were shown."""
        return np.array([point.sample for point in self.shown])

    def likelihood(self, squares: Array, sharpness: float) -> Array:
        """The chance of this choice for each sample that may be wanted.

        ``squares`` has a row for each option, and a column for each such sample. A tie says that
        the closest option is one of the chosen.
        """
        odds = odds_of(squares, sharpness)
        meant = odds[list(self.chosen)].sum(axis=0) / odds.sum(axis=0)
        by_accident = len(self.chosen) / len(self.shown)
        return (1 - SLIP) * meant + SLIP * by_accident


def odds_of(squares: Array, sharpness: float | Array) -> Array:
    """An option's odds are its distance to the power ``-sharpness``, so units do not matter."""
    return (squares / squares.min(axis=0)) ** (-sharpness / 2)
