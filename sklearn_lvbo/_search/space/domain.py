"""Today's rules on what may be evaluated."""

import numpy as np

from ..._core import Array
from .box import Box
from .catalogue import Catalogue
from .constraints import Constraints
from .latent import LatentSpace
from .point import Point


class Domain:
    """The latent space, its box, the constraints and perhaps a catalogue."""

    def __init__(
        self,
        space: LatentSpace,
        box: Box,
        constraints: Constraints,
        candidates: Array | None = None,
        reencode: bool = False,
    ) -> None:
        self.space = space
        self.box = box
        self.constraints = constraints
        self.catalogue = None
        if candidates is not None:
            self.catalogue = Catalogue(candidates, space, box, constraints)
        self._reencode = reencode
        self._verdicts: dict[bytes, bool] = {}

    def allows(self, point: Point) -> bool:
        """Whether a trial may be evaluated, or be the best. It may have been made by other rules.

        The user's own samples answer to the constraints alone.
        """
        if point.key not in self._verdicts:
            in_reach = point.is_the_users or self._could_propose(point)
            self._verdicts[point.key] = in_reach and not self.constraints.violation(point.sample)
        return self._verdicts[point.key]

    def allowed_so_far(self, point: Point) -> bool:
        """As ``allows``, without calling a constraint. A point that is not judged yet passes."""
        return self._verdicts.get(point.key, True)

    def _could_propose(self, point: Point) -> bool:
        if self.catalogue is not None:
            return point.row is not None and bool(self.catalogue.allowed[point.row])
        if self.box.given and point.is_decoded:
            return bool(self.box.holds(point.latent[None])[0])
        return True

    def allows_latents(self, Z: Array) -> Array:
        """Which latent points decode to samples that meet the constraints."""
        if not self.constraints or not len(Z):
            return np.ones(len(Z), dtype=bool)
        return self.constraints.allow(self.space.decode(Z))

    def point_of_sample(self, sample: Array, origin: str) -> Point:
        """A real sample, with its latent and its catalogue row."""
        row = self.catalogue.find(sample) if self.catalogue else None
        return Point(self.space.encode(sample[None])[0], sample.copy(), origin, row)

    def point_of_latent(self, z: Array, taken: Array) -> Point | None:
        """What would be evaluated for a latent point, or None if it is infeasible or taken."""
        Z = z[None].copy()
        if self._reencode:  # Siddique (2018), Appendix C
            Z = self.box.clip(self.space.encode(self.space.decode(Z)))
        if not self.box.is_new(Z, taken)[0]:
            return None
        sample = self.space.decode(Z)[0]
        return None if self.constraints.violation(sample) else Point(Z[0], sample)
