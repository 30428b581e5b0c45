"""The black boxes of ``search`` and ``blend``: distances to targets."""

from collections.abc import Callable
from math import prod
from typing import Any

import numpy as np
from PIL import Image

from ..._core import Array
from ..._pictures import upright
from ..._validation import warn
from ...metrics import hausdorff_distance, tangent_distance
from ..space.schema import Schema, as_numbers, check_labels, shapes_agree
from ..space.summary import Summary

_FAR_OUTSIDE = 3  # times the training data's range
_TOO_DIM = 0.05  # of a usual sample's peak
_WHITE = 255  # in an 8-bit picture

Distance = Callable[[Array], float]


def check_target(given: Any, schema: Schema, summary: Summary) -> Array:
    """A target in double precision and in its own shape. NaN marks values to ignore."""
    shape = schema.shape
    low, high = _range(summary)
    if schema.has_text:  # unknown text differs from every proposal alike, so it is ignored
        given = schema.numbers(given, known_only=False)[0]
    if isinstance(given, Image.Image):
        given = upright(given)
        # A picture has no units of its own, so 8-bit values go on the model's scale.
        if given.mode in ("1", "P"):
            given = given.convert("RGB" if given.width * given.height != prod(shape) else "L")
        given = np.asarray(given)
        given = given / _WHITE if given.dtype == np.uint8 and low >= 0 and high <= 1 else given
    check_labels(given, schema.names)
    target = as_numbers(given, "The target")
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
        warn(
            f"The target's values run from {least:g} to {most:g}, but the training data's from "
            f"{low:g} to {high:g}. Put the target on the same scale."
        )


def _euclidean(sample: Array, target: Array) -> float:
    """Siddique (2018), eq. 35, over the values that the target has."""
    return float(np.linalg.norm((sample - target)[~np.isnan(target)]))


METRICS: dict[str, Callable[[Array, Array], float]] = {
    "euclidean": _euclidean,
    "hausdorff": hausdorff_distance,
    "tangent": tangent_distance,
}


def _with_text(sample: Array, target: Array, coded: Array) -> float:
    """Text that differs counts as a difference of one."""
    differences = np.where(coded, sample != target, sample - target)
    return float(np.linalg.norm(differences[~np.isnan(target)]))


def distance_to(target: Array, metric: Any, schema: Schema) -> Distance:
    """A function of one flat sample. The metric sees both in whichever shape is known."""
    if schema.has_text or schema.as_frame:
        flat = target.ravel()
        if callable(metric):
            return lambda sample: metric(schema.one(sample), schema.one(flat))
        if schema.has_text:
            if metric != "euclidean":
                raise ValueError(f"metric={metric!r} cannot compare text. Pass a function.")
            return lambda sample: _with_text(sample, flat, schema.table.coded)
    target = target.reshape(schema.shape) if len(schema.shape) > 1 else target
    if callable(metric):
        return lambda sample: metric(sample.reshape(target.shape), target.copy())
    function, target = METRICS[metric], target.squeeze()
    function(target, target)  # a target that the metric cannot take fails here, before the search
    return lambda sample: function(sample.reshape(target.shape), target)


def blend_of(distances: list[Distance], weights: Any) -> Distance:
    """The weighted mean of squared distances."""
    shares = np.ones(len(distances)) if weights is None else np.asarray(weights, dtype=np.float64)
    valid = shares.shape == (len(distances),) and np.isfinite(shares).all()
    if not valid or (shares < 0).any() or not shares.any():
        raise ValueError(
            f"weights must be {len(distances)} non-negative numbers, one for each target and not "
            f"all zero; got {weights!r}."
        )
    return lambda sample: float(np.average([d(sample) ** 2 for d in distances], weights=shares))
