"""Pictures of samples as images."""

from collections.abc import Sequence
from math import isqrt, prod
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from .._core import Array
from .._search.study.result import SearchResult
from .._validation import check_count
from ..metrics import geodesic_path
from ._common import Plane, eligible_values, embedding_of, get_axes

_MISSING_COLOUR = (0.2, 0.4, 0.7)


def _as_images(samples: ArrayLike, image_shape: Sequence[int] | None) -> Array:
    images = np.asarray(samples, dtype=float)
    size = prod(images.shape[1:])
    if image_shape is None:
        image_shape = images.shape[1:] if images.ndim > 2 else (isqrt(size),) * 2
    if prod(image_shape) != size or len(image_shape) not in (2, 3):
        raise ValueError(f"Pass image_shape=(height, width) for samples of {size} values.")
    return images.reshape(-1, *image_shape)


def _draw_tiles(ax: Axes, images: Array, columns: int, gap: int, **options: Any) -> None:
    """Draw images as one mosaic on a common scale."""
    low, high = np.nanquantile(images, [0.002, 0.998])
    low = 0 if -0.5 * high < low < 0 else low  # a decoder's overshoot would turn black to grey
    scaled = np.clip((images - low) / ((high - low) or 1), 0, 1)
    rows, (height, width) = -(-len(images) // columns), images.shape[1:3]
    if scaled.shape[3:] in ((), (1,)):
        scaled = np.repeat(scaled.reshape(*scaled.shape[:3], 1), 3, axis=3)
    colours = np.where(np.isnan(scaled[..., :3]), _MISSING_COLOUR, scaled[..., :3])
    mosaic = np.zeros((rows * (height + gap) - gap, columns * (width + gap) - gap, 4))
    for k, image in enumerate(colours):
        top, left = k // columns * (height + gap), k % columns * (width + gap)
        mosaic[top : top + height, left : left + width] = np.dstack(
            [image, np.ones((height, width))]
        )
    ax.imshow(mosaic, interpolation="nearest", **options)


def plot_samples(
    samples: ArrayLike,
    labels: Sequence[str] | None = None,
    *,
    n_columns: int | None = None,
    image_shape: Sequence[int] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw samples side by side as images, on one scale of brightness.

    Parameters
    ----------
    samples : array-like of shape (n_samples, ...)
        Flat or shaped. NaN is drawn in blue.
    labels : sequence of str, optional
        A caption for each column.
    n_columns : int, optional
        Images in a row; by default all of them.
    image_shape : (int, int), optional
        Needed for flat samples that are not square.
    ax : Axes, optional
        Where to draw.

    Returns
    -------
    Axes
        The axes drawn on.
    """
    images = _as_images(samples, image_shape)
    columns = len(images) if n_columns is None else n_columns
    check_count("n_columns", columns)
    width, gap = images.shape[2], max(1, images.shape[2] // 14)
    ax = get_axes(ax, (0.3 + 1.1 * columns, 0.8 + 1.1 * -(-len(images) // columns)))
    _draw_tiles(ax, images, columns, gap)
    captions = [] if labels is None else labels
    ax.set_xticks(np.arange(len(captions)) * (width + gap) + (width - 1) / 2, captions)
    ax.set(yticks=[], frame_on=False)
    ax.tick_params(length=0, labelsize="small")
    return ax


def plot_decoded_grid(
    model: Any,
    *,
    n: int = 12,
    components: Sequence[int] | None = None,
    image_shape: Sequence[int] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the images that a grid of latent points decodes to.

    Parameters
    ----------
    model : fitted reducer or LatentBayesOptimizer
        The latent space.
    n : int, default=12
        Images along each side.
    components : (int, int), optional
        The two to vary; by default the first two. The others are held at their means.
    image_shape : (int, int), optional
        Needed for flat samples that are not square.
    ax : Axes, optional
        Where to draw.

    Returns
    -------
    Axes
        The axes drawn on.
    """
    check_count("n", n)
    plane = Plane.around(embedding_of(model), components, margin=0)
    images = _as_images(model.inverse_transform(plane.grid(n)), image_shape)
    ax = get_axes(ax, (6.4, 6.4))
    _draw_tiles(ax, images, n, 0, extent=plane.extent, aspect="auto")
    ax.set_box_aspect(images.shape[1] / images.shape[2])
    return plane.label(ax)


def plot_match_evolution(
    result: SearchResult,
    target: ArrayLike | None = None,
    *,
    evaluations: Sequence[int] | None = None,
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
    image_shape : (int, int), optional
        Needed for flat samples that are not square.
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
    samples = [result.samples[k] for k in best]
    labels = [f"After {count}\n{values[k]:.3g}" for count, k in zip(counts, best, strict=True)]
    if target is not None:
        samples, labels = [*samples, np.reshape(target, samples[0].shape)], [*labels, "Target"]
    return plot_samples(np.array(samples), labels, image_shape=image_shape, ax=ax)


def plot_geodesic_morph(
    model: Any,
    start: ArrayLike,
    end: ArrayLike,
    *,
    n: int = 8,
    image_shape: Sequence[int] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw one sample turning into another, along the shortest path through the data.

    Parameters
    ----------
    model : fitted reducer or LatentBayesOptimizer
        The latent space.
    start, end : array-like of shape (n_components,)
        Latent points, as from ``transform``.
    n : int, default=8
        Images, the ends included.
    image_shape : (int, int), optional
        Needed for flat samples that are not square.
    ax : Axes, optional
        Where to draw.

    Returns
    -------
    Axes
        The axes drawn on.
    """
    check_count("n", n, least=2)
    stride = -(-32 // (n - 1))
    path, _ = geodesic_path(model, start, end, n_points=stride * (n - 1) + 1)
    labels = [f"{share:.0%}" for share in np.linspace(0, 1, n)]
    samples = model.inverse_transform(path[::stride])
    return plot_samples(samples, labels, image_shape=image_shape, ax=ax)
