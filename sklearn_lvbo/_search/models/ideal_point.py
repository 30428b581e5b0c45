"""The ideal point: the sample that a person wants, which may be any that is like the examples."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp, softmax

from ..._core import Array
from ..._core.numerics.linalg import principal_axes, row_dots, squared_distances
from ..._core.numerics.sampling import even_draws, posterior_draws, tempering
from ..space.examples import Examples
from .choice import CHANGE_OF_MIND, Choice

_SHARPNESS = 14.0
_MOST_CHOICES = 40  # the latest ones are modelled, so that no round is slow
_EXAMPLE_BLUR = 0.25  # of the squared spacing: the wanted sample is none of the examples
_LEAST_SQUARE = 1e-12

# The prior is a Gaussian through the likeliest examples. At first those are of many kinds, and its
# draws would be blurred mixtures. So while many still fit the choices, the draws are examples.
_MOST_OPENING_OPTIONS = 36
_EFFECTIVE_EXAMPLES = 50
_DRAWN_EXAMPLES = 256
_MOST_AXES = 24
_DRAWS = 512

_CLUSTER_SWEEPS = 15
_OTHERS = 128  # examples that stand for a changed mind
# More than the chance of a changed mind, since that shows only if some option lies far away.
_OTHERS_WEIGHT = 0.1


@dataclass(frozen=True)
class Plane:
    """Unit axes through a standardised sample, along which the wanted one is sought.

    That one also lies off the plane, which adds ``off_plane`` to its squared distance from any.
    """

    centre: Array
    axes: Array
    off_plane: float

    def samples(self, places: Array) -> Array:
        """Standardised samples at some coordinates."""
        return self.centre + places @ self.axes

    def locate(self, S: Array) -> tuple[Array, Array]:
        """Coordinates, and the squared distance that is left if the wanted sample has them too."""
        offsets = S - self.centre
        places = offsets @ self.axes.T
        heights = np.maximum(row_dots(offsets, offsets) - row_dots(places, places), 0)
        return places, heights[:, None] + self.off_plane


class Draws(NamedTuple):
    """Draws of the ideal point: coordinates in a plane, and examples for a changed mind."""

    plane: Plane
    places: Array
    are_examples: bool  # whether the places are those of examples
    others: Array
    spacing: float  # another ideal point lies about this far from the example that stands for it

    @property
    def weights(self) -> Array:
        """Of the places, and then of the others."""
        counts = np.array([len(self.places), len(self.others)])
        return np.repeat([1 - _OTHERS_WEIGHT, _OTHERS_WEIGHT] / counts, counts)

    def log_distances(self, S: Array) -> Array:
        """From standardised samples to each draw. In logs, a late small gain still counts."""
        places, left = self.plane.locate(S)
        to_draws = squared_distances(places, self.places) + left
        to_others = squared_distances(S, self.others) + self.spacing**2
        return np.log(np.hstack([to_draws, to_others])) / 2

    def centres(self, fixed: Array, count: int, rng: np.random.Generator) -> Array:
        """k-means of the draws, beside standardised samples that do not move."""
        plane, draws = self.plane, self.places
        places, left = plane.locate(fixed)
        to_fixed = squared_distances(places, draws) + left - plane.off_plane
        centres = (draws.mean(axis=0) + rng.choice(draws, count, replace=False)) / 2
        for _ in range(_CLUSTER_SWEEPS):
            nearest = np.vstack([squared_distances(centres, draws), to_fixed]).argmin(axis=0)
            members = nearest == np.arange(count)[:, None]
            used = members.any(axis=1)
            centres[used] = members[used] @ draws / members[used].sum(axis=1, keepdims=True)
        return plane.samples(centres)


def _plane_through(examples: Array) -> tuple[Plane, Array]:
    """Their principal plane, and their spreads along its axes."""
    centre = examples.mean(axis=0)
    offsets = (examples - centre) / np.sqrt(len(examples))
    axes, spreads = principal_axes(offsets, _MOST_AXES)
    off_plane = max((offsets**2).sum() - spreads @ spreads, _LEAST_SQUARE)
    return Plane(centre, axes, off_plane), spreads


class IdealPoint:
    """Works on standardised samples, and takes the person to compare their values."""

    def __init__(self, examples: Examples) -> None:
        self._examples = examples
        self._rows = examples.rows.astype(np.float64)
        self._scores: dict[tuple[object, ...], Array] = {}

    def _score_examples(self, choice: Choice) -> Array:
        """The log likelihood that each example is the wanted sample."""
        if choice.key in self._scores:
            return self._scores[choice.key]
        squares = squared_distances(self._examples.standardise(choice.samples), self._rows)
        squares += _EXAMPLE_BLUR * self._examples.spacing**2
        return np.log(choice.likelihood(squares, _SHARPNESS))

    def draws(self, choices: Sequence[Choice], rng: np.random.Generator) -> Draws:
        """From the posterior."""
        others = rng.choice(self._rows, _OTHERS)
        choices = choices[-_MOST_CHOICES:]
        by_choice = [self._score_examples(choice) for choice in choices]
        self._scores = {choice.key: own for choice, own in zip(choices, by_choice, strict=True)}
        scores = np.reshape(by_choice, (-1, len(self._rows)))
        start = last_change_of_mind(scores)
        scores = scores[start:].sum(axis=0)
        power = tempering(scores, min(_EFFECTIVE_EXAMPLES, (len(scores) + 1) / 2))
        likely = self._draw_examples(softmax(power * scores), rng)
        plane, spreads = _plane_through(likely)
        n_compared = sum(len(choice) for choice in choices[start:])
        are_examples = power == 1 and n_compared < _MOST_OPENING_OPTIONS
        if are_examples:
            places = plane.locate(likely)[0]
        else:
            places = self._draw_places(plane, spreads, choices[start:], rng)
        return Draws(plane, places, are_examples, others, self._examples.spacing)

    def _draw_examples(self, weights: Array, rng: np.random.Generator) -> Array:
        order = rng.permutation(len(weights))  # even draws could follow a period in the rows
        return self._rows[order[even_draws(weights[order], _DRAWN_EXAMPLES, rng)]]

    def _draw_places(
        self, plane: Plane, spreads: Array, choices: Sequence[Choice], rng: np.random.Generator
    ) -> Array:
        options = [plane.locate(self._examples.standardise(choice.samples)) for choice in choices]

        def log_likelihood(draws: Array) -> Array:
            wanted = draws * spreads
            total = np.zeros(len(draws))
            for choice, (places, left) in zip(choices, options, strict=True):
                squares = squared_distances(places, wanted) + left
                total += np.log(choice.likelihood(squares, _SHARPNESS))
            return total

        return posterior_draws(log_likelihood, (_DRAWS, len(spreads)), rng) * spreads


def last_change_of_mind(scores: Array) -> int:
    """The first choice since the person's mind last changed, in the likeliest account of them all.

    ``scores`` holds the log likelihood of each choice, for each example as the wanted one.
    """
    n_choices, n_examples = scores.shape
    totals = np.vstack([np.zeros(n_examples), scores.cumsum(axis=0)])
    best = np.zeros(n_choices + 1)  # the log chance of the likeliest account of the first choices
    start = 0
    for end in range(1, n_choices + 1):
        unchanged = logsumexp(totals[end] - totals[:end], axis=1) - np.log(n_examples)
        accounts = best[:end] + np.log(CHANGE_OF_MIND) + unchanged
        start = int(accounts.argmax())
        best[end] = accounts[start]
    return start
