"""The model of a table under rules: one GP on its columns, with a length scale for each."""

from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from ..._core import Array
from ..._core.kernels.correlations import ByBand, Correlation
from ..._core.kernels.profiles import Profile
from ..._core.numerics.linalg import spread_indices
from ..models.fitter import ModelOptions, fit_key, fit_surrogate
from ..models.gp import GPSurrogate
from ..models.joint import make_model
from ..models.model import Fit, Model
from ..models.surrogate import Observations
from ..objectives.history import History
from ..space.near_examples import SampleSpace
from ..space.reducer import LatentSpace
from .latent import Distance

MOST_COLUMNS = 64  # tens of trials cannot set more length scales than this
_MOST_TRIALS = 1000  # a fit costs their number cubed


def _groups(space: LatentSpace, samples: SampleSpace) -> list[Array]:
    """For each column that varies, its features in the scaled space. A category has several."""
    column_map = space.summary["route"]["column_map"]
    varies = np.ptp(samples.examples.rows, axis=0) > 0
    groups = list(np.arange(len(varies))[:, None])
    if column_map is not None and len(column_map["constants"]) == len(varies):
        groups = [lookup["outputs"] for lookup in column_map["lookups"]]
    return [group for group in groups if varies[group].any()]


def suits_columns(space: LatentSpace, samples: SampleSpace) -> bool:
    """Steps along the examples' directions cannot follow rules, so a narrow table does without."""
    return bool(space.rules.by_feature) and len(_groups(space, samples)) <= MOST_COLUMNS


class ColumnDistance(Distance):
    """Describes a sample by its columns, which all get the same spread."""

    _has_trend = True
    _log_length = 0.3
    _own_length_std = 1.0

    def __init__(self, space: LatentSpace, profile: Profile, samples: SampleSpace) -> None:
        self._samples = samples
        groups = _groups(space, samples)
        sizes = [len(group) for group in groups]
        variances = samples.examples.rows.var(axis=0, dtype=np.float64)
        self._features = np.concatenate(groups)
        self._units = np.repeat([np.sqrt(len(groups) * variances[g].sum()) for g in groups], sizes)
        self._bands = [slice(*ends) for ends in pairwise(np.cumsum([0, *sizes]))]
        super().__init__(space, profile, real_samples=True)

    def _make_kernel(self, profile: Profile) -> Correlation:
        return ByBand(profile, self._bands)

    def describe(self, Z: Array, X: Array | None = None, Z_var: Array | None = None) -> Array:
        S = self._samples.of_latents(Z) if X is None else self._samples.standardise(X)
        return S[:, self._features] / self._units


class _ColumnGP(GPSurrogate):
    """Many length scales need more rows and more iterations."""

    _tuning_rows = 300
    _max_iter = 40


def _trials_to_fit(history: History) -> Array:
    """Of very many, the best half of the limit and an even draw from the others."""
    usable = np.flatnonzero(history.usable)
    by_value = usable[np.argsort(history.y[usable], kind="stable")]
    best, others = np.split(by_value, [_MOST_TRIALS // 2])
    return np.union1d(best, others[spread_indices(len(others), _MOST_TRIALS // 2)])


class ColumnModeller:
    """Makes models of a table's trials. Its cache never changes the result."""

    def __init__(
        self, space: LatentSpace, samples: SampleSpace, options: ModelOptions, seed: int
    ) -> None:
        self._space = space
        self._samples = samples
        self._options = options
        self._seed = seed
        self._last_fit: tuple[Any, list[Fit]] | None = None

    @cached_property
    def _distance(self) -> ColumnDistance:
        return ColumnDistance(self._space, self._options.profile, self._samples)

    def _fit(self, history: History, described: Array) -> Fit:
        trials = _trials_to_fit(history)
        seen = Observations(described[trials], history.y[trials])
        return fit_surrogate(_ColumnGP, self._distance, trials, seen, self._seed)

    def model(self, history: History) -> Model:
        """What these trials say. At least one must have a usable value."""
        described = self._distance.describe(history.latents, history.samples)
        key = fit_key(history)
        if self._last_fit is None or self._last_fit[0] != key:
            self._last_fit = key, [self._fit(own, described) for own in history.by_output]
        fits = self._last_fit[1]
        return make_model(history, self._distance, described, fits, self._options.criterion)
