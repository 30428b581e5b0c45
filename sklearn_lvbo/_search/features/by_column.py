"""The features of a table: its columns, with a length scale for each."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from ..._core import Array
from ..._core.kernels.correlations import ByBand
from ..._core.kernels.profiles import Profile
from ..._core.numerics.linalg import spread_indices
from ..objectives.history import History
from ..space.domain import Domain
from . import FeatureMap

_MOST_TRIALS = 1000  # a fit costs their number cubed


class ColumnFeatures(FeatureMap):
    """Every column that varies gets the same spread. A category's indicators share theirs."""

    name = "by column"
    tuning_rows = 300
    tuning_steps = 40
    _log_length = 0.3

    def __init__(self, domain: Domain, profile: Profile) -> None:
        scale = domain.scale
        owners = np.unique(scale.owners[scale.variances > 0])
        groups = [np.flatnonzero((scale.owners == k) & (scale.variances > 0)) for k in owners]
        sizes = [len(group) for group in groups]
        units = [np.sqrt(len(groups) * scale.variances[group].sum()) for group in groups]
        self._order = np.concatenate(groups)
        self._units = np.repeat(units, sizes)
        bands = [slice(*ends) for ends in pairwise(np.cumsum([0, *sizes]))]
        super().__init__(domain, ByBand(profile, bands))

    def adapted(self, history: History) -> FeatureMap:
        scale = self.domain.scale.covering(history.samples[~history.pending])
        return ColumnFeatures(replace(self.domain, scale=scale), self.kernel.profile)

    def transform(self, X: Array, Z: Array | None = None) -> Array:
        return self.domain.scale.standardise(X)[:, self._order] / self._units

    def to_fit(self, F: Array, y: Array) -> Array:
        """Of very many, the best half of the limit and an even draw from the others."""
        best, others = np.split(np.argsort(y, kind="stable"), [_MOST_TRIALS // 2])
        return np.union1d(best, others[spread_indices(len(others), _MOST_TRIALS // 2)])
