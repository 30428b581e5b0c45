"""A round's options from a catalogue: likely rows, among which a choice would tell most."""

from collections.abc import Sequence

import numpy as np
from scipy.special import entr

from ..._core import Array
from ..._core.numerics.sampling import even_draws
from ..models.choice import Choice, IdealRow
from ..space.catalogue import Catalogue
from ..space.point import Point, Points

_SHORTLIST = 150
_SHORTLIST_POWER = 2  # of the posterior, from which the shortlist is drawn
_DRAWS = 300  # of what the person wants and how they compare
_WORTH_OF_A_FIND = 10.0  # in nats
_LEAST_ODDS = 1e-200


def information(kept: Array, rivals: Array) -> Array:
    """What a choice would tell, in nats, among the kept options and each rival in turn.

    Both hold odds, with a row for each option and a column for each draw. The information is the
    entropy of the choice, less its entropy if the draw were known.
    """
    totals = kept.sum(axis=0) + rivals
    chances = np.column_stack([1 / totals @ kept.T, (rivals / totals).sum(axis=1)])
    entropy = entr(chances / totals.shape[1]).sum(axis=1)
    if_known = np.log(totals) + (entr(kept).sum(axis=0) + entr(rivals)) / totals
    return entropy - if_known.mean(axis=1)


class RowOptions:
    """Proposes no row that was shown, and no copy of one."""

    def __init__(self, catalogue: Catalogue) -> None:
        self._catalogue = catalogue
        self._ideal = IdealRow(catalogue)

    def propose(
        self, choices: Sequence[Choice], favourite: Points, n: int, rng: np.random.Generator
    ) -> list[Point]:
        """Up to ``n`` points to show beside the favourite, of which there is at most one."""
        unseen = self._catalogue.remaining(Points([point for c in choices for point in c.points]))
        if not len(unseen):
            return []
        belief = self._ideal.belief(choices)[:, unseen]
        chances = belief.sum(axis=0) / belief.sum()
        places = self._shortlist(unseen, chances, rng)
        order = rng.permutation(len(unseen))  # even draws could follow a period in the rows
        models, draws = np.divmod(even_draws(belief[:, order].ravel(), _DRAWS, rng), len(unseen))

        rows = np.array([*unseen[places], *(point.row for point in favourite.points)])
        odds = self._ideal.odds(rows, models, unseen[order[draws]]) + _LEAST_ODDS
        rivals, kept = np.split(odds, [len(places)])
        bonuses = _WORTH_OF_A_FIND * chances[places]
        picks = []
        for _ in range(min(n, len(places))):
            told = information(kept, rivals) if len(kept) else 0  # rather than rounding noise
            picks.append(np.argmax(told + bonuses))
            kept = np.vstack([kept, rivals[picks[-1]]])
            bonuses[picks[-1]] = -np.inf
        return self._catalogue.points_at(rows[picks])

    def _shortlist(self, unseen: Array, chances: Array, rng: np.random.Generator) -> Array:
        """Places among the unseen rows, drawn without replacement."""
        priorities = _SHORTLIST_POWER * np.log(chances) + rng.gumbel(size=len(chances))
        places = []
        covered: set[int] = set()
        for place in np.argsort(-priorities):
            if unseen[place] not in covered:
                places.append(place)
                covered.update(self._catalogue.copies_of(unseen[place]))
            if len(places) == _SHORTLIST:
                break
        return np.array(places)
