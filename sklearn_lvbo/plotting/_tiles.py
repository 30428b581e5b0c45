"""Samples in a grid of tiles on one scale: as images, curves or outlines."""

from collections.abc import Callable, Sequence
from math import isqrt, prod
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from numpy.typing import ArrayLike

from .._core import Array
from .._validation import check_option

Kind = str | Callable[[Array], ArrayLike]
Extent = tuple[float, float, float, float]  # left, right, bottom and top

_MISSING_COLOUR = (0.2, 0.4, 0.7)
_BLACK_AND_WHITE = (0.002, 0.998)  # quantiles of all values
_PIXELS_PER_GAP = 14

# Lengths are in tile widths.
_LINE_MARGIN = 0.06
_CURVE_HEIGHT = 0.7
_LOWEST_TILE = 0.35


class ImageTiles:
    """One mosaic. ``aspect`` is a tile's height over its width."""

    def __init__(self, samples: Array, shape: Sequence[int] | None) -> None:
        size = prod(samples.shape[1:])
        if shape is None:
            shape = samples.shape[1:] if samples.ndim > 2 else (isqrt(size),) * 2
        if prod(shape) != size or len(shape) not in (2, 3):
            raise ValueError(
                f"Pass image_shape=(height, width) for samples of {size} values, or kind='curve' "
                "or 'outline' if they are no images."
            )
        self._images = samples.reshape(-1, *shape)
        self.aspect = shape[0] / shape[1]

    def _colours(self) -> Array:
        low, high = np.nanquantile(self._images, _BLACK_AND_WHITE)
        low = 0 if -0.5 * high < low < 0 else low  # a decoder's overshoot would turn black to grey
        scaled = np.clip((self._images - low) / ((high - low) or 1), 0, 1)
        if scaled.shape[3:] in ((), (1,)):
            scaled = np.repeat(scaled.reshape(*scaled.shape[:3], 1), 3, axis=3)
        return np.where(np.isnan(scaled[..., :3]), _MISSING_COLOUR, scaled[..., :3])

    def draw(self, ax: Axes, columns: int, extent: Extent | None = None) -> tuple[float, float]:
        """Draw, to fill an extent if given. Returns the first column's centre, and the pitch."""
        count, height, width = self._images.shape[:3]
        gap = 0 if extent else max(1, width // _PIXELS_PER_GAP)
        rows = -(-count // columns)
        mosaic = np.zeros((rows * (height + gap) - gap, columns * (width + gap) - gap, 4))
        for k, image in enumerate(self._colours()):
            top = k // columns * (height + gap)
            left = k % columns * (width + gap)
            opaque = np.dstack([image, np.ones((height, width))])
            mosaic[top : top + height, left : left + width] = opaque
        options: dict[str, Any] = {"extent": extent, "aspect": "auto"} if extent else {}
        ax.imshow(mosaic, interpolation="nearest", **options)
        return (width - 1) / 2, width + gap


class LineTiles:
    """A line in each tile. Without ``true_shape`` they are stretched to fill it."""

    def __init__(self, lines: list[Array], true_shape: bool) -> None:
        points = np.vstack(lines)
        low = np.nanmin(points, axis=0)
        high = np.nanmax(points, axis=0)
        spans = high - low
        if true_shape:
            scale = np.full(2, spans.max() or 1)
        else:
            scale = np.where(spans > 0, spans, 1) / [1, _CURVE_HEIGHT]
        scale /= 1 - 2 * _LINE_MARGIN
        self._lines = [(line - (low + high) / 2) / scale for line in lines]
        self.aspect = max(spans[1] / scale[1] + 2 * _LINE_MARGIN, _LOWEST_TILE)

    def draw(self, ax: Axes, columns: int, extent: Extent | None = None) -> tuple[float, float]:
        """Draw, to fill an extent if given. Returns the first column's centre, and the pitch."""
        rows = -(-len(self._lines) // columns)
        size = np.array([columns, rows * self.aspect])
        left, right, bottom, top = extent or (0, size[0], 0, size[1])
        placed = []
        for k, line in enumerate(self._lines):
            centre = [k % columns + 0.5, (rows - k // columns - 0.5) * self.aspect]
            placed.append([left, bottom] + (centre + line) / size * [right - left, top - bottom])
        ax.add_collection(LineCollection(placed, linewidths=1))
        ax.set(xlim=(left, right), ylim=(bottom, top), aspect="auto" if extent else "equal")
        return 0.5, 1.0


def _curves(sample: Array) -> Array:
    """Each row of a sample against its positions, with NaN to lift the pen between rows."""
    rows = sample.reshape(-1, sample.shape[-1])
    heights = np.column_stack([rows, np.full(len(rows), np.nan)])
    positions = np.where(np.isnan(heights), np.nan, np.arange(heights.shape[1]))
    return np.column_stack([positions.ravel(), heights.ravel()])


def _closed_outline(sample: Array) -> Array:
    if sample.size % 2 or (sample.ndim > 1 and sample.shape[1:] != (2,)):
        raise ValueError(
            f"An outline needs shape (n_points, 2), or flat as x, y, x, y; got {sample.shape}. "
            "For another layout, pass a function that gives the points as kind."
        )
    points = sample.reshape(-1, 2)
    return np.vstack([points, points[0]])


def make_tiles(
    samples: ArrayLike, kind: Kind, image_shape: Sequence[int] | None
) -> ImageTiles | LineTiles:
    """The samples, ready to draw."""
    array = np.asarray(samples, dtype=float)
    if not callable(kind):
        check_option("kind", kind, ("image", "curve", "outline"), "a function of a sample")
    if kind == "image":
        return ImageTiles(array, image_shape)
    if image_shape is not None:
        raise ValueError("image_shape applies to kind='image' only.")
    to_points = kind if callable(kind) else {"curve": _curves, "outline": _closed_outline}[kind]
    lines = [np.asarray(to_points(sample), dtype=float) for sample in array]
    if any(line.shape[1:] != (2,) for line in lines):
        raise ValueError("The function given as kind must return shape (n_points, 2).")
    return LineTiles(lines, true_shape=kind != "curve")
