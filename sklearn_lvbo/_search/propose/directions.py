"""The directions in which a sample may change, as its neighbours among the examples suggest."""

import numpy as np

from ..._core import Array
from ..space.examples import Examples

_NEIGHBOURS = 200
_RANK_DECAY = 10.0  # the neighbour of this rank weighs half as much as the nearest
_MOST_DIRECTIONS = 100
_NO_EXTENT = 1e-5  # of the longest direction; less is the rounding of single precision
# Lengths follow this power of the neighbours' spread. At one, fine detail would hardly move.
_LENGTH_POWER = 0.7


def _principal_axes(offsets: Array) -> tuple[Array, Array]:
    """Unit axes and the spreads along them, the widest first, from the smaller Gram matrix."""
    tall = len(offsets) > offsets.shape[1]
    variances, vectors = np.linalg.eigh(offsets.T @ offsets if tall else offsets @ offsets.T)
    wide_enough = np.flatnonzero(variances > _NO_EXTENT**2 * variances[-1])
    kept = wide_enough[::-1][:_MOST_DIRECTIONS]
    spreads = np.sqrt(variances[kept])
    axes = vectors.T[kept]
    return (axes if tall else axes @ offsets / spreads[:, None]), spreads


def local_directions(examples: Examples, centre: Array) -> Array:
    """A row for each principal direction from a standardised sample to its neighbours."""
    offsets = examples.neighbours(centre, _NEIGHBOURS) - centre
    weights = 1 / (_RANK_DECAY + np.arange(len(offsets)))
    offsets *= np.sqrt(weights / weights.sum())[:, None]
    # Far from the data the offsets grow, and steps that grew with them would run away.
    offsets /= max(1.0, float(np.linalg.norm(offsets)))
    axes, spreads = _principal_axes(offsets)
    widest = spreads[:1]
    return axes * (widest * (spreads / widest) ** _LENGTH_POWER)[:, None]
