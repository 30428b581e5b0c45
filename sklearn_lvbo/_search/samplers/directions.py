"""The directions in which a sample may change, as its neighbours among the examples suggest."""

import numpy as np

from ..._core import Array
from ..._core.numerics.linalg import principal_axes
from ..space.examples import Examples

_NEIGHBOURS = 200
_RANK_DECAY = 10.0  # the neighbour of this rank weighs half as much as the nearest
_MOST_DIRECTIONS = 100
# Lengths follow this power of the neighbours' spread. At one, fine detail would hardly move.
_LENGTH_POWER = 0.7


def local_directions(examples: Examples, centre: Array) -> Array:
    """A row for each principal direction from a standardised sample to its neighbours."""
    offsets = examples.neighbours(centre, _NEIGHBOURS) - centre
    weights = 1 / (_RANK_DECAY + np.arange(len(offsets)))
    offsets *= np.sqrt(weights / weights.sum())[:, None]
    # Far from the data the offsets grow, and steps that grew with them would run away.
    offsets /= max(1.0, float(np.linalg.norm(offsets)))
    axes, spreads = principal_axes(offsets, _MOST_DIRECTIONS)
    widest = spreads[:1]
    return axes * (widest * (spreads / widest) ** _LENGTH_POWER)[:, None]
