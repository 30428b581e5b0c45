"""A place where the objective may be evaluated."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..._core import Array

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
    """A flat sample, in which NaN is a blank.

    ``latent`` is empty without a reducer, and ``row`` is None without a catalogue.
    """

    sample: Array
    origin: str = PROPOSED
    latent: Array = field(default_factory=lambda: np.empty(0))
    row: int | None = None

    @property
    def is_decoded(self) -> bool:
        """Whether the sample is just what the latent decodes to."""
        return self.origin == PROPOSED and len(self.latent) > 0

    @property
    def is_the_users(self) -> bool:
        """Whether the user brought it, rather than a search."""
        return self.origin in (GIVEN, ADDED, ALTERED)

    @cached_property
    def key(self) -> bytes:
        """For caches. A trial's id would outlive a transaction that was rolled back."""
        return self.origin.encode() + self.latent.tobytes() + self.sample.tobytes()


@dataclass(frozen=True, eq=False)
class Points:
    """Several points, with their parts as arrays."""

    points: list[Point]

    def __len__(self) -> int:
        return len(self.points)

    @cached_property
    def latents(self) -> Array:
        """A row for each point."""
        return np.array([point.latent for point in self.points])

    @cached_property
    def samples(self) -> Array:
        """A row for each point."""
        return np.array([point.sample for point in self.points])
