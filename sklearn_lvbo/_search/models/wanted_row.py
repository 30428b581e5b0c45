"""Which row of a catalogue a person wants, by Bayes's rule, as in Cox et al. (2000)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..._core import Array
from ..features.similarity import EDGES, PATTERN, PRESENCE, VALUES, likenesses_of
from ..space.catalogue import Catalogue
from ..space.reducer import LatentSpace
from ..space.schema import Form
from .choice import CHANGE_OF_MIND, Choice, odds_of


class Judge(NamedTuple):
    """A way in which the person may choose, and its prior weight."""

    likeness: str
    sharpness: float
    weight: float


# Heuristics. A vague judge of values stands for any likeness that is not listed.
_JUDGES = (
    Judge(VALUES, sharpness=16, weight=2),
    Judge(VALUES, sharpness=8, weight=4),
    Judge(VALUES, sharpness=5, weight=4),
    Judge(PRESENCE, sharpness=8, weight=1),
    Judge(PATTERN, sharpness=8, weight=1),
    Judge(EDGES, sharpness=11, weight=2),
)
_KEPT_BELIEFS = 4  # so that a choice after undo need not replay all the others


class WantedRow:
    """A belief has a row for each judge and a column for each row of the catalogue."""

    def __init__(self, catalogue: Catalogue, space: LatentSpace, form: Form) -> None:
        self._scale = space.scaler.forward
        self._likenesses = likenesses_of(self._scale(catalogue.X), form)
        self._judges = [judge for judge in _JUDGES if judge.likeness in self._likenesses]
        self._prior = np.outer([judge.weight for judge in self._judges], np.ones(len(catalogue.X)))
        self._beliefs: dict[tuple[object, ...], Array] = {}

    def belief(self, choices: Sequence[Choice]) -> Array:
        """The posterior, up to a factor. The person goes on, so no shown row is the wanted one."""
        keys = tuple(choice.key for choice in choices)
        known = next((k for k in range(len(keys), 0, -1) if keys[:k] in self._beliefs), 0)
        belief = self._beliefs.get(keys[:known], self._prior)
        for choice in choices[known:]:
            belief = self._updated(belief, choice)
        self._beliefs[keys] = belief
        if len(self._beliefs) > _KEPT_BELIEFS:
            del self._beliefs[next(iter(self._beliefs))]
        return belief

    def _updated(self, belief: Array, choice: Choice) -> Array:
        scaled = self._scale(choice.samples)
        squares = {
            name: likeness.squares(likeness.describe(scaled))
            for name, likeness in self._likenesses.items()
        }
        belief = belief * [
            choice.likelihood(squares[judge.likeness], judge.sharpness) for judge in self._judges
        ]
        belief[:, [point.row for point in choice.shown if point.row is not None]] = 0
        belief /= belief.sum() or 1
        # With a new wish, the person still judges as before.
        anew = belief.mean(axis=1, keepdims=True)
        return (1 - CHANGE_OF_MIND) * belief + CHANGE_OF_MIND * anew

    def odds(self, options: Array, judges: Array, rows: Array) -> Array:
        """The odds of each optional row, for each pair of a judge and a wanted row."""
        odds = np.empty((len(options), len(rows)))
        for number in np.unique(judges):
            judge = self._judges[number]
            likeness = self._likenesses[judge.likeness]
            squares = likeness.squares(likeness.features[options], rows[judges == number])
            odds[:, judges == number] = odds_of(squares, judge.sharpness)
        return odds
