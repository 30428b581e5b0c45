"""A person's choices, and which row of a catalogue they want, as in Cox et al. (2000)."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..._core import Array
from ..features.similarity import EDGES, PATTERN, PRESENCE, VALUES, similarities_of
from ..space.catalogue import Catalogue
from ..space.examples import Examples
from ..space.point import Points

# These chances are heuristics, for each round.
SLIP = 0.05  # that the click is a random one
CHANGE_OF_MIND = 0.02  # that the person now wants something else


@dataclass(frozen=True, eq=False)
class Choice(Points):
    """The points that were shown, and the places of the chosen ones. Several make a tie."""

    chosen: tuple[int, ...]

    @cached_property
    def key(self) -> tuple[object, ...]:
        """For caches."""
        return *(point.key for point in self.points), self.chosen

    def likelihood(self, squares: Array, sharpness: float) -> Array:
        """The chance of this choice for each sample that may be wanted.

        ``squares`` has a row for each option, and a column for each such sample. A tie says that
        the closest option is one of the chosen.
        """
        odds = odds_of(squares, sharpness)
        meant = odds[list(self.chosen)].sum(axis=0) / odds.sum(axis=0)
        by_accident = len(self.chosen) / len(self.points)
        return (1 - SLIP) * meant + SLIP * by_accident


def odds_of(squares: Array, sharpness: float | Array) -> Array:
    """An option's odds are its distance to the power ``-sharpness``, so units do not matter."""
    return (squares / squares.min(axis=0)) ** (-sharpness / 2)


class ChoiceModel(NamedTuple):
    """A way in which the person may choose, and its prior weight."""

    similarity: str
    sharpness: float
    weight: float


# Heuristics. A vague model of values stands for any similarity that is not listed.
_CHOICE_MODELS = (
    ChoiceModel(VALUES, sharpness=16, weight=2),
    ChoiceModel(VALUES, sharpness=8, weight=4),
    ChoiceModel(VALUES, sharpness=5, weight=4),
    ChoiceModel(PRESENCE, sharpness=8, weight=1),
    ChoiceModel(PATTERN, sharpness=8, weight=1),
    ChoiceModel(EDGES, sharpness=11, weight=2),
)
_KEPT_BELIEFS = 4  # so that a choice after undo need not replay all the others


class IdealRow:
    """A belief has a row for each choice model and a column for each row of the catalogue."""

    def __init__(self, catalogue: Catalogue) -> None:
        assert isinstance(catalogue.domain.scale, Examples)
        self._scale = catalogue.domain.scale.scaler.forward
        self._similarities = similarities_of(self._scale(catalogue.X), catalogue.domain.schema)
        self._models = [model for model in _CHOICE_MODELS if model.similarity in self._similarities]
        self._prior = np.outer([model.weight for model in self._models], np.ones(len(catalogue.X)))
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
            name: similarity.squares(similarity.transform(scaled))
            for name, similarity in self._similarities.items()
        }
        belief = belief * [
            choice.likelihood(squares[model.similarity], model.sharpness) for model in self._models
        ]
        belief[:, [point.row for point in choice.points if point.row is not None]] = 0
        belief /= belief.sum() or 1
        # After a change of mind, the person still compares in the same way.
        anew = belief.mean(axis=1, keepdims=True)
        return (1 - CHANGE_OF_MIND) * belief + CHANGE_OF_MIND * anew

    def odds(self, options: Array, models: Array, rows: Array) -> Array:
        """The odds of each possible option, for each pair of a choice model and a wanted row."""
        odds = np.empty((len(options), len(rows)))
        for number in np.unique(models):
            model = self._models[number]
            similarity = self._similarities[model.similarity]
            squares = similarity.squares(similarity.features[options], rows[models == number])
            odds[:, models == number] = odds_of(squares, model.sharpness)
        return odds
