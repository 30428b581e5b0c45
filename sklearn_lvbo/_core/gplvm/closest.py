"""The encoder behind ``transform``, which checks each row's latent against other starts."""

import numpy as np
from scipy.stats import qmc

from .. import Array
from .encoder import Encoder, Posterior, Rows
from .starts import Anchors

_MAX_ITER = 100
_RIVALS = 2
_RIVAL_ITERATIONS = 12
_N_RIVAL_ANCHORS = 2000
_WORTH_A_TRY = 1.25  # times the first latent's squared error, at a rival's start

# The best latent can lie beside the data, so the rivals fill the training latents' box.
_EDGE = 0.05  # of its range; rivals drawn so far outside go to its edge, where fits often end
_MOST_TO_FILL = 3  # components

# A latent is clearly closer if it gains this share of the squared error, and so many nats.
_CLEAR_SHARE = 0.01
_CLEAR_NATS = 2.0


def _rival_latents(Z: Array, low: Array, high: Array) -> Array:
    if Z.shape[1] > _MOST_TO_FILL:
        return Z
    unit = qmc.Halton(Z.shape[1], scramble=False).random(_N_RIVAL_ANCHORS)
    return low + (high - low) * np.clip(unit * (1 + 2 * _EDGE) - _EDGE, 0, 1)


class ClosestEncoder:
    """A complete row gets a latent that decodes about as close to it as any in the box does.

    The box is that of the training latents ``Z``. A row may descend out of it, but never jumps out:
    far from the data the decoder fades to the mean, which fits an odd row by chance.

    A row with gaps gets its most probable one, since the closest would fit its few values wildly.
    """

    def __init__(self, encoder: Encoder, Z: Array) -> None:
        self._encoder = encoder
        self._box = Z.min(axis=0), Z.max(axis=0)
        self._rivals = Anchors(encoder.decoder, _rival_latents(encoder.Z, *self._box))

    def _closest(self, rows: Rows, first: Array) -> Array:
        """The best of the least-squares fits from the first latent and from promising rivals."""
        rivals, errors = self._rivals.rivals(rows.X, rows.observed, first, _RIVALS)
        own_error, _ = rows.decoder.squared_error(first, rows.X, rows.observed)
        starts = np.concatenate([first[None], rivals])
        tried = np.vstack([own_error, errors]) <= _WORTH_A_TRY * own_error
        tried_rows = rows.take(np.nonzero(tried)[1])
        ends = starts.copy()
        ends[tried], _ = tried_rows.least_squares(starts[tried], _RIVAL_ITERATIONS)
        ends[1:] = np.clip(ends[1:], *self._box)
        losses = np.full(tried.shape, np.inf)
        losses[tried], _ = tried_rows.misfit(ends[tried], np.arange(tried.sum()))
        return ends[losses.argmin(axis=0), np.arange(len(first))]

    def encode(self, X: Array, observed: Array | None) -> Posterior:
        """The posterior of each row."""
        rows = self._encoder.rows(X, observed)
        posterior = self._encoder.encode(rows, _MAX_ITER)
        closest = self._closest(rows, posterior.Z)
        beaten = np.flatnonzero(_clearly_closer(rows, closest, posterior.Z))
        if not len(beaten):
            return posterior

        rows = rows.take(beaten)
        closest = closest[beaten]
        second = self._encoder.optimize(rows, closest, _MAX_ITER)
        complete = rows.counts == X.shape[1]
        # The encoder's own loss shuns uncertain places, and can pull a row well off again.
        pulled_off = complete & _clearly_closer(rows, closest, second.Z)
        second.Z[pulled_off] = closest[pulled_off]
        replaced = complete | (second.score > posterior.score[beaten])
        posterior.Z[beaten[replaced]] = second.Z[replaced]
        posterior.Z_var[beaten[replaced]] = second.Z_var[replaced]
        posterior.score[beaten] = np.maximum(posterior.score[beaten], second.score)
        return posterior


def _clearly_closer(rows: Rows, Z: Array, other: Array) -> Array:
    errors, variance, _ = rows.decoder.errors(other, rows.X, rows.observed)
    margin = np.maximum(_CLEAR_SHARE * errors, 2 * (variance + rows.decoder.noise) * _CLEAR_NATS)
    return rows.decoder.squared_error(Z, rows.X, rows.observed)[0] < errors - margin
