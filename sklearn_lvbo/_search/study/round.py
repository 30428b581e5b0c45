"""A round of a search by choice, as a study keeps it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Round:
    """The ids of the trials that were shown and, once it is answered, of the chosen ones."""

    shown: tuple[int, ...]
    chosen: tuple[int, ...] | None = None

    @property
    def preferred(self) -> tuple[int, ...]:
        """The chosen trials. A tie of all prefers none."""
        if self.chosen is None or len(self.chosen) == len(self.shown) > 1:
            return ()
        return self.chosen


def count_trials(rounds: list[Round]) -> int:
    """How many trials they show. Ids rise from round to round."""
    return max((max(each.shown) + 1 for each in rounds), default=0)


def are_sound(rounds: list[Round], n_trials: int) -> bool:
    """Whether a study could have made these rounds of so many trials."""
    for each in rounds:
        ids = (*each.shown, *(each.chosen or ()))
        if not each.shown or any(type(number) is not int for number in ids):
            return False
        if each.chosen is not None and not (each.chosen and set(each.chosen) <= set(each.shown)):
            return False
    all_shown = {number for each in rounds for number in each.shown}
    return all_shown == set(range(n_trials)) and all(each.chosen for each in rounds[:-1])
