"""Checks of the samples, targets and values that users hand to a search."""

import warnings
from decimal import Decimal
from math import prod
from numbers import Real
from typing import Any

import numpy as np
from PIL import Image
from scipy.sparse import issparse

from ..._core import Array
from ..._pictures import upright
from ..._validation import with_nan_for_missing
from .summary import Summary

_FAR_OUTSIDE = 3  # times the training data's range
_TOO_DIM = 0.05  # of a usual sample's peak
_WHITE = 255  # in an 8-bit picture


def _as_numbers(given: Any, name: str) -> Array:
    if issparse(given):
        raise TypeError(f"{name} is sparse. Pass a dense array, as from .toarray().")
    try:
        array = np.asarray(with_nan_for_missing(given))
        if array.dtype.kind in "USc":
            raise TypeError
        return array.astype(np.float64)
    except (TypeError, ValueError):
        raise TypeError(
            f"{name} must be an array of real numbers; got {type(given).__name__}. "
            "sklearn_lvbo.datasets.load_image reads an image file."
        ) from None


def shapes_agree(given: tuple[int, ...], shape: tuple[int, ...]) -> bool:
    """Flat and shaped forms stand for each other, but one shape never stands for another."""
    a, b = ([size for size in dims if size != 1] for dims in (given, shape))
    return prod(given) == prod(shape) and (a == b or len(a) <= 1 or len(b) <= 1)


def check_samples(given: Any, shape: tuple[int, ...], name: str, names: Any, blanks: bool) -> Array:
    """Samples as flat rows. They are finite, or NaN where ``blanks`` allows it."""
    check_labels(given, names)
    X = _as_numbers(given, name)
    if not (X.ndim > 1 and shapes_agree(X.shape[1:], shape)) and not shapes_agree(X.shape, shape):
        raise ValueError(
            f"{name} must hold samples of shape {shape} like the training data, not latent "
            f"points; got shape {X.shape}."
        )
    if not X.size or (np.isinf(X) if blanks else ~np.isfinite(X)).any():
        banned = "infinity" if blanks else "NaN or infinity"
        raise ValueError(f"{name} must hold at least one sample, without {banned}.")
    return np.ascontiguousarray(X.reshape(-1, prod(shape)))


def check_labels(given: Any, names: Any) -> None:
    """Refuse labelled values, or a list of them, unless the labels are the training columns'."""
    if names is None:
        return
    for item in given if isinstance(given, list | tuple) else [given]:
        labels = getattr(item, "columns", getattr(item, "index", None))
        if labels is None or callable(labels):  # a list's index is a method
            continue
        labels = list(labels)
        if all(isinstance(label, str) for label in labels) and labels != list(names):
            raise ValueError(
                f"The feature names {labels} should match those passed during fit, in order: "
                f"{list(names)}."
            )


def check_target(given: Any, shape: tuple[int, ...], summary: Summary, names: Any) -> Array:
    """A target in double precision and in its own shape. NaN marks values to ignore."""
    low, high = _range(summary)
    if isinstance(given, Image.Image):
        given = upright(given)
        # A picture has no units of its own, so 8-bit values go on the model's scale.
        if given.mode in ("1", "P"):
            given = given.convert("RGB" if given.width * given.height != prod(shape) else "L")
        given = np.asarray(given)
        given = given / _WHITE if given.dtype == np.uint8 and low >= 0 and high <= 1 else given
    check_labels(given, names)
    target = _as_numbers(given, "The target")
    if not shapes_agree(target.shape, shape):
        raise ValueError(
            f"The target has shape {target.shape}, but the training samples have shape {shape}. "
            "sklearn_lvbo.datasets.load_image resizes a picture and makes it grey."
        )
    if np.isinf(target).any() or np.isnan(target).all():
        raise ValueError("The target must have no infinity, and some value that is not NaN.")
    warn_if_off_scale(target, summary)
    return target


def _range(summary: Summary) -> tuple[float, float]:
    return float(np.nanmin(summary["low"])), float(np.nanmax(summary["high"]))


def warn_if_off_scale(targets: Array, summary: Summary) -> None:
    """Catch 0-255 targets for a model of 0-1 data, the reverse, and their like."""
    low, high = _range(summary)
    least = float(np.nanmin(targets))
    most = float(np.nanmax(targets))
    too_large = max(most - high, low - least) > _FAR_OUTSIDE * (high - low)
    too_small = low >= 0 and 0 < most < _TOO_DIM * summary["usual_peak"]
    if too_large or too_small:
        warnings.warn(
            f"The target's values run from {least:g} to {most:g}, but the training data's from "
            f"{low:g} to {high:g}. Put the target on the same scale.",
            stacklevel=5,
        )


def check_value(given: Any) -> float:
    """One real number, which may be NaN or infinite."""
    value = with_nan_for_missing(given)
    if hasattr(value, "item") and np.prod(np.shape(value)) == 1:
        value = value.item()
    if isinstance(value, bool) or not isinstance(value, Real | Decimal):
        raise TypeError(
            f"An objective value must be one real number, or NaN for a failure; got {given!r}."
        )
    return float(value)
