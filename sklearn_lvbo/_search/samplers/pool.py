"""Keeping a table's proposals from repeating a trial, or from crowding each other in a batch."""

import numpy as np

from ..._core import Array
from ..._core.numerics.linalg import squared_distances
from ..objectives.history import History
from ..space.domain import Domain

_APART = 0.25  # of the examples' spread
_SHARE_OF_THE_ROOM = 0.5  # if the rules leave no candidate that far away


class Variety:
    """Under rules, distinct latents may give one sample. And nobody mixes five near copies."""

    def __init__(self, domain: Domain) -> None:
        self._space = domain.space
        self._is_needed = bool(domain.space.rules.by_feature) or domain.form.named is not None

    def _gaps(self, X: Array, history: History) -> Array:
        others = history.samples[history.running]
        A, B = (self._space.scaler.forward(rows) for rows in (X, others))
        centre = B.mean(axis=0)
        squares = squared_distances(A - centre, B - centre).min(axis=1)
        examples = self._space.summary["examples"]
        return np.sqrt(squares) / (examples["spread"] if examples else self._space.sample_spread)

    def are_untried(self, X: Array, history: History) -> Array:
        """Which samples repeat no trial."""
        if not (self._space.rules.by_feature and len(history) and len(X)):
            return np.ones(len(X), dtype=bool)
        tried = {sample.tobytes() for sample in history.samples + 0.0}
        return np.array([sample.tobytes() not in tried for sample in X + 0.0])

    def applies_to(self, history: History) -> bool:
        """Whether the next proposal must keep away from running trials."""
        return self._is_needed and bool(history.running.any())

    def gap_for(self, X: Array, history: History) -> float:
        """How far away that is, given these feasible samples to choose among."""
        if not (self.applies_to(history) and len(X)):
            return 0.0
        return min(_APART, _SHARE_OF_THE_ROOM * float(self._gaps(X, history).max()))

    def are_welcome(self, X: Array, history: History, gap: float) -> Array:
        """Which samples are untried, and at least so far from the running trials."""
        untried = self.are_untried(X, history)
        return untried & (self._gaps(X, history) >= gap) if gap else untried

    def among(self, X: Array, history: History) -> Array:
        """The same, with the gap that these feasible samples allow."""
        gap = self.gap_for(X[self.are_untried(X, history)], history)
        return self.are_welcome(X, history, gap)

    def latents(self, Z: Array, history: History) -> Array:
        """Those of these latents whose samples are welcome, or all if none is."""
        if not (self._space.rules.by_feature or self.applies_to(history)):
            return Z
        welcome = self.among(self._space.decode(Z), history)
        return Z[welcome] if welcome.any() else Z
