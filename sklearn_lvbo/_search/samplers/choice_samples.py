"""A round's options without a catalogue: one of them should lie near whatever may be wanted."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..._core import Array
from ..models.choice import Choice
from ..models.ideal_point import WantedSample
from ..models.wishes import Wishes
from ..objectives.history import History
from ..space.domain import Domain
from ..space.examples import Examples, store_examples
from ..space.near_examples import SampleSpace
from ..space.point import EXAMPLE, REFINED, Point
from .design import RandomLatents
from .examples import UntriedExample
from .strategy import Strategy

_NOTHING_FEASIBLE = (
    "Found no feasible sample among thousands tried. A constraint must return True, or a number of "
    "at least zero, where a sample is feasible. Loosen the constraints, or widen bounds."
)

_OTHER_WISHES = 128
_STEPS = 128
_LATENT_STEP_LENGTHS = (0.01, 1.0)  # in the box's units
_TRAINING_LATENTS = 256
_SHORTEST_STEP = 0.03  # of the way from the favourite to a draw


class Candidates(NamedTuple):
    """Samples, and what makes a point of one, or None if it may not be shown."""

    X: Array
    point_at: Callable[[int], Point | None]


class NewOptions:
    """Proposes decoded samples or, if the search may refine, any samples."""

    def __init__(self, domain: Domain, init: str) -> None:
        self._domain = domain
        self._space = domain.space
        self._last_resorts: list[Strategy] = [RandomLatents(domain, init)]
        if domain.samples is not None:
            self._last_resorts.insert(0, UntriedExample(domain, domain.samples, None))
        stored = self._space.summary["examples"]
        if stored is None:  # state version 1 kept none, so their reconstructions stand in
            decoded = self._space.decode(self._space.reference)
            stored = store_examples(decoded, self._space.scaler.forward(decoded))
        self._examples = Examples(stored)
        self._wanted = WantedSample(self._space, self._examples)

    def propose(
        self, choices: Sequence[Choice], favourite: Point | None, n: int, rng: np.random.Generator
    ) -> list[Point]:
        """Up to ``n`` points to show beside the favourite."""
        kept = [] if favourite is None else [favourite]
        others = rng.choice(self._examples.rows, _OTHER_WISHES).astype(np.float64)
        wishes = Wishes(self._wanted.draws(choices, rng), others, self._examples.spacing)
        fixed = others[:0]
        if favourite is not None:
            fixed = self._wanted.standardise(favourite.sample[None])
        centres = wishes.centres(fixed, n, rng)
        if self._domain.samples is None:
            candidates = self._decoded(centres, kept, rng)
        else:
            candidates = self._refined(self._domain.samples, centres, wishes, fixed, rng)
        closest = wishes.log_distances(fixed).min(axis=0, initial=np.inf)
        shown = self._pick(candidates, wishes, closest, kept, len(kept) + n)
        return self._filled(shown, len(kept) + n, rng)[len(kept) :]

    @cached_property
    def _training_latents(self) -> Array:
        Z = self._space.reference
        return self._domain.box.clip(Z[self._domain.box.holds(Z)])

    def _decoded(self, centres: Array, kept: list[Point], rng: np.random.Generator) -> Candidates:
        box = self._domain.box
        samples = self._space.scaler.backward(self._examples.unstandardise(centres))
        encoded = box.clip(self._space.encode(samples))
        starts = np.vstack([encoded, *(point.latent for point in kept)])
        steps = box.steps_from(starts, _STEPS, _LATENT_STEP_LENGTHS, rng)
        Z = np.vstack([encoded, steps, rng.permutation(self._training_latents)[:_TRAINING_LATENTS]])
        return Candidates(
            self._space.decode(Z), lambda k: self._domain.point_of_latent(Z[k], taken=Z[:0])
        )

    def _refined(
        self,
        samples: SampleSpace,
        centres: Array,
        wishes: Wishes,
        fixed: Array,
        rng: np.random.Generator,
    ) -> Candidates:
        plane, places, are_examples = wishes.draws
        ends = plane.samples(rng.choice(places, _STEPS))
        if are_examples:
            near = self._examples.nearest(np.vstack([centres, ends]))
        else:  # the centres may be infeasible, but a short step from the favourite seldom is
            start = fixed if len(fixed) else plane.centre
            steps = start + _SHORTEST_STEP ** rng.random((_STEPS, 1)) * (ends - start)
            near = np.vstack([centres, steps])
        X = samples.samples(samples.confine(np.vstack([near, wishes.others])))

        def point_at(k: int) -> Point | None:
            if not self._domain.is_feasible(X[k]):
                return None
            origin = EXAMPLE if are_examples or k >= len(near) else REFINED
            return self._domain.point_of_sample(X[k], origin)

        return Candidates(X, point_at)

    def _pick(
        self, candidates: Candidates, wishes: Wishes, closest: Array, kept: list[Point], n: int
    ) -> list[Point]:
        """Add, in turn, the option that most lowers the expected log distance of the closest."""
        distances = wishes.log_distances(self._wanted.standardise(candidates.X))
        weights = wishes.weights
        untried = np.ones(len(distances), dtype=bool)
        shown = kept.copy()
        while len(shown) < n and untried.any():
            expected = np.minimum(distances, closest) @ weights
            order = np.argsort(expected, kind="stable")
            for k in order[untried[order]]:
                untried[k] = False
                point = candidates.point_at(k)
                if point is not None and _is_new(point, shown):
                    shown.append(point)
                    closest = np.minimum(closest, distances[k])
                    break
        return shown

    def _filled(self, shown: list[Point], n: int, rng: np.random.Generator) -> list[Point]:
        """Where few candidates were feasible, look for any feasible samples."""
        while len(shown) < n:
            history = History.of_values(shown, np.zeros(len(shown)))
            points = (strategy.propose(history, rng) for strategy in self._last_resorts)
            point = next(filter(None, points), None)
            if point is None or not _is_new(point, shown):
                break
            shown = [*shown, point]
        if not shown:
            raise ValueError(_NOTHING_FEASIBLE)
        return shown


def _is_new(point: Point, shown: Sequence[Point]) -> bool:
    return not any(np.array_equal(point.sample, other.sample) for other in shown)
