"""A greedy batch from a pool, in which each pick makes the model surer of the points like it."""

from collections.abc import Iterator
from copy import copy

import numpy as np

from ..._core import Array
from . import Acquisition

_MOST_EXPECTED = 64  # picks that join the front; after them a larger one would only cost time
_LONG_BATCH = 128  # from here on, the whole covariance matrix costs less than a row for each pick
_PLAIN_EVERY = 5  # one pick in so many, the first among them, takes the deviations as they are
_LEAST_SHARE = 1e-6  # of a point's first variance, which rounding could undercut


def greedy_batch(acquisition: Acquisition, F: Array, is_open: Array, n: int) -> Iterator[int]:
    """Up to ``n`` positions in the pool ``F``. The caller may close more after each.

    A pick is taken to return exactly its own mean, as a pending trial is. That leaves the means as
    they are, and lowers the variances by one step of a Cholesky factorisation.
    """
    acquisition = copy(acquisition)
    means, stds = acquisition.predict(F)
    fits = acquisition.model.fits
    n_objectives = len(acquisition.model.history.objective.aims)
    covariances = [own.covariance_among(F) for own in acquisition.posteriors[: len(fits)] if n > 1]
    if n >= _LONG_BATCH:
        covariances = [own(slice(None)).__getitem__ for own in covariances]
    variances = np.square(stds.T)
    floors = _LEAST_SHARE * variances
    factors = np.empty((len(covariances), n, len(F)))
    for count in range(n):
        if not is_open.any():
            return
        stds = np.sqrt(variances.T)
        if count % _PLAIN_EVERY:
            stds[:, :n_objectives] *= acquisition.model.features.boldness
        scores = acquisition.score(means, stds).values
        pick = int(np.flatnonzero(is_open)[scores[is_open].argmax()])
        is_open[pick] = False
        yield pick
        for k, covariance in enumerate(covariances):
            earlier = factors[k, :count]
            column = covariance(slice(pick, pick + 1))[0] - earlier[:, pick] @ earlier
            factors[k, count] = column / np.sqrt(variances[k, pick] + floors[k, pick])
            variances[k] = np.maximum(variances[k] - factors[k, count] ** 2, floors[k])
        if count < _MOST_EXPECTED:
            acquisition.expect(means[[pick], : len(fits)])
