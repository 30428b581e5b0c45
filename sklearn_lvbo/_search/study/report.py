"""Making a result: which trial is the best, and what deserves a remark."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from ..._core import Array
from ..._validation import check_latents
from ..models.goal_history import GoalHistory
from ..models.model import Model
from ..models.noise import near_repeats
from ..objectives.history import History
from ..objectives.named import Goals
from ..options import Settings
from ..samplers.skopt_adapter import BoxSpace, make_dimensions
from ..space.domain import Domain
from ..space.point import REFINED, rows_of
from .record import Record
from .result import SearchResult
from .trial import Trial, trial_of
from .verdict import Verdict, judge

_ON_THE_EDGE = 2e-3  # of the box's width

# A search has converged if its last trials made this share of its whole gain.
_CONVERGED_GAIN = 0.01
_CONVERGED_TRIALS = 10
_CONVERGED_TRIALS_PER_COMPONENT = 2


class FittedSurrogate:
    """A study's model over latent points, for ``skopt.plots`` and our own."""

    def __init__(self, model: Model, allows: Callable[[Array], Array] | None = None) -> None:
        self._model = model
        self._allows = allows

    def __reduce__(self) -> Any:
        return FittedSurrogate, (self._model,)  # a user's constraints need not pickle

    def _latents(self, Z: Any) -> Array:
        return check_latents(Z, self._model.distance.space.n_components)

    def predict(self, Z: Any, return_std: bool = False) -> Any:
        """The predicted objective at latent points, and its deviation if asked."""
        described = self._model.distance.describe_candidates(self._latents(Z))
        mean, std = self._model.predict(described)
        if isinstance(history := self._model.history, GoalHistory):
            first = history.goals.outputs[0]
            mean = first.cost(first.sign * mean)
        return (mean, std) if return_std else mean

    def acquisition(self, Z: Any) -> Array:
        """The log acquisition at latent points; minus infinity where a constraint is broken."""
        Z = self._latents(Z)
        scores = self._model.score(Z)
        return scores if self._allows is None else np.where(self._allows(Z), scores, -np.inf)


def _count_remarks(history: History, model: Model | None) -> list[str]:
    wild = 0 if model is None else sum(len(part.fit.wild) for part in model.parts)
    told = np.array([own.complete for own in history.by_output])
    counts = {
        "failed": (~history.pending & ~told.any(axis=0)).sum(),
        "lack an output": (told.any(axis=0) & ~told.all(axis=0)).sum(),
        "huge values were modelled as failures": sum(h.penalised.sum() for h in history.by_output),
        "values far above their neighbours' were left out of the model": wild,
        "pending": history.pending.sum(),
        "break today's constraints, columns, catalogue or bounds": (~history.feasible).sum(),
    }
    return [f"{count} {text}." for text, count in counts.items() if count]


def _has_converged(history: History) -> bool:
    """Whether the last trials were all latent proposals, and gained almost nothing."""
    counted = np.flatnonzero(history.usable & history.feasible)
    count = max(_CONVERGED_TRIALS, _CONVERGED_TRIALS_PER_COMPONENT * history.latents.shape[1])
    last = counted[-count:]
    if len(counted) < 2 * count or not all(history.points[k].is_decoded for k in last):
        return False
    return history.gain_since(last[0]) < _CONVERGED_GAIN


