"""What a search by choice returns."""

from dataclasses import dataclass, field
from typing import Any

from ..._persistence import public
from .trial import Trial


@public
@dataclass(frozen=True, eq=False)
class ChoiceResult:
    """The favourite of a :class:`ChoiceStudy`, and its history. Choices have no values.

    Attributes
    ----------
    favourite : Trial or None
        The last chosen trial that today's rules allow. Of a tie, it is the one shown first.
    best_sample : ndarray, Series or None
        Its sample, in the user's units and shape.
    best_index : int or None
        Its row in ``candidates``.
    x : list of float or None
        Its latent point.
    success : bool
        Whether there is a favourite.
    n_rounds : int
        How many choices were made.
    shown, chosen : list of list of Trial
        The options of each of those rounds, and the chosen ones among them.
    trials : list of Trial
        All trials, by id. Those that wait for their first choice are pending.
    message : str
        How far the search has come, and anything that deserves a look.
    """

    favourite: Trial | None = field(repr=False)
    best_sample: Any = field(repr=False)
    best_index: int | None
    x: list[float] | None = field(repr=False)
    success: bool
    n_rounds: int
    shown: list[list[Trial]] = field(repr=False)
    chosen: list[list[Trial]] = field(repr=False)
    trials: list[Trial] = field(repr=False)
    message: str
