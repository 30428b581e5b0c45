"""Better places for an exact model's rows.

A row always explains itself, so each is judged by the GP of all the others.
"""

import numpy as np

from .. import Array
from ..numerics.rowwise import minimize_rows
from .decoder import GPDecoder
from .encoder import PointEncoder
from .starts import mismatch

_STARTS = 2
_ITERATIONS = 5
_CLEAR_GAIN = 0.5  # in nats


def better_places(decoder: GPDecoder, X: Array, observed: Array | None) -> tuple[Array, Array]:
    """The rows that would gain by moving, the most first, and every row's best place."""
    Z = decoder.support
    encoder = PointEncoder(decoder, Z)
    every = np.arange(len(Z))
    error = mismatch(X, observed, decoder.mean(Z))
    error[every, every] = np.inf
    loss = encoder.loss(encoder.rows(X, observed), leave_out=every)
    current = loss(Z, every)[0]
    best = current.copy()
    places = Z.copy()
    for start in np.argpartition(error, _STARTS - 1, axis=1).T[:_STARTS]:
        H = np.linalg.inv(decoder.curvature(Z[start], observed))
        found, value = minimize_rows(loss, Z[start], H, max_iter=_ITERATIONS)
        better = value < best - _CLEAR_GAIN
        best[better] = value[better]
        places[better] = found[better]
    return np.argsort(best - current)[: np.count_nonzero(best < current)], places
