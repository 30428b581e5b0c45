"""Pictures of a fitted latent space."""

from collections.abc import Sequence
from inspect import signature
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from numpy.typing import ArrayLike

from .._core import Array
from ._common import Plane, embedding_of, fitted, get_axes, legend_below


def _dot_size(n: int) -> float:
    return float(np.clip(12000 / n, 3, 25))


def plot_latent_space(
    model: Any,
    y: ArrayLike | None = None,
    *,
    components: Sequence[int] | None = None,
    target_names: Sequence[str] | None = None,
    uncertainty: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """Draw the training latents by class, over the decoder's uncertainty.

    Parameters
    ----------
    model : fitted reducer or LatentBayesOptimizer
        The latent space.
    y : array-like of shape (n_samples,), optional
        A class for each training row. Over 20 distinct numbers get a colour scale instead.
    components : (int, int), optional
        The two to draw; by default the first two. The others are held at their means.
    target_names : sequence of str, optional
        Names for the classes 0, 1, and so on.
    uncertainty : bool, default=True
        Whether to shade the decoder's deviation, where it has one that varies.
    ax : Axes, optional
        Where to draw.

    Returns
    -------
    Axes
        The axes drawn on.
    """
    Z = embedding_of(model)
    labels = None if y is None else np.asarray(y)
    if labels is not None and labels.shape != (len(Z),):
        raise ValueError(f"y has shape {labels.shape}, but the model has {len(Z)} training rows.")
    plane, reducer = Plane.around(Z, components), getattr(model, "reducer_", model)
    ax = get_axes(ax, (6.4, 5.6))

    def deviation(points: Array) -> Array:
        return np.sqrt(np.mean(reducer.inverse_transform(points, return_std=True)[1] ** 2, axis=1))

    offered = "return_std" in signature(reducer.inverse_transform).parameters
    if uncertainty and offered and np.ptp(deviation(plane.grid(4))) > 0:
        greys = ListedColormap(colormaps["Greys"](np.linspace(0, 0.7, 256)))
        plane.shade(ax, deviation, "Deviation of a decoded value", cmap=greys)

    style: dict[str, Any] = {"s": _dot_size(len(Z)), "linewidths": 0}
    points, classes = plane.project(Z), np.unique([] if labels is None else labels)
    if labels is None:
        ax.scatter(*points, **style)
    elif len(classes) > 20 and labels.dtype.kind in "iuf":
        ax.figure.colorbar(ax.scatter(*points, c=labels, **style), ax=ax, label="y")
    else:
        palette = colormaps["tab10" if len(classes) <= 10 else "tab20"]
        for k, label in enumerate(classes):
            name = str(label) if target_names is None else target_names[int(label)]
            ax.scatter(
                *plane.project(Z[labels == label]), color=palette(k % 20), label=name, **style
            )
        legend_below(ax)
    return plane.label(ax)


def plot_relevance(model: Any, *, ax: Axes | None = None) -> Axes:
    """Draw each component's relevance. One near zero is switched off.

    Parameters
    ----------
    model : fitted GP reducer, or LatentBayesOptimizer around one
        The latent space.
    ax : Axes, optional
        Where to draw.

    Returns
    -------
    Axes
        The axes drawn on.
    """
    relevance = fitted(model, "relevance_", "one of the GP reducers")
    ax = get_axes(ax, (6.4, 3.2))
    bars = ax.bar(np.arange(len(relevance)), relevance)
    if len(relevance) <= 12:
        ax.bar_label(bars, fmt="%.3f", fontsize="small")
    ticks = np.arange(0, len(relevance), 1 + len(relevance) // 16)
    ax.set(xlabel="Component", ylabel="Relevance", xticks=ticks, ylim=(0, 1.12 * relevance.max()))
    return ax


def plot_active_set(
    model: Any, *, components: Sequence[int] | None = None, ax: Axes | None = None
) -> Axes:
    """Draw the rows that a sparse model chose, among all training latents.

    Parameters
    ----------
    model : fitted SparseGPLVM, or LatentBayesOptimizer around one
        The latent space.
    components : (int, int), optional
        The two to draw; by default the first two.
    ax : Axes, optional
        Where to draw.

    Returns
    -------
    Axes
        The axes drawn on.
    """
    active, Z = fitted(model, "active_indices_", "a SparseGPLVM"), embedding_of(model)
    plane, ax = Plane.around(Z, components), get_axes(ax)
    ax.scatter(*plane.project(Z), s=_dot_size(len(Z)), color="0.65", linewidths=0, label="All rows")
    ax.scatter(*plane.project(Z[active]), s=40, facecolor="none", edgecolor="C3", label="Active")
    legend_below(ax)
    return plane.label(ax)
