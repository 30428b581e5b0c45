"""What a study's trials say about the objective."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..._core import Array
from ..._validation import check_latents
from ..settings import Settings
from ..study.trial import Trial
from .distances import Distance
from .gp import FailureModel, Observations, uncertain_inputs
from .surrogates import Surrogate
from .warp import find_penalties


def split_trials(trials: Sequence[Trial]) -> tuple[list[Trial], list[Trial], list[Trial]]:
    """Trials with a usable value; those that failed or returned a penalty; those pending."""
    complete = [trial for trial in trials if trial.state == "complete"]
    penalised = find_penalties(np.array([trial.value for trial in complete]))
    usable = [trial for trial, bad in zip(complete, penalised, strict=True) if not bad]
    ids = {trial.id for trial in usable}
    failed = [trial for trial in trials if trial.state != "pending" and trial.id not in ids]
    return usable, failed, [trial for trial in trials if trial.state == "pending"]


class Beliefs:
    """Fits surrogates to trials. Its caches change the time that this takes, never the result."""

    def __init__(self, settings: Settings, real_samples: bool) -> None:
        self._settings = settings
        self.distance = settings.distance(settings.space, settings.profile, real_samples)
        self._described: dict[bytes, tuple[Array, Array | None, Array | None]] = {}
        self._last: tuple[Any, Surrogate, Array] | None = None

    def _describe(self, trial: Trial) -> tuple[Array, Array | None, Array | None]:
        # One trial at a time, so that a reopened study rounds exactly as the first run did.
        space, Z, X = self._settings.space, trial.latent[None], trial.sample.reshape(1, -1)
        Z_var = space.encoded_variance(X) if self._settings.reencode else None
        point = self.distance.describe(Z, X, Z_var)
        if not getattr(self._settings.surrogate, "uses_sigma_points", False):
            return point[0], None, None
        moved, weights = uncertain_inputs(Z, space.variance(Z) if Z_var is None else Z_var)
        shifted = None
        if self.distance.real_samples:
            decoded = space.decode(moved[0])
            shifted = X + decoded - decoded[0]
        variances = None if Z_var is None else np.repeat(Z_var, len(weights), axis=0)
        return point[0], self.distance.describe(moved[0], shifted, variances), weights

    def _observe(self, trials: Sequence[Trial]) -> Observations:
        rows = []
        for trial in trials:
            if trial._key not in self._described:
                self._described[trial._key] = self._describe(trial)
            rows.append(self._described[trial._key])
        points, sigma_points, weights = zip(*rows, strict=True)
        y = np.array([trial.value for trial in trials])
        uncertain = weights[0] is not None
        return Observations(
            np.array(points), y, np.array(sigma_points) if uncertain else None, weights[0]
        )

    def surrogate(self, usable: Sequence[Trial]) -> tuple[Surrogate, Array]:
        """The model of the objective, and its mean at each trial in warped units."""
        key = [(trial.id, trial.value) for trial in usable]
        if self._last is None or self._last[0] != key:
            observations = self._observe(usable)
            model = self._settings.surrogate(self.distance, observations, self._settings.seed)
            self._last = key, model, model.predict(observations.points)[0]
        return self._last[1:]

    def acquisition(
        self, usable: list[Trial], failed: list[Trial], pending: list[Trial]
    ) -> Callable[[Array], Array]:
        """The score of described points: the acquisition, weighted by the chance of success."""
        model, estimates = self.surrogate(usable)
        best = float(estimates.min())
        if pending:
            best = min(best, float(model.predict(self._observe(pending).points)[0].min()))
        if pending or failed:
            model = model.believing(self._observe(pending + failed).points)
        classifier = None
        if failed:
            # A model of its own: a made-up value would put a cliff in the objective's model.
            labels = np.repeat([0.0, 1.0], [len(usable), len(failed)])
            points = self._observe(usable + failed).points
            classifier = FailureModel(self.distance, Observations(points, labels))
            # Failing regions stay unknown, so their promise never fades and would outweigh any
            # fixed power of the chance. Each recent failure makes the search more careful.
            latest = np.argsort([trial.id for trial in usable + failed])[-5:]
            caution = 2 * 5 ** labels[latest].sum()

        def score(points: Array) -> Array:
            scores = self._settings.acquisition(*model.predict(points), best)
            if classifier is not None:
                scores = scores + caution * classifier.log_chance(points)
            return scores

        return score


class FittedSurrogate:
    """A study's surrogate over latent points, in the objective's units, for ``skopt.plots``."""

    def __init__(
        self, model: Surrogate, distance: Distance, settings: Settings, best: float
    ) -> None:
        self._model, self._distance, self._best = model, distance, best
        self._acquisition = settings.acquisition

    def _warped(self, Z: Any) -> tuple[Array, Array]:
        return self._model.predict(
            self._distance.describe(check_latents(Z, self._distance.space.n_components))
        )

    def predict(self, Z: Any, return_std: bool = False) -> Any:
        """The predicted objective at latent points, and its deviation if asked."""
        mean, std = self._model.warp.undo(self._model.power, *self._warped(Z))
        return (mean, std) if return_std else mean

    def acquisition(self, Z: Any) -> Array:
        """The log acquisition at latent points, higher where an evaluation is worth more."""
        return self._acquisition(*self._warped(Z), self._best)
