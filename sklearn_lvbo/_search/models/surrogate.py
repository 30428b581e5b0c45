"""What every surrogate is given, and what it offers."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

from ..._core import Array
from ..features.latent import Distance
from .warp import Warp

# The warp takes a typical value to this, so it is every surrogate's prior mean.
TYPICAL_VALUE = 1.0


class Observations(NamedTuple):
    """Described points and values. Sigma points, shape (n, s, k), stand for uncertain ones."""

    points: Array
    y: Array
    sigma_points: Array | None = None
    sigma_weights: Array | None = None


class Posterior(Protocol):
    """A belief about the warped objective at described points."""

    def predict(self, points: Array) -> tuple[Array, Array]:
        """The mean and the deviation, without noise."""

    def with_fantasies(self, points: Array) -> "Posterior":
        """The belief if its own mean were observed at these points: as before, but surer there."""


class Surrogate(Protocol):
    """A fitted model of the objective."""

    warp: Warp
    power: float

    @property
    def posterior(self) -> Posterior:
        """Its belief."""

    @property
    def scatter(self) -> float:
        """The deviation that no smooth function explains, in warped units; zero unless clear."""


# Takes the distance, the observations and a seed.
SurrogateFactory = Callable[[Distance, Observations, int], Surrogate]
