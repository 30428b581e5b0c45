"""Where the next evaluation may go: anywhere in the latent box, or a row of a catalogue."""

import warnings
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ..._core import Array
from ..._core.linalg import squared_distances
from ..._core.parallel import blocks
from ..models.distances import Decoded, Distance
from ..settings import Settings
from ..space.constraints import Constraints
from ..study.trial import Trial

Score = Callable[[Array], Array]

_SHORTLIST = 8
_CLOSEST = 1e-4  # nearer than this to an earlier trial, in the space's units, is a repeat


class Candidate(NamedTuple):
    """A point that could be evaluated next."""

    latent: Array
    sample: Array
    row: int | None = None


def _inside(Z: Array, bounds: Array) -> Array:
    low, high = bounds[:, 0], bounds[:, 1]
    return np.asarray(((low == high) | (low <= Z) & (high >= Z)).all(axis=1))


class Catalogue:
    """Real samples, each proposed at most once."""

    origin = "catalogue"

    def __init__(self, settings: Settings, constraints: Constraints, X: Array) -> None:
        self.X, self._Z = X, settings.space.encode(X)
        self._allowed = np.array([not constraints.violation(sample) for sample in X])
        if settings.own_bounds:
            self._allowed &= _inside(self._Z, settings.bounds)
        if not self._allowed.any():
            raise ValueError(
                f"None of the {len(X)} candidates is feasible under the constraints and bounds."
            )
        self._described: Array | None = None

    def remaining(self, trials: Sequence[Trial]) -> Array:
        """The feasible rows that no trial has used."""
        unused = self._allowed.copy()
        unused[[trial.index for trial in trials if trial.index is not None]] = False
        return np.flatnonzero(unused)

    def find(self, sample: Array, hint: int | None = None) -> int | None:
        """The row that equals a sample, so that it is not proposed again."""
        if hint is not None and hint < len(self.X) and np.array_equal(self.X[hint], sample):
            return hint
        rows = np.flatnonzero((sample == self.X).all(axis=1))
        return int(rows[0]) if len(rows) else None

    def _candidate(self, row: int) -> Candidate:
        return Candidate(self._Z[row].copy(), self.X[row].copy(), int(row))

    def initial(self, trials: Sequence[Trial], rng: np.random.Generator) -> Candidate:
        """A random row."""
        return self._candidate(rng.choice(self.remaining(trials)))

    def shortlist(
        self,
        score: Score,
        distance: Distance,
        trials: Sequence[Trial],
        leaders: Array,
        rng: np.random.Generator,
    ) -> tuple[list[Candidate], Array]:
        """The best rows and their scores."""
        if self._described is None:
            self._described = distance.describe(self._Z, self.X)
        rows, scores = self.remaining(trials), score(self._described)
        best = rows[np.argsort(-scores[rows], kind="stable")[:_SHORTLIST]]
        return [self._candidate(row) for row in best], scores[best]


