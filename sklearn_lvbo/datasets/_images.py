"""Reading pictures as people save them."""

import os
import warnings
from typing import Any

import numpy as np
from PIL import Image, ImageOps
from scipy.ndimage import binary_erosion

from .._core import Array
from .._validation import check_amount, check_count

_WORKING_SIDE = 1024
_DEEP_MODES = ("I", "I;16", "I;16B", "I;16L", "I;16N", "F")


def _open(source: Any) -> Image.Image:
    if isinstance(source, Image.Image):
        return ImageOps.exif_transpose(source)
    if not isinstance(source, str | os.PathLike) and not hasattr(source, "read"):
        raise TypeError(f"load_image takes a path, an open file or a PIL image; got {source!r}.")
    name = getattr(source, "name", "The file") if hasattr(source, "read") else os.fspath(source)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error", Image.DecompressionBombWarning)
            with Image.open(source) as image:
                image.draft(None, (_WORKING_SIDE, _WORKING_SIDE))  # JPEG can decode smaller
                image.load()
                return ImageOps.exif_transpose(image)
    except (FileNotFoundError, PermissionError, IsADirectoryError):
        raise
    except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
        raise ValueError(
            f"{name} is too large, at over {Image.MAX_IMAGE_PIXELS:,} pixels. Save a smaller copy."
        ) from error
    except Image.UnidentifiedImageError as error:
        raise ValueError(
            f"{name} is not an image, or is damaged. Save it as PNG, JPEG, WebP or TIFF."
        ) from error
    except (OSError, SyntaxError, ValueError, EOFError) as error:
        raise ValueError(f"{name} is truncated or damaged ({error}). Save it again.") from error


def _grey_and_opacity(image: Image.Image) -> tuple[Array, Array]:
    """Both in [0, 1]."""
    if image.mode in _DEEP_MODES:  # Pillow would clip these at 255
        grey = np.nan_to_num(np.asarray(image, dtype=np.float32))
        opacity = (grey != image.info.get("transparency", np.nan)).astype(np.float32)
        whites = [65535] if image.mode.startswith("I;16") else [1, 255, 65535, grey.max()]
        return np.clip(grey / next(w for w in whites if grey.max() <= 1.01 * w), 0, 1), opacity
    if image.mode == "LAB":
        image = image.getchannel("L")
    image = image.convert("RGBA")
    bands = image.convert("L"), image.getchannel("A")
    return np.asarray(bands[0], np.float32) / 255, np.asarray(bands[1], np.float32) / 255


def _corners(array: Array) -> Array:
    """Where the ground shows: a garment often reaches the edges, but seldom the corners."""
    k = max(1, min(array.shape) // 28)
    return array[np.ix_(np.r_[0:k, -k:0], np.r_[0:k, -k:0])]


def _was_on_white(grey: Array, shape: Array) -> bool:
    """A cut-out has no ground, but its rim leans to the one that it had. Else go by its shade."""
    shade = grey[shape].mean()
    lean = grey[shape & ~binary_erosion(shape)].mean() - shade
    return bool(lean > 0 if abs(lean) > 0.1 else shade < 0.5)


def _light_on_black(grey: Array, opacity: Array, invert: bool | str) -> Array:
    if np.median(_corners(opacity)) < 0.5 and opacity.any():
        flip = _was_on_white(grey, opacity > opacity.max() / 2) if invert == "auto" else invert
        return (1 - grey if flip else grey) * opacity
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


def load_image(
    source: Any,
    shape: tuple[int, int] = (28, 28),
    *,
    invert: bool | str = "auto",
    crop: bool = False,
    max_value: float = 1.0,
) -> Array:
    """Read a picture as a small grey array, light on black like Fashion-MNIST.

    Colour, CMYK, palette, transparent and 16-bit files are all read, and turned as their EXIF
    data says. The picture keeps its proportions and is padded with black.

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

    Returns
    -------
    ndarray of shape ``shape``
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

    light = _light_on_black(*_grey_and_opacity(_open(source)), invert)
    if crop and light.any():
        subject = light > 0.15 * light.max()
        rows, columns = np.flatnonzero(subject.any(axis=1)), np.flatnonzero(subject.any(axis=0))
        inner = light[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
        # A subject that already fills the frame is left alone, rather than moved by a pixel.
        light = inner if _fit(light, shape) < 0.88 * _fit(inner, shape) else light
    height, width = (max(1, round(size * _fit(light, shape))) for size in light.shape)
    # Even margins keep the subject centred, at the cost of a pixel's stretch at most.
    height, width = height + (shape[0] - height) % 2, width + (shape[1] - width) % 2
    small = Image.fromarray(light.astype(np.float32)).resize((width, height), Image.Resampling.BOX)
    margins = [((shape[0] - height) // 2,), ((shape[1] - width) // 2,)]
    return max_value * np.clip(np.pad(np.asarray(small, dtype=np.float64), margins), 0, 1)
