"""The model that refinement uses: one GP on the samples themselves, centred at a good one."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..._core import Array
from ..._core.kernels.correlations import ByBand, Correlation
from ..._core.kernels.profiles import Profile
from ..._core.numerics.linalg import row_dots, spread_indices
from ..models.fitter import ModelOptions, fit_key, fit_surrogate
from ..models.joint import make_model
from ..models.model import Fit, Model
from ..models.surrogate import Observations
from ..objectives.history import History
from ..space.near_examples import SampleSpace
from ..space.reducer import LatentSpace
from .latent import Bands, Distance

NEAREST_TRIALS = 150  # farther ones say little about the next step, and cost their number cubed

_AXIS_ROWS = 256  # enough to find the examples' leading axes
_SPREAD_ROWS = 1024
_LEAST_SHARE = 3e-4  # of the variance; in narrow data some bands are empty
_BAND_ENDS = (0.5, 0.8, 0.95, 0.99, 0.998)
# Examples vary little where a change matters much, as at an airfoil's edge. So the prior makes a
# band's length scale grow as a power of its spread, with this mean and deviation.
_LENGTH_POWER = (1.0, 0.4)


class _Frame(NamedTuple):
    """The examples' bands, and the log of the share of their spread that is left from each on."""

    bands: Bands
    log_spreads: Array

    @classmethod
    def of(cls, rows: Array) -> "_Frame":
        bands = Bands(rows[spread_indices(len(rows), _AXIS_ROWS)].astype(np.float64), _BAND_ENDS)
        # More rows, since those that gave the axes leave too little in the last band.
        variances = bands.split_offsets(rows[spread_indices(len(rows), _SPREAD_ROWS)]).var(axis=0)
        tails = np.array([variances[columns.start :].sum() for columns in bands.columns])
        return cls(bands, 0.5 * np.log(np.maximum(tails / tails[0], _LEAST_SHARE)))


class LocalDistance(Distance):
    """Describes a sample by its offset from a centre, split into bands."""

    _has_trend = True
    _log_length = 0.7
    _own_length_std = 1.0

    def __init__(
        self,
        space: LatentSpace,
        profile: Profile,
        samples: SampleSpace,
        frame: _Frame,
        centre: Array,
    ) -> None:
        self._samples = samples
        self._bands = frame.bands
        self._centre = centre
        super().__init__(space, profile, real_samples=True)
        # The last parameter is the trend's.
        tilt = np.append(frame.log_spreads, 0)
        self.prior = self.prior.tilted(tilt, *_LENGTH_POWER)

    def _make_kernel(self, profile: Profile) -> Correlation:
        return ByBand(profile, self._bands.columns)

    def describe_standardised(self, S: Array) -> Array:
        """A row for each standardised sample."""
        return self._bands.split_offsets(S - self._centre)

    def backward(self, d_described: Array) -> Array:
        """The gradient for the standardised samples, from that for their rows."""
        return self._bands.backward(d_described)

    def describe(self, Z: Array, X: Array | None = None, Z_var: Array | None = None) -> Array:
        samples = self._samples
        S = samples.of_latents(Z) if X is None else samples.standardise(X)
        return self.describe_standardised(S)


class LocalModeller:
    """Makes models of the trials near the best one. Its cache never changes the result."""

    def __init__(
        self, space: LatentSpace, samples: SampleSpace, options: ModelOptions, seed: int
    ) -> None:
        self._space = space
        self._samples = samples
        self._options = options
        self._seed = seed
        self._last_fit: tuple[Any, LocalDistance, list[Fit]] | None = None

    @cached_property
    def _frame(self) -> _Frame:
        return _Frame.of(self._samples.examples.rows)

    def _fit(self, history: History, distance: LocalDistance, S: Array, centre: Array) -> Fit:
        """One output's fit. ``S`` holds every trial's standardised sample."""
        usable = np.flatnonzero(history.usable)
        y = history.y[usable]
        offsets = S[usable] - centre
        by_distance = np.argsort(row_dots(offsets, offsets), kind="stable")
        # On a wide plateau the nearest values are all equal, and a model needs one that is not.
        differing = by_distance[y[by_distance] != y[by_distance[0]]]
        near = np.union1d(by_distance[:NEAREST_TRIALS], differing[:1])
        seen = Observations(distance.describe_standardised(S[usable[near]]), y[near])
        return fit_surrogate(self._options.surrogate, distance, usable[near], seen, self._seed)

    def model(self, history: History) -> Model:
        """What these trials say. At least one must have a usable value."""
        key = history.focus, fit_key(history)
        if self._last_fit is None or self._last_fit[0] != key:
            S = self._samples.standardise(history.samples)
            centre = S[history.focus]
            profile = self._options.profile
            distance = LocalDistance(self._space, profile, self._samples, self._frame, centre)
            fits = [self._fit(own, distance, S, centre) for own in history.by_output]
            self._last_fit = key, distance, fits
        _, distance, fits = self._last_fit
        described = distance.describe(history.latents, history.samples)
        return make_model(history, distance, described, fits, self._options.criterion)