class Reporter:
    """Makes the results of one study."""

    def __init__(
        self, domain: Domain, settings: Settings, goals: Goals, seed: int, noisy: bool | str
    ) -> None:
        self._goals = goals
        self._domain = domain
        self._form = settings.form
        self._samples = settings.samples
        self._seed = seed
        self._noisy = noisy

    @cached_property
    def _dimensions(self) -> list[Any]:
        return make_dimensions(self._domain.box.bounds)

    def _remark_on_closest(self, trial: Trial) -> str:
        limits = self._goals.as_given()[1]
        values = (
            f"{name} = {trial.outputs[name]} for {tuple(ends)}" for name, ends in limits.items()
        )
        return f"No trial meets the limits. Trial {trial.id} came closest: {', '.join(values)}."

    def _remarks_on(self, verdict: Verdict, history: History, model: Model | None) -> list[str]:
        if verdict.best is None:
            return ["No feasible sample has a value."] if verdict.closest is None else []
        if history.usable.sum() > 1 and not history.can_be_modelled:
            return ["All values were equal."]
        remarks = []
        if len(self._goals.objectives) > 1:
            remarks.append(f"{len(verdict.front)} trials are on the front.")
        box = self._domain.box
        point = history.points[verdict.best]
        z = point.latent
        room = np.minimum(z - box.low, box.high - z)
        edge = (room <= _ON_THE_EDGE * (box.high - box.low)) & (box.low < box.high)
        if point.is_decoded and edge.any():
            remarks.append(
                f"The best point is on the boundary in component {np.flatnonzero(edge).tolist()}; "
                "wider bounds may hold a better one."
            )
        if verdict.noisy:
            remarks.append("The values are noisy, so the best was picked by the posterior mean.")
        elif self._noisy == "auto" and model is not None and _may_be_noisy(model):
            remarks.append(
                "The values scatter, and no sample was repeated to show why. If they are noisy, "
                "pass noisy=True."
            )
        if self._domain.samples is None and not verdict.noisy and _has_converged(history):
            remarks.append(
                "The latent search has converged. refine=True goes on among samples that the "
                "decoder cannot make."
            )
        return remarks

    def _novelty(self, history: History, best: int | None) -> float:
        if best is None or self._samples is None:
            return np.nan
        return float(self._samples.novelty(history.points[best].sample[None])[0])

    def report(
        self,
        records: list[Record],
        history: History,
        model: Model | None,
        ending: str,
        latest: Sequence[int] = (),
    ) -> SearchResult:
        """``ending`` says why the search stopped. ``latest`` are ids to list last, in order."""
        verdict = judge(history, model, self._noisy)
        trials = [trial_of(record, self._form, self._goals) for record in records]
        best = None if verdict.best is None else trials[verdict.best]
        closest = None if verdict.closest is None else trials[verdict.closest]
        values = np.array([trial.value for trial in trials], dtype=np.float64)
        eligible = history.complete & history.feasible  # a stand-in for failure is still a value
        if isinstance(history, GoalHistory):
            eligible = history.eligible
        earlier = np.setdiff1d(np.flatnonzero(~history.pending), latest)
        finished = np.append(earlier, latest).astype(np.intp)
        points = [history.points[number] for number in finished]
        nfev = sum(record.is_paid for record in records)
        remarks = [
            f"Finished {nfev} evaluations.",
            ending,
            *_count_remarks(history, model),
            "" if closest is None else self._remark_on_closest(closest),
            *self._remarks_on(verdict, history, model),
        ]
        return SearchResult(
            best_sample=None if best is None else best.sample.copy(),
            x=None if best is None else best.latent.tolist(),
            fun=np.nan if best is None else best.value,
            best_index=None if best is None else best.index,
            novelty=self._novelty(history, verdict.best),
            best_outputs=None if best is None else best.outputs,
            pareto=[trials[number] for number in verdict.front],
            closest=closest,
            objectives={} if self._goals.is_plain else self._goals.as_given()[0],
            nfev=nfev,
            x_iters=[point.latent.tolist() for point in points],
            func_vals=np.where(np.isfinite(values), values, np.nan)[finished],
            outputs=[trials[number].outputs for number in finished],
            samples=self._form.many(rows_of(points, self._form)),
            eligible=eligible[finished],
            refined=np.array([point.origin == REFINED for point in points], dtype=bool),
            trials=trials,
            noisy=verdict.noisy,
            expected_fun=verdict.expected,
            success=best is not None,
            message=" ".join(filter(None, remarks)),
            space=BoxSpace(self._dimensions),
            models=[] if model is None else [FittedSurrogate(model, self._domain.allows_latents)],
            random_state=self._seed,
            specs={"function": "LatentBayesOptimizer", "args": {}},
        )


def _may_be_noisy(model: Model) -> bool:
    """Whether the values scatter, with no near repeat to settle the cause."""
    return bool(model.fit.surrogate.scatter) and not len(near_repeats(model, model.fit.trials)[0])
