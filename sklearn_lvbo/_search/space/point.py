"""A place where the objective may be evaluated."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import prod

import numpy as np

from ..._core import Array
from .schema import Form

# Where a point came from, as ``Trial.origin`` reports it.
PROPOSED = "proposed"
REFINED = "refined"
EXAMPLE = "example"
CATALOGUE = "catalogue"
GIVEN = "given"
ADDED = "added"
ALTERED = "altered"
REENCODED = "reencoded"


@dataclass(frozen=True, eq=False)
class Point:
    """A flat sample and its latent. ``row`` is its place in the catalogue, if it has one.

    ``blanks`` marks features that the user left blank. The sample holds estimates for them.
    """

    latent: Array
    sample: Array
    origin: str = PROPOSED
    row: int | None = None
    blanks: Array | None = None

    @property
    def as_told(self) -> Array:
        """The sample with NaN for its blanks, as it is stored and shown."""
        return self.sample if self.blanks is None else np.where(self.blanks, np.nan, self.sample)

    @property
    def is_decoded(self) -> bool:
        """Whether the sample is just what the latent decodes to. If not, it is a real sample."""
        return self.origin == PROPOSED

    @property
    def is_the_users(self) -> bool:
        """Whether the user brought it, rather than a search."""
        return self.origin in (GIVEN, ADDED, ALTERED)

    @cached_property
    def key(self) -> bytes:
        """For caches. A trial's id would outlive a transaction that was rolled back."""
        return self.origin.encode() + self.latent.tobytes() + self.as_told.tobytes()


def rows_of(points: Sequence[Point], form: Form) -> Array:
    """The samples of any number of points."""
    return np.reshape([point.as_told for point in points], (-1, prod(form.shape)))
