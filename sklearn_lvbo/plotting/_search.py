"""Pictures of how a search went."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from .._core import Array
from .._search.study.result import SearchResult
from ._common import Plane, eligible_values, get_axes, legend_below, refined_trials


class _ColumnPlane(Plane):
    """Two of a declared space's ranges. A logarithmic one is drawn by its exponent."""

    def __init__(self, result: SearchResult, components: Sequence[int | str] | None) -> None:
        dimensions = result.space.dimensions
        self._best = np.array(result.x)
        self._places = [k for k, own in enumerate(dimensions) if not hasattr(own, "categories")]
        ranges = [dimensions[k] for k in self._places]
        self._names = [own.name for own in ranges]
        self._is_log = np.array([own.prior == "log-uniform" for own in ranges], dtype=bool)
        chosen = [key if isinstance(key, str) else dimensions[key].name for key in components or ()]
        if not ranges or not set(chosen) <= set(self._names):
            raise ValueError(
                f"The plot needs columns that hold a range of numbers. Those are {self._names}."
            )
        axes = list(map(self._names.index, chosen)) or None
        ends = np.array([[min(own.bounds), max(own.bounds)] for own in dimensions]).T
        super().__init__(axes, self._drawn(self._best[None])[0], self._drawn(ends).T)

    def _drawn(self, X: Array) -> Array:
        drawn = X[:, self._places]
        with np.errstate(divide="ignore", invalid="ignore"):  # a told row may hold a zero
            return np.where(self._is_log, np.log10(drawn), drawn)

    def project(self, Z: Array) -> tuple[Array, Array]:
        return super().project(self._drawn(Z))

    def grid(self, size: int) -> Array:
        drawn = super().grid(size)
        drawn[:, self._is_log] = 10 ** drawn[:, self._is_log]
        X = np.tile(self._best, (len(drawn), 1))
        X[:, self._places] = drawn
        return X

    def label(self, ax: Axes) -> Axes:
        super().label(ax)
        for k, axis in zip(self.axes, (ax.xaxis, ax.yaxis), strict=False):
            prefix = "log10 of " if self._is_log[k] else ""
            axis.set_label_text(prefix + self._names[k], parse_math=False)
        return ax


def _plane(result: SearchResult, components: Sequence[Any] | None) -> Plane:
    if not result.success:
        raise ValueError("The search has no value to show.")
    if not result.x:
        raise ValueError("A catalogue has no plane to draw in. Try plot_importance.")
    if not len(result.trials[0].latent):
        return _ColumnPlane(result, components)
    box = np.array([[min(d.bounds), max(d.bounds)] for d in result.space.dimensions])
    return Plane(components, np.array(result.x), box)


def _model(result: SearchResult) -> Any:
    if not result.models:
        raise ValueError("The search has no surrogate, since no two of its values differ.")
    return result.models[-1]


def _mark_trials(ax: Axes, result: SearchResult, plane: Plane, **style: Any) -> Any:
    Z, failed = np.array(result.x_iters), np.isnan(result.func_vals)
    dots = ax.scatter(
        *plane.project(Z[~failed]), s=28, edgecolor="k", linewidths=0.6, zorder=3, **style
    )
    if (refined := refined_trials(result)).any():
        frame: dict[str, Any] = {"marker": "s", "s": 70, "facecolor": "none", "edgecolor": "C1"}
        ax.scatter(*plane.project(Z[refined]), zorder=2.5, label="Refined", **frame)
    if failed.any():
        ax.scatter(*plane.project(Z[failed]), marker="x", color="C3", zorder=3, label="Failed")
    best = plane.project(np.array([result.x]))
    ax.scatter(*best, marker="*", s=220, color="red", edgecolor="w", zorder=4, label="Best")
    legend_below(ax)
    plane.label(ax)
    return dots


def plot_search_path(
    result: SearchResult, *, components: Sequence[int | str] | None = None, ax: Axes | None = None
) -> Axes:
    """Draw the evaluated points by order, with arrows from each new best to the next.

    A refined trial is drawn at its encoding, in a square.

    Parameters
    ----------
    result : SearchResult
        The search.
    components : (int, int), optional
        The two to draw; by default the first two. Declared columns may be given by name.
    ax : Axes, optional
        Where to draw, for example over :func:`plot_latent_space`.

    Returns
    -------
    Axes
        The axes drawn on.
    """
    plane, ax = _plane(result, components), get_axes(ax)
    if len(result.get("objectives", ())) <= 1:
        values = eligible_values(result)
        records = plane.project(np.array(result.x_iters)[values == np.fmin.accumulate(values)])
        for tail, head in pairwise(zip(*records, strict=True)):
            ax.annotate("", head, tail, arrowprops={"arrowstyle": "->", "color": "0.2"})
    order = 1 + np.flatnonzero(~np.isnan(result.func_vals))
    dots = _mark_trials(ax, result, plane, c=order, cmap="viridis")
    ax.figure.colorbar(dots, ax=ax, label="Evaluation", pad=0.02, ticks=MaxNLocator(integer=True))
    return ax


