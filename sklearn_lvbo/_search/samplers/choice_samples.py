"""A round's options without a catalogue: one of them should lie near whatever may be wanted."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..._core import Array
from ..models.choice import Choice
from ..models.ideal_point import Draws, IdealPoint
from ..space import SearchSpace
from ..space.examples import Examples
from ..space.latent import LatentSpace
from ..space.near_examples import ExampleSpace
from ..space.point import EXAMPLE, REFINED, Point, Points
from .generic import Design
from .pool import Selector

_STEPS = 128
_LATENT_STEP_LENGTHS = (0.01, 1.0)  # in the box's units
_TRAINING_LATENTS = 256
_SHORTEST_STEP = 0.03  # of the way from the favourite to a draw
_SAME = 1e-3  # of the examples' spacing; they are kept in single precision


class NewOptions:
    """Proposes decoded samples or, if the search may refine, any samples."""

    def __init__(self, space: SearchSpace, refine: bool) -> None:
        domain = space.domain
        assert isinstance(domain.scale, Examples)
        self._examples = domain.scale
        self._ideal = IdealPoint(self._examples)
        self._space = ExampleSpace(domain) if refine else space
        self._as_examples = ExampleSpace(domain, EXAMPLE)
        self._designs = [Design(self._as_examples, walks=False)] * refine + [Design(space)]

    def propose(
        self, choices: Sequence[Choice], favourite: Points, n: int, rng: np.random.Generator
    ) -> list[Point]:
        """Up to ``n`` points. Each most lowers the expected log distance of the closest option."""
        space = self._space
        draws = self._ideal.draws(choices, rng)
        fixed = self._examples.standardise(favourite.samples) if favourite else draws.others[:0]
        centres = draws.centres(fixed, n, rng)
        if isinstance(space, LatentSpace):
            U = self._decoded(space, centres, favourite, rng)
        else:
            U = self._refined(centres, draws, fixed, rng)
        X = space.samples(U)
        keys = self._examples.keys(X)  # distinct latents may be clipped to one sample
        distances = draws.log_distances(self._examples.standardise(X))
        closest = draws.log_distances(fixed).min(axis=0, initial=np.inf)

        shown = favourite
        for _ in range(n):
            order = np.argsort(np.minimum(distances, closest) @ draws.weights, kind="stable")
            taken = self._examples.keys(shown.samples) if shown else []
            pool = U[[k for k in order if keys[k] not in taken]]
            # Where few of the pool are feasible, any feasible sample will do.
            others = (design.next_point(shown, rng) for design in self._designs)
            point = Selector(space, shown).best(pool) or next(filter(None, others), None)
            if point is None:
                break
            S = self._examples.standardise(point.sample[None])
            closest = np.minimum(closest, draws.log_distances(S)[0])
            is_example = (
                point.origin == REFINED and self._examples.novelty(point.sample[None]) < _SAME
            )
            shown = Points([*shown.points, replace(point, origin=EXAMPLE) if is_example else point])
        if not shown:
            raise ValueError("Found no feasible sample. Loosen the constraints, or widen bounds.")
        return shown.points[len(favourite) :]

    def _decoded(
        self, space: LatentSpace, centres: Array, kept: Points, rng: np.random.Generator
    ) -> Array:
        encoded = space.clip(space.reducer.encode(self._examples.unstandardise(centres)))
        steps = space.steps_from(
            np.vstack([encoded, *kept.latents]), _STEPS, _LATENT_STEP_LENGTHS, rng
        )
        return np.vstack([encoded, steps, rng.permutation(space.reference)[:_TRAINING_LATENTS]])

    def _refined(
        self, centres: Array, draws: Draws, fixed: Array, rng: np.random.Generator
    ) -> Array:
        ends = draws.plane.samples(rng.choice(draws.places, _STEPS))
        if draws.are_examples:
            near = self._examples.nearest(np.vstack([centres, ends]))
        else:  # the centres may be infeasible, but a short step from the favourite seldom is
            start = fixed if len(fixed) else draws.plane.centre
            steps = start + _SHORTEST_STEP ** rng.random((_STEPS, 1)) * (ends - start)
            near = np.vstack([centres, steps])
        return self._as_examples.valid(self._as_examples.confine(np.vstack([near, draws.others])))
