"""The features of refinement: each sample's offset from a good trial, split into bands."""

from copy import copy

import numpy as np

from ..._core import Array
from ..._core.kernels.correlations import ByBand
from ..._core.kernels.profiles import Profile
from ..._core.numerics.linalg import row_dots, spread_indices
from ..objectives.history import History
from ..space.domain import Domain
from ..space.examples import Examples
from . import FeatureMap
from .latent import Bands

NEAREST_TRIALS = 150  # farther ones say little about the next step, and cost their number cubed

_AXIS_ROWS = 256  # enough to find the examples' leading axes
_SPREAD_ROWS = 1024
_LEAST_SHARE = 3e-4  # of the variance; in narrow data some bands are empty
_BAND_ENDS = (0.5, 0.8, 0.95, 0.99, 0.998)
# A direction of little variance may matter much, as at an airfoil's edge. So the prior makes a
# band's length scale grow as a power of its spread, with this mean and deviation.
_LENGTH_POWER = (1.0, 0.4)


class LocalFeatures(FeatureMap):
    """The bands are the examples'. Only the trials nearest to the centre are fitted."""

    name = "local"

    def __init__(self, domain: Domain, profile: Profile) -> None:
        assert isinstance(domain.scale, Examples)
        rows = domain.scale.rows
        bands = Bands(rows[spread_indices(len(rows), _AXIS_ROWS)].astype(np.float64), _BAND_ENDS)
        super().__init__(domain, ByBand(profile, bands.columns))
        self._bands = bands
        self.centre = np.zeros(rows.shape[1])

        # More rows, since those that gave the axes leave too little in the last band.
        variances = bands.split_offsets(rows[spread_indices(len(rows), _SPREAD_ROWS)]).var(axis=0)
        tails = np.array([variances[columns.start :].sum() for columns in bands.columns])
        log_spreads = 0.5 * np.log(np.maximum(tails / tails[0], _LEAST_SHARE))
        # The last parameter is the trend's.
        self.prior = self.prior.tilted(np.append(log_spreads, 0), *_LENGTH_POWER)

    def adapted(self, history: History) -> FeatureMap:
        focus = history.focus(turn=int((~history.pending).sum()))
        centred = copy(self)
        (centred.centre,) = self.domain.scale.standardise(history.samples[[focus]])
        return centred

    def of_standardised(self, S: Array) -> Array:
        """A row for each standardised sample."""
        return self._bands.split_offsets(S - self.centre)

    def backward(self, d_F: Array) -> Array:
        """The gradient for the standardised samples, from that for their features."""
        return self._bands.backward(d_F)

    def transform(self, X: Array, Z: Array | None = None) -> Array:
        return self.of_standardised(self.domain.scale.standardise(X))

    def to_fit(self, F: Array, y: Array) -> Array:
        by_distance = np.argsort(row_dots(F, F), kind="stable")
        # On a wide plateau the nearest values are all equal, and a model needs one that is not.
        differing = by_distance[y[by_distance] != y[by_distance[0]]]
        return np.union1d(by_distance[:NEAREST_TRIALS], differing[:1])
