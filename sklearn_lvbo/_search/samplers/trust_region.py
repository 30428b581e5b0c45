"""Where a refined sample may lie: near the incumbent, along the examples' directions."""

from functools import cached_property

import numpy as np

from ..._core import Array
from ..._core.numerics.linalg import row_dots
from ..objectives.history import History
from ..space.constraints import Constraints
from ..space.near_examples import SampleSpace
from ..space.point import REFINED

# At a radius of one, a step along a direction goes as far as the neighbours reach along it.
_FIRST_RADIUS = 0.5
_LARGEST_RADIUS = 4.0
_LEAST_RADIUS = 0.02  # a region that shrinks further has nothing left to find, and opens again
_NOISY_RADIUS = 1.0  # luck decides the misses, and noise would hide what shorter steps show
_RADIUS_FACTOR = 1.5
_GAINS_TO_GROW = 2
_MISSES_TO_SHRINK = 3

_DIFFERENCE_STEP = 1e-3  # of the radius
_SAFETY = 1e-3  # of the radius: how far inside a constraint's edge a step aims
_SWEEPS = 3  # of alternating projections
_CORRECTIONS = 4


def radius_after(history: History, noisy: bool) -> float:
    """The radius grows after gains in a row, and shrinks after misses in a row.

    A tie shows a plateau, which only a longer step can leave, so it counts as a gain.
    """
    radius = _FIRST_RADIUS
    streak = 0  # gains count up from zero, and misses down
    gains = history.gains | history.ties
    for point, gained, pending in zip(history.points, gains, history.pending, strict=True):
        if pending or point.origin != REFINED:
            continue
        streak = max(streak, 0) + 1 if gained else min(streak, 0) - 1
        if streak in (_GAINS_TO_GROW, -_MISSES_TO_SHRINK):
            radius = min(radius * _RADIUS_FACTOR ** np.sign(streak), _LARGEST_RADIUS)
            radius = radius if radius >= _LEAST_RADIUS else _FIRST_RADIUS
            streak = 0
    return max(radius, _NOISY_RADIUS) if noisy else radius


class TrustRegion:
    """The samples ``centre + u @ basis`` for u in the unit ball, as far as the rules allow."""

    def __init__(
        self, samples: SampleSpace, constraints: Constraints, centre: Array, basis: Array
    ) -> None:
        self._samples = samples
        self._constraints = constraints
        self.centre = centre
        self.basis = basis

    def standardised(self, U: Array) -> Array:
        """The standardised samples at these coordinates."""
        return self._samples.confine(self.centre + U @ self.basis)

    def backward(self, S: Array, d_S: Array) -> Array:
        """The gradient for the coordinates. A clipped feature does not move."""
        ranges = self._samples.ranges
        if ranges is not None:
            d_S = d_S * ((ranges[0] < S) & (ranges[1] > S))
        return d_S @ self.basis.T

    def samples(self, U: Array) -> Array:
        """The samples at these coordinates, in the user's units."""
        return self._samples.samples(self.standardised(U))

    def _linearise(self, u: Array) -> tuple[Array, Array]:
        """The constraints near u, as ``offsets + normals @ u >= 0`` with unit normals."""
        probes = u + _DIFFERENCE_STEP * np.vstack([np.zeros(len(u)), np.eye(len(u))])
        margins = [self._constraints.margins(sample) for sample in self.samples(probes)]
        if len({len(row) for row in margins}) > 1:  # a list that changes length has no gradient
            return np.empty(0), np.empty((0, len(u)))
        here, *moved = margins
        with np.errstate(invalid="ignore"):
            slopes = (np.array(moved) - here).T / _DIFFERENCE_STEP
        lengths = np.linalg.norm(slopes, axis=1)
        smooth = np.isfinite(lengths) & (lengths > 0)
        normals = slopes[smooth] / lengths[smooth, None]
        return here[smooth] / lengths[smooth] - normals @ u - _SAFETY, normals

    @cached_property
    def _half_spaces(self) -> tuple[Array, Array]:
        offsets, normals = self._linearise(np.zeros(len(self.basis)))
        cuts_the_ball = offsets < 1
        return offsets[cuts_the_ball], normals[cuts_the_ball]

    def project(self, U: Array) -> Array:
        """Coordinates near these, within the ball and the linearised constraints."""
        for _ in range(_SWEEPS if self._constraints else 1):
            U = U / np.maximum(1, np.sqrt(row_dots(U, U)))[:, None]
            if self._constraints:
                U = _onto_half_spaces(U, *self._half_spaces)
        return U

    def corrected(self, u: Array) -> Array:
        """Coordinates near these that meet the true constraints, if a few Newton steps find any."""
        offsets, normals = self._half_spaces
        for _ in range(_CORRECTIONS):
            if not self._constraints.violation(self.samples(u[None])[0]):
                break
            # Earlier planes stay, so that a constraint with corners is not crossed back.
            new_offsets, new_normals = self._linearise(u)
            offsets = np.append(offsets, new_offsets)
            normals = np.vstack([normals, new_normals])
            for _ in range(_SWEEPS):
                (u,) = _onto_half_spaces(u[None], offsets, normals)
        return u


def _onto_half_spaces(U: Array, offsets: Array, normals: Array) -> Array:
    """One sweep of projections, over the planes that some row has crossed."""
    crossed = (offsets + U @ normals.T < 0).any(axis=0)
    for offset, normal in zip(offsets[crossed], normals[crossed], strict=True):
        U = U - np.outer(np.minimum(offset + U @ normal, 0), normal)
    return U
