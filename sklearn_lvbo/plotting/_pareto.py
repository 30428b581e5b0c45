"""The picture of a trade-off between objectives."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from .._core import Array
from .._core.numerics.linalg import spread_indices
from .._search.objectives.outcome import number_in
from .._search.study.result import SearchResult
from .._validation import check_count
from ._common import get_axes, legend_below
from ._tiles import Kind, make_tiles

_STRIP = (0, 1.09, 1, 0.22)  # left, bottom, width and height, in shares of the axes


def _check_outputs(result: SearchResult, outputs: Sequence[str] | None) -> list[str]:
    if not result.success:
        raise ValueError(f"The search has no front to show. {result.message}")
    names = list(result.get("objectives", ()))[:2] if outputs is None else list(outputs)
    known = list(result.get("best_outputs", ()))
    if len(names) != 2 or not set(names) <= set(known):
        raise ValueError(
            f"The plot needs two objectives, or two names as outputs; got {names}. The known "
            f"outputs are {known}."
        )
    return names


def _label(name: str, aim: Any) -> str:
    if aim is None:
        return name
    return f"{name} ({aim})" if isinstance(aim, str) else f"{name} (target {aim:g})"


def _scatter(ax: Axes, points: Array, **style: Any) -> None:
    ax.scatter(points[:, 0], points[:, 1], **style)


def plot_pareto_front(
    result: SearchResult,
    outputs: Sequence[str] | None = None,
    *,
    n_samples: int = 0,
    kind: Kind = "image",
    image_shape: Sequence[int] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the trials by two outputs, with the front and perhaps some of its samples.

    Parameters
    ----------
    result : SearchResult
        A search with ``objectives``.
    outputs : (str, str), optional
        The two to draw; by default the first two objectives.
    n_samples : int, default=0
        How many of the front's samples to draw above the axes, numbered as their points are.
    kind : str or callable, default="image"
        As in :func:`plot_samples`.
    image_shape : (int, int), optional
        Needed for flat images that are not square.
    ax : Axes, optional
        Where to draw.

    Returns
    -------
    Axes
        The axes drawn on.
    """
    names = _check_outputs(result, outputs)
    check_count("n_samples", n_samples, least=0)

    def places(told: Sequence[dict[str, Any]]) -> Array:
        return np.array([[number_in(own.get(name)) for name in names] for own in told])

    points = places(result.outputs)
    front = places([trial.outputs for trial in result.pareto])
    shown = np.argsort(front[:, 0], kind="stable")[spread_indices(len(front), n_samples)]
    samples = [result.pareto[k].sample for k in shown]
    tiles = make_tiles(samples, kind, image_shape) if samples else None

    ax = get_axes(ax, (6.4, 5.6))
    _scatter(ax, points[result.eligible], s=22, color="0.65", label="Trials")
    ruled_out = points[~result.eligible & ~np.isnan(points).any(axis=1)]
    if len(ruled_out):
        _scatter(ax, ruled_out, s=22, marker="x", color="C3", label="Ruled out")
    _scatter(ax, front, s=40, color="C0", edgecolor="k", linewidths=0.6, label="Front")
    best = places([result.best_outputs])
    _scatter(ax, best, marker="*", s=220, color="red", edgecolor="w", label="Best")
    ax.set_xlabel(_label(names[0], result.objectives.get(names[0])), parse_math=False)
    ax.set_ylabel(_label(names[1], result.objectives.get(names[1])), parse_math=False)
    legend_below(ax)
    if tiles is not None:
        numbers = [str(1 + k) for k in range(len(shown))]
        for number, point in zip(numbers, front[shown], strict=True):
            ax.annotate(number, point, (5, 5), textcoords="offset points", fontweight="bold")
        strip = ax.inset_axes(_STRIP)
        first, pitch = tiles.draw(strip, len(shown))
        strip.set_xticks(first + pitch * np.arange(len(shown)), numbers)
        strip.set(yticks=[], frame_on=False, anchor="S")
        strip.tick_params(length=0)
    return ax
