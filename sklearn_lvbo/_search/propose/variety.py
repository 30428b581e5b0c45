"""Keeping a table's proposals from repeating a trial, or from crowding each other in a batch."""

import numpy as np

from ..._core import Array
from ..._core.numerics.linalg import squared_distances
from ..models.history import History
from ..space.domain import Domain

_APART = 0.15  # of the examples' spread
_SHARE_OF_THE_ROOM = 0.5  # if the rules leave no candidate that far away


class Variety:
    """Under rules, distinct latents may give one sample. And nobody mixes five near copies."""

    def __init__(self, domain: Domain) -> None:
        self._space = domain.space
        self.is_needed = bool(domain.space.rules.by_feature) or domain.form.named is not None

    def _gaps(self, X: Array, others: Array) -> Array:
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

    def are_welcome(self, X: Array, history: History) -> Array:
        """Which samples are untried, and far enough from the trials that are running."""
        welcome = self.are_untried(X, history)
        if self.is_needed and welcome.any() and history.running.any():
            gaps = self._gaps(X, history.samples[history.running])
            welcome &= gaps >= min(_APART, _SHARE_OF_THE_ROOM * gaps[welcome].max())
        return welcome

    def latents(self, Z: Array, history: History) -> Array:
        """Those of these latents whose samples are welcome, or all if none is."""
        if not self.is_needed:
            return Z
        welcome = self.are_welcome(self._space.decode(Z), history)
        return Z[welcome] if welcome.any() else Z