class LatentBox:
    """Latent points near the data and near the best trials, refined by a short evolution."""

    origin = "proposed"

    def __init__(self, settings: Settings, constraints: Constraints) -> None:
        self._settings, self._constraints, self._space = settings, constraints, settings.space
        self._low, self._high = settings.bounds[:, 0], settings.bounds[:, 1]
        self._within = _inside(self._space.reference, settings.bounds)
        self._anchors = self._clip(self._space.reference[self._within])
        self._training = self._clip(
            self._space.embedding[_inside(self._space.embedding, settings.bounds)]
        )
        if settings.init == "training" and not len(self._training):
            warnings.warn(
                "No training latent lies within bounds, so the initial points are uniform. Pass "
                "init='random', or widen bounds.",
                stacklevel=4,
            )

    def _clip(self, Z: Array) -> Array:
        return np.clip(Z, self._low, self._high)

    def _uniform(self, count: int, rng: np.random.Generator) -> Array:
        return self._low + (self._high - self._low) * rng.random((count, len(self._low)))

    def _units(self) -> Array:
        """The space's units, shrunk to fit a box that is smaller than the data."""
        width = np.linalg.norm((self._high - self._low) / self._space.units)
        return self._space.units * min(1.0, float(width) / 3)

    def _around(
        self, centres: Array, count: int, sizes: tuple[float, float], rng: np.random.Generator
    ) -> Array:
        """Steps of log-uniform length from random centres, along a random share of the axes."""
        q = centres.shape[1]
        steps = rng.standard_normal((count, q))
        if q > 3:
            steps *= rng.random((count, q)) < rng.uniform(0, 1.5, (count, 1))
        steps /= np.maximum(np.linalg.norm(steps, axis=1, keepdims=True), 1e-9)
        steps *= np.exp(rng.uniform(np.log(sizes[0]), np.log(sizes[1]), (count, 1))) * self._units()
        return self._clip(centres[rng.integers(len(centres), size=count)] + steps)

    def _gaps(self, Z: Array, trials: Sequence[Trial]) -> Array:
        """The distance from each point to the nearest trial."""
        if not trials:
            return np.full(len(Z), np.inf)
        centre, units = (self._low + self._high) / 2, self._units()
        taken = np.array([trial.latent for trial in trials])
        squares = squared_distances((Z - centre) / units, (taken - centre) / units)
        return np.sqrt(squares.min(axis=1))

    def _is_new(self, Z: Array, trials: Sequence[Trial]) -> Array:
        """A real sample differs from its latent's decoding, so only a proposal can be repeated."""
        return self._gaps(Z, [trial for trial in trials if trial.origin == self.origin]) > _CLOSEST

    def _realise(self, Z: Array, trials: Sequence[Trial]) -> dict[int, Candidate]:
        """By row, the points that are new and feasible as they would be evaluated."""
        X = self._space.decode(Z)
        if self._settings.reencode:  # Siddique (2018), Appendix C
            Z = self._clip(self._space.encode(X))
            X = self._space.decode(Z)
        return {
            int(row): Candidate(Z[row].copy(), X[row].copy())
            for row in np.flatnonzero(self._is_new(Z, trials))
            if not self._constraints.violation(X[row])
        }

    def _first_valid(self, Z: Array, trials: Sequence[Trial]) -> Candidate | None:
        for rows in blocks(len(Z), _SHORTLIST):
            for candidate in self._realise(Z[rows], trials).values():
                return candidate
        return None

    def initial(self, trials: Sequence[Trial], rng: np.random.Generator) -> Candidate:
        """A random feasible point: a training latent or a uniform one, as ``init`` says."""
        Z = self._uniform(512, rng)
        if self._settings.init == "training":
            Z = np.vstack([self._training[rng.permutation(len(self._training))[:2048]], Z])
        # Of a few draws, the farthest from earlier trials goes first.
        few = min(10, len(self._training) or 10)
        Z[:few] = Z[np.argsort(-self._gaps(Z[:few], trials), kind="stable")]
        found = self._first_valid(Z, trials) or self._repair(Z, trials, rng)
        if found is None:
            raise ValueError(
                f"Found no new feasible sample among over {len(Z):,} tried. A constraint must "
                "return True, or a number of at least zero, where a sample is feasible. Loosen "
                "the constraints or widen bounds, or pass a feasible sample as x0."
            )
        return found

    def _repair(
        self, Z: Array, trials: Sequence[Trial], rng: np.random.Generator
    ) -> Candidate | None:
        """Walk towards feasibility, where it is too rare to be drawn."""
        Z = self._clip(np.vstack([*(trial.latent for trial in trials), Z]))
        violations = np.empty(0)
        for _ in range(30):
            new = Z[len(violations) :]
            shortfalls = np.array([self._constraints.violation(x) for x in self._space.decode(new)])
            if found := self._first_valid(new[shortfalls == 0], trials):
                return found
            violations = np.append(violations, shortfalls)
            best = np.argsort(violations, kind="stable")[:_SHORTLIST]
            Z, violations = Z[best], violations[best]
            Z = np.vstack([Z, self._around(Z, 128, (1e-3, 1.0), rng)])
        return None

    def _elite(self, Z: Array, scores: Array, trials: Sequence[Trial]) -> tuple[Array, Array]:
        """The best few points that are new and feasible, best first."""
        kept: list[int] = []
        order = np.argsort(-scores, kind="stable")
        for start in range(0, len(order), 4 * _SHORTLIST):
            rows = order[start : start + 4 * _SHORTLIST]
            rows = rows[self._is_new(Z[rows], trials)]
            if self._constraints and len(rows):
                samples = self._space.decode(Z[rows])
                rows = rows[[not self._constraints.violation(sample) for sample in samples]]
            kept.extend(rows)
            if len(kept) >= _SHORTLIST:
                break
        return Z[kept[:_SHORTLIST]], scores[kept[:_SHORTLIST]]

    def shortlist(
        self,
        score: Score,
        distance: Distance,
        trials: Sequence[Trial],
        leaders: Array,
        rng: np.random.Generator,
    ) -> tuple[list[Candidate], Array]:
        """The best points found and their scores. ``leaders`` are the best trials' latents."""
        q, step = len(self._low), len(trials)
        Z, described = (
            self._anchors,
            distance.describe_candidates(self._space.reference)[self._within],
        )
        if step < (12 if isinstance(distance, Decoded) else 18) and step % 3 and len(Z):
            # Of the data that lies far from every trial, take the most promising.
            gaps = self._gaps(Z, trials)
            far = gaps >= np.quantile(gaps, 0.7)
            Z, scores = self._elite(Z[far], score(described[far]), trials)
        else:
            new = self._around(
                leaders, 64 * min(q, 6), (0.002 if self._constraints else 0.01, 1.0), rng
            )
            if (self._settings.own_bounds or isinstance(distance, Decoded)) and step % 3 == 0:
                new = np.vstack([new, self._uniform(64, rng)])
            scores = score(np.vstack([distance.describe(new), described]))
            Z, scores = self._elite(np.vstack([new, Z]), scores, trials)
            rounds = min(1 + q // 2, 8) if len(Z) else 0
            for size in np.geomspace(0.1 * np.sqrt(q / 2), 0.03, rounds):
                # In many dimensions the mean of good steps is far better than any one of them.
                centres = np.vstack([Z[:2], Z[:4].mean(axis=0), Z.mean(axis=0)])
                new = self._around(centres, 48 if q <= 3 else 96, (size / 3, size * 2), rng)
                scores = np.append(scores, score(distance.describe(new)))
                Z, scores = self._elite(np.vstack([Z, new]), scores, trials)

        found = self._realise(Z, trials) if len(Z) else {}
        if not found:
            return [self.initial(trials, rng)], np.zeros(1)
        return list(found.values()), scores[list(found)]
