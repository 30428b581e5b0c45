"""Points chosen without a model."""

import warnings
from collections.abc import Iterable

import numpy as np

from ..._core import Array
from ..._core.numerics.parallel import blocks
from ..objectives.history import History
from ..space.domain import Domain
from ..space.point import Point
from .pool import Variety

INITS = ("training", "random")

NOTHING_FEASIBLE = (
    "Found no new feasible sample among thousands tried. A constraint must return True, or a "
    "number of at least zero, where a sample is feasible. Loosen the constraints or widen bounds, "
    "or pass a feasible sample as x0 with refine=True."
)

_NO_TRIALS = History.of_values([], np.empty(0))
_TRAINING_DRAWS = 2048
_UNIFORM_DRAWS = 512
_BLOCK_ROWS = 16  # draws that are checked at once; usually the first will do
_RIVALS = 10  # a start is the farthest from earlier trials of this many draws

# The walk towards a feasible region that is too small to be drawn.
_WALK_ROUNDS = 30
_WALKERS = 8
_WALK_STEPS = 128
_WALK_LENGTHS = (1e-3, 1.0)


class RandomLatents:
    """A random feasible point: a training latent or a uniform one, as ``init`` says."""

    def __init__(self, domain: Domain, init: str) -> None:
        self._domain = domain
        self._box = domain.box
        self._variety = Variety(domain)
        embedding = domain.space.embedding
        self._training = embedding[:0]
        if init == "training":
            self._training = self._box.clip(embedding[self._box.holds(embedding)])
            if not len(self._training):
                warnings.warn(
                    "No training latent lies within bounds, so the initial points are uniform. "
                    "Pass init='random', or widen bounds.",
                    stacklevel=5,
                )

    def propose(self, history: History, rng: np.random.Generator) -> Point | None:
        return self.find(history.latents, rng, history)

    def draw(self, taken: Array, rng: np.random.Generator) -> Point:
        """A point that repeats none of the taken latents."""
        point = self.find(taken, rng)
        if point is None:
            raise ValueError(NOTHING_FEASIBLE)
        return point

    def find(
        self, taken: Array, rng: np.random.Generator, history: History = _NO_TRIALS
    ) -> Point | None:
        """The same, or None if no latent point seems to give a feasible, untried sample."""
        count = min(len(self._training), _TRAINING_DRAWS)
        rows = rng.choice(len(self._training), count, replace=False)
        Z = np.vstack([self._training[rows], self._box.uniform(_UNIFORM_DRAWS, rng)])
        rivals = min(_RIVALS, count or _RIVALS)
        Z[:rivals] = Z[np.argsort(-self._box.gaps(Z[:rivals], taken), kind="stable")]

        parts = (Z[rows] for rows in blocks(len(Z), _BLOCK_ROWS))
        feasible = (z for part in parts for z in self._valid(part, history))
        point = self._first_valid(feasible, taken)
        return point or self._walk(Z, taken, rng, history)

    def _valid(self, Z: Array, history: History) -> Array:
        if self._domain.space.rules.by_feature and len(Z):
            Z = Z[self._variety.are_untried(self._domain.space.decode(Z), history)]
        return Z[self._domain.allows_latents(Z)]

    def _first_valid(self, latents: Iterable[Array], taken: Array) -> Point | None:
        points = (self._domain.point_of_latent(z, taken) for z in latents)
        return next(filter(None, points), None)

    def _walk(
        self, Z: Array, taken: Array, rng: np.random.Generator, history: History
    ) -> Point | None:
        """Step from the points that fall least short, until one is feasible."""
        new = self._box.clip(np.vstack([*taken, Z]))
        walkers = new[:0]
        violations = np.empty(0)
        for _ in range(_WALK_ROUNDS):
            samples = self._domain.space.decode(new)
            shortfalls = np.array([self._domain.constraints.violation(x) for x in samples])
            if point := self._first_valid(self._valid(new[shortfalls == 0], history), taken):
                return point
            violations = np.append(violations, shortfalls)
            best = np.argsort(violations, kind="stable")[:_WALKERS]
            walkers = np.vstack([walkers, new])[best]
            violations = violations[best]
            new = self._box.steps_from(walkers, _WALK_STEPS, _WALK_LENGTHS, rng)
        return None
