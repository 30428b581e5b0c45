"""A model of several outputs: a surrogate for each, and one acquisition over them all."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import log_ndtr

from ..._core import Array
from ..acquisition.criteria import Acquisition, Criterion, Scores
from ..acquisition.hypervolume import HypervolumeImprovement
from ..features.latent import Distance
from ..objectives.history import History
from ..objectives.pareto import is_on_front
from .goal_history import GoalHistory
from .gp import GPPosterior
from .model import Fit, Model
from .success import SuccessModel, log_ndtr_slope
from .surrogate import Posterior

# The reference point lies this far beyond the front's worst values, in warped units, where a
# typical value lies 1 above the best. With less, a short piece of the front never grows its ends.
_ROOM = 2.0

_LEAST_CHANCE = 1e-12  # as a share of the tail in which a narrow limit lies
_FAR_END = 1e6  # deviations; stands for an open end

# From the objectives' means and deviations, and whether derivatives are needed.
Improvement = Callable[[Array, Array, bool], Scores]


def log_chance_within(mean: Array, std: Array, low: float, high: float) -> Scores:
    """The log chance that a Gaussian lies between two ends, of which one may be infinite."""
    # By symmetry, work in the lower tail, where the distribution function keeps its digits.
    sign = np.where(mean - low < high - mean, -1, 1)
    ends = sign * (np.array([[low], [high]]) - mean) / std
    near = ends.max(axis=0)
    far = np.maximum(ends.min(axis=0), np.minimum(near, 0) - _FAR_END)
    share = np.maximum(-np.expm1(log_ndtr(far) - log_ndtr(near)), _LEAST_CHANCE)
    values = log_ndtr(near) + np.log(share)
    at_near = log_ndtr_slope(near) / share
    at_far = at_near * np.exp(np.minimum(near**2 - far**2, 0) / 2)
    return Scores(values, sign * (at_far - at_near) / std, (far * at_far - near * at_near) / std)


@dataclass(frozen=True)
class JointAcquisition:
    """The objectives' improvement, times the chances of meeting each limit and of success.

    Until some trial meets the limits there is nothing to improve on, and the chances alone count.
    """

    posteriors: list[Posterior]
    improvement: Improvement | None
    n_objectives: int
    limits: dict[int, tuple[float, float]]  # warped, by output
    success: SuccessModel | None

    def _score(self, means: Array, stds: Array, with_slopes: bool) -> Scores:
        total = Scores(np.zeros(len(means)), np.zeros_like(means), np.zeros_like(stds))
        terms: list[tuple[int | slice, Scores]] = [
            (k, log_chance_within(means[:, k], stds[:, k], *ends))
            for k, ends in self.limits.items()
        ]
        if self.improvement is not None:
            own = slice(self.n_objectives)
            terms.append((own, self.improvement(means[:, own], stds[:, own], with_slopes)))
        for columns, term in terms:
            total.values[:] += term.values
            total.d_mean[:, columns] += term.d_mean
            total.d_std[:, columns] += term.d_std
        return total

    def __call__(self, points: Array) -> Array:
        means, stds = zip(
            *(posterior.predict(points) for posterior in self.posteriors), strict=True
        )
        scores = self._score(np.column_stack(means), np.column_stack(stds), False).values
        return scores if self.success is None else scores + self.success.log_weight(points)

    def with_gradient(self, points: Array) -> tuple[Array, Array]:
        predictions = []
        for posterior in self.posteriors:
            assert isinstance(posterior, GPPosterior)
            predictions.append(posterior.predict_with_backward(points))
        means, stds, backwards = zip(*predictions, strict=True)
        scores, d_means, d_stds = self._score(np.column_stack(means), np.column_stack(stds), True)
        gradients = np.zeros_like(points)
        for backward, d_mean, d_std in zip(backwards, d_means.T, d_stds.T, strict=True):
            gradients += backward(d_mean, d_std)
        if self.success is None:
            return scores, gradients
        weights, d_weights = self.success.log_weight_with_gradient(points)
        return scores + weights, gradients + d_weights


def _warped(part: Model, y: Array | float) -> Array:
    return part.fit.surrogate.warp.apply(part.fit.surrogate.power, np.asarray(y))


@dataclass(frozen=True, eq=False)
class JointModel(Model):
    """``fit`` is that of the objective that scatters most, which the tests for noise examine."""

    history: GoalHistory
    fits: list[Fit]

    @cached_property
    def parts(self) -> list[Model]:
        return [
            Model(history, self.distance, self.described, fit, self.criterion)
            for history, fit in zip(self.history.by_output, self.fits, strict=True)
        ]

    @cached_property
    def _targets(self) -> list[float | None]:
        return [
            None if output.target is None else float(_warped(part, output.target))
            for output, part in zip(self.history.goals.objectives, self.parts, strict=False)
        ]

    @cached_property
    def _limits(self) -> dict[int, tuple[float, float]]:
        limits = {}
        for k, output in enumerate(self.history.goals.outputs):
            if output.is_limited:
                ends = np.sort(output.sign * np.array([output.low, output.high]))
                low, high = _warped(self.parts[k], ends)
                limits[k] = float(low), float(high)
        return limits

    def _costs(self, warped: Array) -> Array:
        pairs = zip(warped.T, self._targets, strict=False)
        return np.column_stack([y if aim is None else np.abs(y - aim) for y, aim in pairs])

    @cached_property
    def _estimates(self) -> Array:
        """Each trial's warped outputs: as its surrogate estimates them, or else as observed."""
        columns = []
        for part in self.parts:
            column = _warped(part, np.where(part.history.usable, part.history.y, np.nan))
            column[part.fit.trials] = part.fit.estimates
            columns.append(column)
        return np.column_stack(columns)

    @property
    def estimated_costs(self) -> Array:
        """Each trial's, in the objectives' own units."""
        columns = []
        for k, output in enumerate(self.history.goals.objectives):
            surrogate = self.fits[k].surrogate
            y, _ = surrogate.warp.undo(surrogate.power, self._estimates[:, k], np.zeros(()))
            columns.append(output.cost(output.sign * y))
        return np.column_stack(columns)

    @cached_property
    def ranking(self) -> Array:
        """Where to step from: the best eligible trials, or along a front its focus and others."""
        history = self.history
        leaders = np.flatnonzero(history.eligible)
        if len(self._targets) == 1:
            leaders = leaders[
                np.argsort(self._costs(self._estimates[leaders])[:, 0], kind="stable")
            ]
        elif len(leaders):
            others = np.random.default_rng(len(history)).permutation(history.front)
            leaders = np.append(history.focus, others[others != history.focus])
        rest = history.by_violation
        return np.append(leaders, rest[history.usable[rest] & ~np.isin(rest, leaders)])

    def _front(self) -> Array:
        """Warped costs, with those of the running trials that are expected to meet the limits."""
        estimates = self._estimates[self.history.eligible]
        if self.history.running.any():
            running = self.described[self.history.running]
            expected = np.column_stack(
                [f.surrogate.posterior.predict(running)[0] for f in self.fits]
            )
            for k, (low, high) in self._limits.items():
                expected = expected[(low <= expected[:, k]) & (expected[:, k] <= high)]
            estimates = np.vstack([estimates, expected])
        costs = self._costs(estimates)
        return costs[is_on_front(costs)]

    def _improvement(self) -> Improvement | None:
        front = self._front()
        if not len(front):
            return None
        if self._targets == [None]:
            return _one_objective(self.criterion, float(front.min()))
        return HypervolumeImprovement(front, front.max(axis=0) + _ROOM, self._targets)

    @cached_property
    def acquisition(self) -> Acquisition:
        return JointAcquisition(
            [part.posterior for part in self.parts],
            self._improvement(),
            len(self._targets),
            self._limits,
            self._success(self.history.failed | self.history.incomplete),
        )


def _one_objective(criterion: Criterion, incumbent: float) -> Improvement:
    def improvement(means: Array, stds: Array, with_slopes: bool) -> Scores:
        scores = criterion(means, stds, incumbent)
        return scores._replace(values=scores.values[:, 0])

    return improvement


def make_model(
    history: History, distance: Distance, described: Array, fits: list[Fit], criterion: Criterion
) -> Model:
    """The model of any history, from a fit for each of its outputs."""
    if not isinstance(history, GoalHistory):
        return Model(history, distance, described, fits[0], criterion)
    lead = max(fits[: len(history.goals.objectives)], key=lambda fit: fit.surrogate.scatter)
    return JointModel(history, distance, described, lead, criterion, fits)
