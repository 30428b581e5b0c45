"""What a strategy is."""

from typing import Protocol

import numpy as np

from ..objectives.history import History
from ..space.point import Point


class Strategy(Protocol):
    """One way to choose the next trial. It keeps no state that could change its answer."""

    def propose(self, history: History, rng: np.random.Generator) -> Point | None:
        """A new, feasible point; or None, to leave this trial to the next strategy."""
