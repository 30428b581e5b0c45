"""What a search returns."""

import html
from collections.abc import Sequence

import numpy as np
from scipy.optimize import OptimizeResult

from ..._persistence import public
from ..models.beliefs import Beliefs, FittedSurrogate, split_trials
from ..settings import Settings
from ..skopt_adapter import make_space
from .trial import Trial


@public
class SearchResult(OptimizeResult):
    """The outcome of a search. ``skopt.plots`` and scikit-optimize's callbacks accept it.

    Attributes
    ----------
    best_sample : ndarray
        The best sample, in the user's units and shape. None if every evaluation failed.
    x : list of float
        Its latent point.
    fun : float
        Its value, as observed.
    best_index : int or None
        Its row in ``candidates``.
    nfev : int
        Evaluations finished. Outside observations do not count.
    x_iters, func_vals, samples
        The latent point, value and sample of each finished trial. A failed value is NaN.
    trials : list of Trial
        All trials, pending ones too.
    noisy : bool
        Whether the best was picked by the surrogate's mean rather than by the lowest value.
    expected_fun : float
        That mean if ``noisy``, since the observed value is then partly luck; else ``fun``.
    success : bool
        Whether any evaluation gave a value.
    message : str
        How the search ended, and anything that deserves a look.
    space : skopt.space.Space
        The latent box.
    models : list
        The surrogate of all the values, with ``predict(Z, return_std=False)`` in the objective's
        units and ``acquisition(Z)``. Empty until two values differ.
    reconstruction_distance : float
        After ``search`` only: the distance from the target to its own encoding, decoded.
    """

    def _rows(self) -> list[tuple[str, str]]:
        rows = [("fun", f"{self.fun:.6g}")]
        if self.noisy:
            rows.append(("expected_fun", f"{self.expected_fun:.6g}"))
        if "reconstruction_distance" in self:
            rows.append(("reconstruction_distance", f"{self.reconstruction_distance:.6g}"))
        if self.success:
            rows.append(("best_sample", f"array of shape {self.best_sample.shape}"))
            rows.append(("x", np.array2string(np.array(self.x), precision=4, threshold=10)))
        if self.best_index is not None:
            rows.append(("best_index", str(self.best_index)))
        return [*rows, ("nfev", str(self.nfev)), ("message", self.message)]

    def __repr__(self) -> str:
        rows = self._rows()
        width = max(len(name) for name, _ in rows)
        return "\n".join(["SearchResult", *(f"  {name:>{width}}: {text}" for name, text in rows)])

    def _repr_html_(self) -> str:
        cells = "".join(
            f'<tr><th>{name}</th><td style="text-align:left">{html.escape(text)}</td></tr>'
            for name, text in self._rows()
        )
        return f"<table><caption>SearchResult</caption>{cells}</table>"

    def _repr_pretty_(self, printer: object, cycle: bool) -> None:
        printer.text(repr(self))  # type: ignore[attr-defined]  # IPython would show the dict


def _remarks(trials: Sequence[Trial], best: Trial | None, settings: Settings) -> list[str]:
    usable, unusable, pending = split_trials(trials)
    failed = sum(trial.state == "failed" for trial in unusable)
    remarks = [f"{failed} failed."] if failed else []
    if len(unusable) > failed:
        remarks.append(f"{len(unusable) - failed} huge values were modelled as failures.")
    if pending:
        remarks.append(f"{len(pending)} pending.")
    if best is None:
        return [*remarks, "No feasible sample has a value."]
    if len(usable) > 1 and len({trial.value for trial in usable}) == 1:
        return [*remarks, "All values were equal."]
    low, high = settings.bounds.T
    edge = (np.minimum(best.latent - low, high - best.latent) <= 2e-3 * (high - low)) & (low < high)
    if best.origin == "proposed" and edge.any():
        remarks.append(
            f"The best point is on the boundary in component {np.flatnonzero(edge).tolist()}; "
            "wider bounds may hold a better one."
        )
    return remarks


def build_result(
    trials: list[Trial],
    settings: Settings,
    beliefs: Beliefs | None,
    noisy: bool | str,
    ending: str,
    infeasible: set[int],
) -> SearchResult:
    """Summarise trials. ``ending`` says why the search stopped, if not by its budget."""
    finished = [trial for trial in trials if trial.state != "pending"]
    usable = split_trials(trials)[0]
    feasible = [k for k, trial in enumerate(usable) if trial.id not in infeasible]
    best = min((usable[k] for k in feasible), key=lambda trial: trial.value, default=None)
    expected, models, is_noisy = np.nan if best is None else best.value, [], False
    if beliefs is not None and feasible and len({trial.value for trial in usable}) > 1:
        model, estimates = beliefs.surrogate(usable)
        models.append(FittedSurrogate(model, beliefs.distance, settings, float(estimates.min())))
        if is_noisy := bool(model.noise() if noisy == "auto" else noisy):
            k = min(feasible, key=lambda k: estimates[k])
            best = usable[k]
            expected = float(model.warp.undo(model.power, estimates[k], np.zeros(()))[0])

    nfev = sum(trial.origin != "added" for trial in finished)
    remarks = [f"Finished {nfev} evaluations.", ending, *_remarks(trials, best, settings)]
    if is_noisy:
        remarks.append("The values are noisy, so the best was picked by the posterior mean.")
    return SearchResult(
        best_sample=None if best is None else best.sample.copy(),
        x=None if best is None else best.latent.tolist(),
        fun=np.nan if best is None else best.value,
        best_index=None if best is None else best.index,
        nfev=nfev,
        x_iters=[trial.latent.tolist() for trial in finished],
        func_vals=np.array([t.value if t.state == "complete" else np.nan for t in finished]),
        samples=np.reshape([trial.sample for trial in finished], (-1, *settings.sample_shape)),
        trials=trials,
        noisy=is_noisy,
        expected_fun=expected,
        success=best is not None,
        message=" ".join(filter(None, remarks)),
        space=make_space(settings.bounds),
        models=models,
        random_state=settings.seed,
        specs={"function": "LatentBayesOptimizer", "args": {}},
    )
