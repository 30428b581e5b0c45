"""Reading pictures as people save them."""

from typing import Any

import numpy as np
from PIL import Image
from scipy.ndimage import binary_erosion, minimum_filter

from .._core import Array
from .._pictures import open_picture, pixels_and_opacity
from .._validation import check_amount, check_count, check_flag

_CORNER_SHARE = 28  # a corner is this many times smaller than the picture
_CLEAR_LEAN = 0.1
_SUBJECT_CONTRAST = 0.15  # of the largest
_FILLS_THE_FRAME = 0.88

# If this share of a cut-out is as dark as its ground, all of it is raised to a visible grey.
_LOST_SHARE = 0.02
_THICKNESS_SHARE = 14  # a thick part is this many times narrower than the picture, at most
_AS_DARK = 0.1
_VISIBLE = 0.3


def _corners(array: Array) -> Array:
    """Where the ground shows: a garment often reaches the edges, but seldom the corners."""
    k = max(1, min(array.shape[:2]) // _CORNER_SHARE)
    return array[np.ix_(np.r_[0:k, -k:0], np.r_[0:k, -k:0])]


def _was_on_white(grey: Array, shape: Array) -> bool:
    """A cut-out has no ground, but its rim leans to the one that it had. Else go by its shade."""
    shade = grey[shape].mean()
    lean = grey[shape & ~binary_erosion(shape)].mean() - shade
    return bool(lean > 0 if abs(lean) > _CLEAR_LEAN else shade < 0.5)


def _is_cut_out(opacity: Array) -> bool:
    return bool(np.median(_corners(opacity)) < 0.5 and opacity.any())


def has_light_ground(source: Any) -> bool | None:
    """Whether "auto" inverts a picture for its ground. A cut-out has none."""
    grey, opacity = pixels_and_opacity(open_picture(source), color=False)
    return None if _is_cut_out(opacity) else bool(np.median(_corners(grey)) > 0.5)


def _cut_out_on_black(grey: Array, opacity: Array) -> Array:
    shape = opacity > opacity.max() / 2
    light = 1 - grey if _was_on_white(grey, shape) else grey
    # A faint fringe is no loss, so only thick parts count.
    lost = minimum_filter(shape & (light < _AS_DARK), 1 + min(grey.shape) // _THICKNESS_SHARE)
    if lost.sum() > _LOST_SHARE * shape.sum():
        light = _VISIBLE + (1 - _VISIBLE) * light
    return light * opacity


def _light_on_black(grey: Array, opacity: Array, invert: bool | str) -> Array:
    if invert == "auto" and _is_cut_out(opacity):
        return _cut_out_on_black(grey, opacity)
    if invert == "auto":
        ground = np.median(_corners(grey))
        invert = bool(ground > 0.5)
        light = (1 - grey if invert else grey) * opacity
        ground = 1 - ground if invert else ground
        return np.maximum(light - ground, 0) / (1 - ground)
    return (1 - grey if invert else grey) * opacity


def _fit(picture: Array, shape: tuple[int, int]) -> float:
    """The largest magnification at which the picture fits the shape."""
    return min(shape[0] / picture.shape[0], shape[1] / picture.shape[1])


def _cropped(picture: Array, ground: Array, shape: tuple[int, int]) -> Array:
    contrast = np.abs(picture - ground).max(axis=2)
    if not contrast.any():
        return picture
    subject = contrast > _SUBJECT_CONTRAST * contrast.max()
    rows = np.flatnonzero(subject.any(axis=1))
    columns = np.flatnonzero(subject.any(axis=0))
    inner = picture[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    # A subject that already fills the frame is left alone, rather than moved by a pixel.
    return inner if _fit(picture, shape) < _FILLS_THE_FRAME * _fit(inner, shape) else picture


def _framed(channel: Array, ground: float, shape: tuple[int, int]) -> Array:
    height, width = (max(1, round(size * _fit(channel, shape))) for size in channel.shape)
    # Even margins keep the subject centred, at the cost of a pixel's stretch at most.
    height += (shape[0] - height) % 2
    width += (shape[1] - width) % 2
    small = Image.fromarray(channel.astype(np.float32)).resize(
        (width, height), Image.Resampling.BOX
    )
    margins = [((shape[0] - height) // 2,), ((shape[1] - width) // 2,)]
    return np.pad(np.asarray(small, dtype=np.float64), margins, constant_values=ground)


def load_image(
    source: Any,
    shape: tuple[int, int] = (28, 28),
    *,
    invert: bool | str = "auto",
    crop: bool = False,
    max_value: float = 1.0,
    color: bool = False,
) -> Array:
    """Read a picture as a small array: in colour, or grey and light on black like Fashion-MNIST.

    Colour, CMYK, palette, transparent and 16-bit files are all read, and turned as their EXIF
    data says. The picture keeps its proportions and is padded with its ground.

    Parameters
    ----------
    source : path, open file or PIL image
        A PNG, JPEG, WebP or TIFF file, or any other that Pillow reads.
    shape : (int, int), default=(28, 28)
        The height and width of the result.
    invert : "auto" or bool, default="auto"
        "auto" inverts a picture whose ground is light, or a dark shape on a transparent ground,
        and takes an off-white or grey ground to black. True and False change no levels.
    crop : bool, default=False
        Whether to trim the empty ground first, so that the subject fills the frame as
        Fashion-MNIST's garments do.
    max_value : float, default=1.0
        The value of white.
    color : bool, default=False
        Whether to keep red, green and blue. "auto" then changes nothing, and a transparent ground
        becomes white.

    Returns
    -------
    ndarray of shape (height, width), or (height, width, 3) with ``color``
        Values from 0 to ``max_value``.

    Examples
    --------
    >>> from PIL import Image
    >>> from sklearn_lvbo.datasets import load_image
    >>> photo = Image.new("RGB", (600, 400), "white")
    >>> photo.paste("black", (200, 100, 400, 300))
    >>> image = load_image(photo)
    >>> image.shape, float(image[14, 14]), float(image[0, 0])
    ((28, 28), 1.0, 0.0)
    """
    if np.shape(shape) != (2,):
        raise ValueError(f"shape must be (height, width); got {shape!r}.")
    for size in shape:
        check_count("Each side of shape", size)
    if not isinstance(invert, bool) and invert != "auto":
        raise ValueError(f"invert must be True, False or 'auto'; got {invert!r}.")
    check_amount("max_value", max_value)
    check_flag("color", color)

    pixels, opacity = pixels_and_opacity(open_picture(source), color)
    if color:
        darkness = (1 - pixels) * opacity[..., None]
        picture = darkness if invert is True else 1 - darkness
        ground = np.median(_corners(picture), axis=(0, 1))
    else:
        picture = _light_on_black(pixels, opacity, invert)[..., None]
        ground = np.zeros(1)
    if crop:
        picture = _cropped(picture, ground, shape)
    channels = [_framed(picture[..., k], level, shape) for k, level in enumerate(ground)]
    return max_value * np.clip(np.dstack(channels) if color else channels[0], 0, 1)
