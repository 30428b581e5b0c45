"""Refinement under rules: changing a few columns of the best samples, and of their offspring."""

from functools import cached_property
from itertools import islice

import numpy as np

from ..._core import Array
from ..models.fitter import Modeller
from ..models.model import Model
from ..objectives.history import History
from ..space.domain import Domain
from ..space.point import REFINED, Point
from .pool import Variety

_PARENTS = 8
_OFFSPRING = 200
_SIZES = np.geomspace(0.3, 0.03, 6)  # of each generation's changes, in the columns' ranges
_CHANGED_COLUMNS = 2.5  # on average
_LEAST_SIZE = 0.7  # of a column's step; less would mostly be rounded away


class ColumnStep:
    """The best of an evolution in which every candidate meets the rules."""

    def __init__(self, domain: Domain, modeller: Modeller) -> None:
        self._domain = domain
        self._rules = domain.space.rules
        self._modeller = modeller
        self._variety = Variety(domain)

    @cached_property
    def _ranges(self) -> tuple[Array, Array]:
        """An end that no rule sets is the examples', since the model knows nothing beyond."""
        rules = self._rules
        summary = self._domain.space.summary
        low = np.where(np.isfinite(rules.low), rules.low, summary["low"])
        high = np.where(np.isfinite(rules.high), rules.high, summary["high"])
        # A rule may put the one end that it sets beyond all examples.
        widths = summary["high"] - summary["low"]
        return (
            np.where((low > high) & np.isinf(rules.low), high - widths, low),
            np.where((low > high) & np.isinf(rules.high), low + widths, high),
        )

    def _offspring(self, parents: Array, size: float, rng: np.random.Generator) -> Array:
        low, high = self._ranges
        X = parents[rng.integers(len(parents), size=_OFFSPRING)]
        free = low < high
        changed = rng.random(X.shape) < _CHANGED_COLUMNS / max(free.sum(), 1)
        deviations = size * (high - low)
        for place, rule in self._rules.by_feature.items():
            deviations[place] = max(deviations[place], _LEAST_SIZE * rule.step)
        moved = X + deviations * rng.standard_normal(X.shape)
        for place, rule in self._rules.by_feature.items():
            if rule.choices is not None:
                moved[:, place] = rng.choice(rule.choices, len(X))
        return self._rules.snap(np.where(changed, moved, X).clip(low, high), keep_sums=True)

    def _fittest(self, X: Array, model: Model, gap: float) -> tuple[Array, int]:
        """The next parents, and how many of the first are valid. The others fall least short."""
        X = X[np.sort(np.unique(X, axis=0, return_index=True)[1])]
        X = X[self._variety.are_welcome(X, model.history, gap)]
        if self._rules.sums is not None and (kept := self._rules.sums.are_kept(X)).any():
            X = X[kept]
        if not len(X):
            return X, 0
        X = X[np.argsort(-model.score_samples(X), kind="stable")]
        # Lazily, since a constraint is the user's own code.
        valid = list(islice(filter(self._domain.is_feasible, X), _PARENTS))
        if valid:
            return np.array(valid), len(valid)
        shortfalls = [self._domain.constraints.violation(sample) for sample in X]
        return X[np.argsort(shortfalls, kind="stable")[:_PARENTS]], 0

    def propose(self, history: History, rng: np.random.Generator) -> Point | None:
        model = self._modeller.model(history)
        leaders = history.samples[model.ranking[:_PARENTS]]
        parents = self._rules.snap(leaders.clip(*self._ranges), keep_sums=True)
        gap = 0.0
        if self._variety.applies_to(history):
            around = self._offspring(parents, _SIZES[0], rng)
            gap = self._variety.gap_for(around[self._domain.allows_samples(around)], history)
        n_valid = 0
        for size in _SIZES:
            X = np.vstack([parents, self._offspring(parents, size, rng)])
            fittest, n_valid = self._fittest(X, model, gap)
            parents = fittest if len(fittest) else X
        return self._domain.point_of_sample(parents[0], REFINED) if n_valid else None
