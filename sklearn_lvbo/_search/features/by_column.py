"""The features of a table: its columns, with a length scale for each."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from ..._core import Array
from ..._core.kernels.correlations import ByBand
from ..._core.kernels.main_effects import WithMainEffects
from ..._core.kernels.profiles import Profile
from ..._validation import name_some
from ..objectives.history import History
from ..space.column_scale import ColumnScale
from ..space.domain import Domain
from ..space.scale import Scale
from . import FeatureMap

_MAIN_EFFECTS_PRIOR = (-0.4, 0.7)  # the mean and deviation of the log of their amplitude
_LABEL_LOG_LENGTH = 0.6  # added, since labels lie far apart and would otherwise share nothing
_MOST_WEIGHT = 12

# In a long screen, only the strangest candidates keep a chance of beating the best one. So the
# incumbent's rank then grows, up to a share of the trials.
_LONG_SCREEN = 40
_TRIALS_PER_RANK = 2
_MOST_RANKED = 0.2


class ColumnFeatures(FeatureMap):
    """Every column that varies gets the same spread. A category's indicators share theirs."""

    name = "by column"
    tuning_rows = 300
    tuning_steps = 40
    most_trials = 1000
    _log_length = 0.3

    def __init__(self, domain: Domain, profile: Profile) -> None:
        scale = domain.scale
        owners = np.unique(scale.owners[scale.variances > 0])
        groups = [np.flatnonzero((scale.owners == k) & (scale.variances > 0)) for k in owners]
        sizes = [len(group) for group in groups]
        weights = np.array([self._weight(scale, place) for place in owners])
        variances = np.array([scale.variances[group].sum() for group in groups])
        units = np.sqrt(variances * weights.sum() / weights)
        self._order = np.concatenate([np.empty(0, np.intp), *groups])
        self._units = np.repeat(units, sizes)
        bands = [slice(*ends) for ends in pairwise(np.cumsum([0, *sizes]))]
        super().__init__(domain, ByBand(profile, bands))
        if isinstance(scale, ColumnScale) and scale.unmodelled:
            names = (domain.schema.table.names[place] for place in scale.unmodelled)
            self.name = f"by column, without the names in {name_some(map(repr, names))}"

    @staticmethod
    def _weight(scale: Scale, place: int) -> float:
        """A column's share of the spread, beside the others'."""
        return 1.0

    def adapted(self, history: History) -> FeatureMap:
        scale = self.domain.scale.covering(history.samples[~history.pending])
        return type(self)(replace(self.domain, scale=scale), self.kernel.profile)

    def transform(self, X: Array, Z: Array | None = None) -> Array:
        return self.domain.scale.standardise(X)[:, self._order] / self._units


class CatalogueColumns(ColumnFeatures):
    """For measured results, which are rough and noisy, and have main effects more than a trend."""

    log_noise = (-4.0, 1.5)
    boldness = 3.0  # a few results seldom show how good an untried label can be
    _has_trend = False
    _log_length = 0.0
    _own_length_std = 0.5

    def __init__(self, domain: Domain, profile: Profile) -> None:
        super().__init__(domain, profile)
        assert isinstance(self.kernel, ByBand)
        self.kernel = WithMainEffects(self.kernel)
        assert isinstance(domain.scale, ColumnScale)
        has_labels = np.isin(np.unique(domain.scale.owners), list(domain.scale.labels))
        longer = self.prior._replace(mean=self.prior.mean + _LABEL_LOG_LENGTH * has_labels)
        self.prior = longer.extended(*_MAIN_EFFECTS_PRIOR)

    def incumbent_rank(self, n_trials: int) -> int:
        return int(
            np.clip((n_trials - _LONG_SCREEN) / _TRIALS_PER_RANK, 0, _MOST_RANKED * n_trials)
        )

    @staticmethod
    def _weight(scale: Scale, place: int) -> float:
        """A column with more labels has more ways to matter."""
        assert isinstance(scale, ColumnScale)
        labels = scale.labels.get(place)
        return 1.0 if labels is None else float(np.clip(len(labels.values) - 1, 1, _MOST_WEIGHT))
