"""What a search returns."""

import html

import numpy as np
from scipy.optimize import OptimizeResult

from ..._persistence import public


@public
class SearchResult(OptimizeResult):
    """The outcome of a search. ``skopt.plots`` and scikit-optimize's callbacks accept it.

    Attributes
    ----------
    best_sample : ndarray
        The best sample, in the user's units and shape. None if every evaluation failed.
    x : list of float
        Its latent point. For a refined sample, that is its encoding.
    fun : float
        Its value, as observed.
    best_index : int or None
        Its row in ``candidates``.
    novelty : float
        Its distance from the nearest training example that the optimizer kept, in typical
        distances between neighbouring examples. NaN if an old pickle kept none.
    nfev : int
        Evaluations finished. Outside observations do not count.
    x_iters, func_vals, samples
        The latent point, value and sample of each finished trial. A failed value is NaN.
    eligible : ndarray of bool
        Which of those could be the best: they have a value, and meet today's constraints,
        catalogue and bounds.
    refined : ndarray of bool
        Which of those were proposed by refinement.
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
        units. Its ``acquisition(Z)`` is what the next latent proposal would maximise. Empty until
        two values differ.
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
        if np.any(self.get("refined")):
            rows.append(("novelty", f"{self.novelty:.3g}"))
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
