"""Today's rules on what may be evaluated."""

import numpy as np

from ..._core import Array
from .blanks import BlankFiller
from .catalogue import Catalogue
from .constraints import Constraints
from .latent import Box
from .near_examples import SampleSpace
from .point import Point
from .reducer import LatentSpace

_ENOUGH_IN_REACH = 0.1  # of the training latents


class Domain:
    """The latent space, its box, the constraints and perhaps a catalogue.

    ``samples`` is given if the search may refine.
    """

    def __init__(
        self,
        space: LatentSpace,
        box: Box,
        constraints: Constraints,
        candidates: Array | None = None,
        reencode: bool = False,
        samples: SampleSpace | None = None,
    ) -> None:
        self.space = space
        self.box = box
        self.constraints = constraints
        self.form = constraints.form
        self.samples = samples
        self.catalogue = None
        if candidates is not None:
            self.catalogue = Catalogue(candidates, space, box, constraints)
        self._reencode = reencode
        self._fill = BlankFiller(space, self.form)
        self._verdicts: dict[bytes, bool] = {}

    def allows(self, point: Point) -> bool:
        """Whether a trial may be evaluated, or be the best. It may have been made by other rules.

        The user's own samples answer to the constraints and the columns' rules alone.
        """
        if point.key not in self._verdicts:
            in_reach = point.is_the_users or self._could_propose(point)
            (admitted,) = self.space.rules.admit(point.sample[None], not point.is_the_users)
            self._verdicts[point.key] = bool(
                in_reach and admitted and not self.constraints.violation(point.sample)
            )
        return self._verdicts[point.key]

    def allowed_so_far(self, point: Point) -> bool:
        """As ``allows``, without calling a constraint. A point that is not judged yet passes."""
        return self._verdicts.get(point.key, True)

    def _could_propose(self, point: Point) -> bool:
        if self.catalogue is not None:
            return point.row is not None and bool(self.catalogue.allowed[point.row])
        if not self._within_reach(point.sample[None])[0]:
            return False
        if self.box.given and point.is_decoded:
            return bool(self.box.holds(point.latent[None])[0])
        return True

    @property
    def _limits_reach(self) -> bool:
        return self.samples is not None and self.samples.reach is not None

    def _within_reach(self, X: Array) -> Array:
        if self.samples is None or self.samples.reach is None:
            return np.ones(len(X), dtype=bool)
        return self.samples.novelty(X) <= self.samples.reach

    @property
    def decoder_is_in_reach(self) -> bool:
        """Whether enough decoded samples lie near an example for a latent search."""
        if not self._limits_reach:
            return True
        decoded = self.space.decode(self.space.reference)
        return bool(self._within_reach(decoded).mean() >= _ENOUGH_IN_REACH)

    def allows_samples(self, X: Array) -> Array:
        """Which samples may be proposed."""
        return self._within_reach(X) & self.constraints.allow(X)

    def is_feasible(self, sample: Array) -> bool:
        """Whether one may."""
        return bool(self.allows_samples(sample[None])[0])

    def allows_latents(self, Z: Array) -> Array:
        """Which latent points decode to feasible samples."""
        if not (self.constraints or self._limits_reach) or not len(Z):
            return np.ones(len(Z), dtype=bool)
        return self.allows_samples(self.space.decode(Z))

    def points_of_samples(self, X: Array, origin: str) -> list[Point]:
        """Real samples, which may have blanks, with their latents and catalogue rows."""
        if not len(X):
            return []
        filled = np.array([self._fill(sample) for sample in X])
        points = []
        for z, sample, blanks in zip(self.space.encode(filled), filled, np.isnan(X), strict=True):
            row = self.catalogue.find(sample) if self.catalogue and not blanks.any() else None
            points.append(Point(z, sample, origin, row, blanks if blanks.any() else None))
        return points

    def point_of_sample(self, sample: Array, origin: str) -> Point:
        """The same for one."""
        return self.points_of_samples(sample[None], origin)[0]

    def point_of_latent(self, z: Array, taken: Array) -> Point | None:
        """What would be evaluated for a latent point, or None if it is infeasible or taken."""
        Z = z[None].copy()
        if self._reencode:  # Siddique (2018), Appendix C
            Z = self.box.clip(self.space.encode(self.space.decode(Z)))
        if not self.box.is_new(Z, taken)[0]:
            return None
        sample = self.space.decode(Z)[0]
        return Point(Z[0], sample) if self.is_feasible(sample) else None
