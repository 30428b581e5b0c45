"""Making a result: which trial is the best, and what deserves a remark."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..._core import Array
from ..._validation import check_latents
from ..models.history import History
from ..models.model import Model
from ..models.noise import is_noisy, near_repeats
from ..settings import Settings
from ..skopt_adapter import BoxSpace, make_dimensions
from ..space.domain import Domain
from ..space.point import REFINED
from .record import Record
from .result import SearchResult
from .trial import trial_of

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
        mean, std = self._model.predict(self._latents(Z))
        return (mean, std) if return_std else mean

    def acquisition(self, Z: Any) -> Array:
        """The log acquisition at latent points; minus infinity where a constraint is broken."""
        Z = self._latents(Z)
        scores = self._model.score(Z)
        return scores if self._allows is None else np.where(self._allows(Z), scores, -np.inf)


class _Pick(NamedTuple):
    record: Record | None
    expected: float = np.nan
    noisy: bool = False


def _count_remarks(history: History, model: Model | None) -> list[str]:
    wild = 0 if model is None else len(model.fit.wild)
    counts = {
        "failed": (~history.pending & ~history.complete).sum(),
        "huge values were modelled as failures": history.penalised.sum(),
        "values far above their neighbours' were left out of the model": wild,
        "pending": history.pending.sum(),
        "break today's constraints, catalogue or bounds": (~history.feasible).sum(),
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

    def __init__(self, domain: Domain, settings: Settings, seed: int, noisy: bool | str) -> None:
        self._domain = domain
        self._shape = settings.sample_shape
        self._samples = settings.samples
        self._seed = seed
        self._noisy = noisy

    @cached_property
    def _dimensions(self) -> list[Any]:
        return make_dimensions(self._domain.box.bounds)

    def _pick(self, records: list[Record], history: History, model: Model | None) -> _Pick:
        eligible = np.flatnonzero(history.usable & history.feasible)
        if not len(eligible):
            return _Pick(None)
        if model is not None and history.feasible[model.ranking[0]]:
            surrogate = model.fit.surrogate
            if is_noisy(model) if self._noisy == "auto" else self._noisy:
                mean, _ = surrogate.warp.undo(
                    surrogate.power, np.array(model.incumbent), np.zeros(())
                )
                return _Pick(records[model.ranking[0]], float(mean), noisy=True)
        lowest = records[eligible[history.y[eligible].argmin()]]
        return _Pick(lowest, lowest.value)

    def _remarks_on(self, pick: _Pick, history: History, model: Model | None) -> list[str]:
        if pick.record is None:
            return ["No feasible sample has a value."]
        if history.usable.sum() > 1 and not history.can_be_modelled:
            return ["All values were equal."]
        remarks = []
        box = self._domain.box
        z = pick.record.point.latent
        room = np.minimum(z - box.low, box.high - z)
        edge = (room <= _ON_THE_EDGE * (box.high - box.low)) & (box.low < box.high)
        if pick.record.point.is_decoded and edge.any():
            remarks.append(
                f"The best point is on the boundary in component {np.flatnonzero(edge).tolist()}; "
                "wider bounds may hold a better one."
            )
        if pick.noisy:
            remarks.append("The values are noisy, so the best was picked by the posterior mean.")
        elif self._noisy == "auto" and model is not None and _may_be_noisy(model):
            remarks.append(
                "The values scatter, and no sample was repeated to show why. If they are noisy, "
                "pass noisy=True."
            )
        if self._domain.samples is None and not pick.noisy and _has_converged(history):
            remarks.append(
                "The latent search has converged. refine=True goes on among samples that the "
                "decoder cannot make."
            )
        return remarks

    def _novelty(self, record: Record | None) -> float:
        if record is None or self._samples is None:
            return np.nan
        return float(self._samples.novelty(record.point.sample[None])[0])

    def report(
        self,
        records: list[Record],
        history: History,
        model: Model | None,
        ending: str,
        latest: Sequence[int] = (),
    ) -> SearchResult:
        """``ending`` says why the search stopped. ``latest`` are ids to list last, in order."""
        pick = self._pick(records, history, model)
        best = None if pick.record is None else trial_of(pick.record, self._shape)
        earlier = np.setdiff1d(np.flatnonzero(~history.pending), latest)
        finished = np.append(earlier, latest).astype(np.intp)
        points = [history.points[number] for number in finished]
        nfev = sum(record.is_paid for record in records)
        remarks = [
            f"Finished {nfev} evaluations.",
            ending,
            *_count_remarks(history, model),
            *self._remarks_on(pick, history, model),
        ]
        return SearchResult(
            best_sample=None if best is None else best.sample,
            x=None if best is None else best.latent.tolist(),
            fun=np.nan if best is None else best.value,
            best_index=None if best is None else best.index,
            novelty=self._novelty(pick.record),
            nfev=nfev,
            x_iters=[point.latent.tolist() for point in points],
            func_vals=np.where(history.complete, history.y, np.nan)[finished],
            samples=np.reshape([point.sample for point in points], (-1, *self._shape)),
            eligible=(history.complete & history.feasible)[finished],
            refined=np.array([point.origin == REFINED for point in points], dtype=bool),
            trials=[trial_of(record, self._shape) for record in records],
            noisy=pick.noisy,
            expected_fun=pick.expected,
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