def plot_surrogate(
    result: SearchResult, *, components: Sequence[int | str] | None = None, ax: Axes | None = None
) -> Axes:
    """Draw the objective as the search's final surrogate predicts it.

    Parameters
    ----------
    result : SearchResult
        The search.
    components : (int, int), optional
        The two to vary; by default the first two. The others are held at the best point. Declared
        columns may be given by name.
    ax : Axes, optional
        Where to draw.

    Returns
    -------
    Axes
        The axes drawn on.
    """
    plane, model, ax = _plane(result, components), _model(result), get_axes(ax)
    plane.shade(ax, model.predict, "Predicted objective", cmap="viridis_r")
    _mark_trials(ax, result, plane, color="w", label="Evaluated")
    return ax


def plot_acquisition(
    result: SearchResult, *, components: Sequence[int | str] | None = None, ax: Axes | None = None
) -> Axes:
    """Draw where one more evaluation would be worth most.

    This is the score that the search maximises, with its failures, pending trials and constraints.
    It spans many orders of magnitude, so colour shows its percentile in the plane.

    Parameters
    ----------
    result : SearchResult
        The search.
    components : (int, int), optional
        The two to vary; by default the first two. The others are held at the best point. Declared
        columns may be given by name.
    ax : Axes, optional
        Where to draw.

    Returns
    -------
    Axes
        The axes drawn on.
    """
    plane, model, ax = _plane(result, components), _model(result), get_axes(ax)

    def percentile(Z: Array) -> Array:
        scores = model.acquisition(Z)
        return 100 * np.searchsorted(np.sort(scores), scores) / len(scores)

    plane.shade(ax, percentile, "Percentile of the acquisition", cmap="magma")
    _mark_trials(ax, result, plane, color="w", label="Evaluated")
    return ax


def plot_convergence(results: Any, *, relative: bool = False, ax: Axes | None = None) -> Axes:
    """Draw the best value so far. Several runs give their median and a band between quartiles.

    Trials that break today's constraints, catalogue or bounds do not count. On a single run's
    curve, a square marks each gain by a refined trial.

    Parameters
    ----------
    results : result, list of results, or dict of either
        A dict draws a labelled curve for each entry. Results of scikit-optimize serve too.
    relative : bool, default=False
        Whether to divide each run by its ``reconstruction_distance``, so that searches for
        different targets can share a band.
    ax : Axes, optional
        Where to draw.

    Returns
    -------
    Axes
        The axes drawn on.
    """
    named = isinstance(results, Mapping) and "func_vals" not in results
    ax = get_axes(ax, (6.4, 4))
    for name, group in (results if named else {None: results}).items():
        runs = [group] if isinstance(group, Mapping) else list(group)
        if not runs or not all(len(run["func_vals"]) for run in runs):
            raise ValueError("Each curve needs at least one result, with at least one value.")
        if relative and not all("reconstruction_distance" in run for run in runs):
            raise ValueError("relative=True needs results of search, which know their target.")
        length, curves = max(len(run["func_vals"]) for run in runs), []
        for run in runs:
            curve = np.fmin.accumulate(eligible_values(run))
            curve = curve / run["reconstruction_distance"] if relative else curve
            curves.append(np.pad(curve, (0, length - len(curve)), mode="edge"))
        low, middle, high = np.quantile(curves, [0.25, 0.5, 0.75], axis=0)
        counts = np.arange(1, length + 1)
        (line,) = ax.plot(counts, middle, label=name)
        if len(runs) > 1:
            ax.fill_between(counts, low, high, color=line.get_color(), alpha=0.2, linewidth=0)
        elif (marked := refined_trials(runs[0]) & (np.diff(middle, prepend=np.nan) < 0)).any():
            line.set(marker="s", markersize=3, markevery=marked.tolist())
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ylabel = "Best distance / reconstruction's" if relative else "Best value so far"
    ax.set(xlabel="Evaluations", ylabel=ylabel)
    if named:
        ax.legend()
    return ax
