"""All that a person may want, as points to measure options against."""

from typing import NamedTuple

import numpy as np

from ..._core import Array
from ..._core.numerics.linalg import squared_distances
from .ideal_point import Draws

_CLUSTER_SWEEPS = 15
# More than the chance of a changed mind, since that shows only if some option lies far away.
_OTHERS_WEIGHT = 0.1


class Wishes(NamedTuple):
    """Draws from the posterior, and standardised examples that stand for a changed mind."""

    draws: Draws
    others: Array
    spacing: float  # another wish lies about this far from the example that stands for it

    @property
    def weights(self) -> Array:
        """Of the draws, and then of the others."""
        counts = np.array([len(self.draws.places), len(self.others)])
        return np.repeat([1 - _OTHERS_WEIGHT, _OTHERS_WEIGHT] / counts, counts)

    def log_distances(self, S: Array) -> Array:
        """From standardised samples to each wish. In logs, a late small gain still counts."""
        places, left = self.draws.plane.locate(S)
        to_draws = squared_distances(places, self.draws.places) + left
        to_others = squared_distances(S, self.others) + self.spacing**2
        return np.log(np.hstack([to_draws, to_others])) / 2

    def centres(self, fixed: Array, count: int, rng: np.random.Generator) -> Array:
        """k-means of the draws, beside standardised samples that do not move."""
        plane, draws, _ = self.draws
        places, left = plane.locate(fixed)
        to_fixed = squared_distances(places, draws) + left - plane.off_plane
        centres = (draws.mean(axis=0) + rng.choice(draws, count, replace=False)) / 2
        for _ in range(_CLUSTER_SWEEPS):
            nearest = np.vstack([squared_distances(centres, draws), to_fixed]).argmin(axis=0)
            members = nearest == np.arange(count)[:, None]
            used = members.any(axis=1)
            centres[used] = members[used] @ draws / members[used].sum(axis=1, keepdims=True)
        return plane.samples(centres)
