"""Training examples as proposals, where no decoded sample is feasible or within ``reach``."""

from functools import cached_property

import numpy as np

from ..._core import Array
from ..._core.numerics.linalg import spread_indices, squared_distances
from ..models.fitter import Modeller
from ..objectives.history import History
from ..space.domain import Domain
from ..space.near_examples import SampleSpace
from ..space.point import EXAMPLE, Point

_MOST_CANDIDATES = 768
_TRIED = 1e-3  # of the examples' spread; they are kept in single precision


class UntriedExample:
    """The feasible example with the highest acquisition; without a modeller, any."""

    def __init__(self, domain: Domain, samples: SampleSpace, modeller: Modeller | None) -> None:
        self._domain = domain
        self._samples = samples
        self._modeller = modeller

    @cached_property
    def _feasible(self) -> Array:
        X = self._samples.samples(self._samples.examples.rows.astype(np.float64))
        return X[self._domain.allows_samples(X)]

    def propose(self, history: History, rng: np.random.Generator) -> Point | None:
        X = self._feasible
        if len(X) and len(history):
            standardise = self._samples.standardise
            gaps = squared_distances(standardise(X), standardise(history.samples)).min(axis=1)
            X = X[gaps > _TRIED**2]
        if not len(X):
            return None
        if self._modeller is None:
            return self._domain.point_of_sample(rng.choice(X), EXAMPLE)
        X = X[spread_indices(len(X), _MOST_CANDIDATES)]
        scores = self._modeller.model(history).score_samples(X)
        return self._domain.point_of_sample(X[scores.argmax()], EXAMPLE)
