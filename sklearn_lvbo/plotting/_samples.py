"""Pictures of samples."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from .._search.study.result import SearchResult
from .._validation import check_count
from ..metrics import geodesic_path
from ._common import Plane, eligible_values, get_axes, refined_trials
from ._model import decode, embedding_of, reducer_of
from ._tiles import Kind, make_tiles

_TILE_INCHES = 1.1
_GEODESIC_STEPS = 32


def plot_samples(
    samples: ArrayLike,
    labels: Sequence[str] | None = None,
    *,
    n_columns: int | None = None,
    kind: Kind = "image",
    image_shape: Sequence[int] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw samples side by side, on one scale.

    Parameters
    ----------
    samples : array-like of shape (n_samples, ...)
        Flat or shaped. NaN is blue in an image, and a gap in a line.
    labels : sequence of str, optional
        A caption for each column.
    n_columns : int, optional
        Samples in a row; by default all of them.
    kind : {"image", "curve", "outline"} or callable, default="image"
        A curve draws the values in order, a line for each row of a shaped sample. An outline
        joins points of shape (n_points, 2), or flat as x, y, x, y. A callable takes a sample and
        returns the points of a line, shape (n_points, 2).
    image_shape : (int, int), optional
        Needed for flat images that are not square.
    ax : Axes, optional
        Where to draw.

    Returns
    -------
    Axes
        The axes drawn on.
    """
    tiles = make_tiles(samples, kind, image_shape)
    count = np.shape(samples)[0]
    columns = count if n_columns is None else n_columns
    check_count("n_columns", columns)
    rows = -(-count // columns)
    ax = get_axes(ax, (0.3 + _TILE_INCHES * columns, 0.8 + _TILE_INCHES * tiles.aspect * rows))
    first, pitch = tiles.draw(ax, columns)
    captions = [] if labels is None else labels
    ax.set_xticks(first + pitch * np.arange(len(captions)), captions)
    ax.set(yticks=[], frame_on=False)
    ax.tick_params(length=0, labelsize="small")
    return ax


def plot_decoded_grid(
    model: Any,
    *,
    n: int = 12,
    components: Sequence[int] | None = None,
    kind: Kind = "image",
    image_shape: Sequence[int] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the samples that a grid of latent points decodes to.

    Parameters
    ----------
    model : fitted reducer, Pipeline or LatentBayesOptimizer
        The latent space.
    n : int, default=12
        Samples along each side.
    components : (int, int), optional
        The two to vary; by default the first two. The others are held at their means.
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
    check_count("n", n)
    plane = Plane.around(embedding_of(model), components, margin=0)
    tiles = make_tiles(decode(model, plane.grid(n)), kind, image_shape)
    ax = get_axes(ax, (6.4, 6.4))
    tiles.draw(ax, n, plane.extent)
    ax.set_box_aspect(tiles.aspect)
    return plane.label(ax)


def plot_match_evolution(
    result: SearchResult,
    target: ArrayLike | None = None,
    *,
    evaluations: Sequence[int] | None = None,
    kind: Kind = "image",
    image_shape: Sequence[int] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the best sample so far at several points of a search, with its value.

    Parameters
    ----------
    result : SearchResult
        The search.
    target : array-like, optional
        Drawn last, for comparison.
    evaluations : sequence of int, optional
        After how many evaluations; by default six counts, closer together early on.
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
    if not result.success:
        raise ValueError("The search has no value to show.")
    values = eligible_values(result)
    first = 1 + int(np.argmax(~np.isnan(values)))
    default = np.unique(first + (np.linspace(0, 1, 6) ** 2 * (len(values) - first)).round())
    counts = [int(count) for count in (default if evaluations is None else evaluations)]
    if not counts or min(counts) < first or max(counts) > len(values):
        raise ValueError(f"evaluations must lie from {first} to {len(values)}; got {evaluations}.")
    best = [int(np.nanargmin(values[:count])) for count in counts]
    samples = list(np.asarray(result.samples)[best])
    marks = np.where(refined_trials(result), ", refined", "")
    labels = [
        f"After {count}\n{values[k]:.3g}{marks[k]}" for count, k in zip(counts, best, strict=True)
    ]
    if target is not None:
        samples, labels = [*samples, np.reshape(target, samples[0].shape)], [*labels, "Target"]
    return plot_samples(np.array(samples), labels, kind=kind, image_shape=image_shape, ax=ax)


def plot_geodesic_morph(
    model: Any,
    start: ArrayLike,
    end: ArrayLike,
    *,
    n: int = 8,
    kind: Kind = "image",
    image_shape: Sequence[int] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw one sample turning into another, along the shortest path through the data.

    Parameters
    ----------
    model : fitted reducer, Pipeline or LatentBayesOptimizer
        The latent space.
    start, end : array-like of shape (n_components,)
        Latent points, as from ``transform``.
    n : int, default=8
        Samples, the ends included.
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
    check_count("n", n, least=2)
    stride = -(-_GEODESIC_STEPS // (n - 1))
    measured = model if hasattr(model, "metric_tensor") else reducer_of(model)
    path, _ = geodesic_path(measured, start, end, n_points=stride * (n - 1) + 1)
    labels = [f"{share:.0%}" for share in np.linspace(0, 1, n)]
    samples = decode(model, path[::stride])
    return plot_samples(samples, labels, kind=kind, image_shape=image_shape, ax=ax)
