"""The objectives of ``search`` and ``blend``: distances to targets."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..._core import Array
from ...metrics import hausdorff_distance, tangent_distance
from ..space.schema import Form

Objective = Callable[[Array], float]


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


def distance_to(target: Array, metric: Any, form: Form) -> Objective:
    """A function of one flat sample. The metric sees both in whichever shape is known."""
    if form.has_text or form.as_frame:
        flat = target.ravel()
        if callable(metric):
            return lambda sample: metric(form.one(sample), form.one(flat))
        if form.has_text:
            if metric != "euclidean":
                raise ValueError(f"metric={metric!r} cannot compare text. Pass a function.")
            return lambda sample: _with_text(sample, flat, form.table.coded)
    target = target.reshape(form.shape) if len(form.shape) > 1 else target
    if callable(metric):
        return lambda sample: metric(sample.reshape(target.shape), target.copy())
    function, target = METRICS[metric], target.squeeze()
    function(target, target)  # a target that the metric cannot take fails here, before the search
    return lambda sample: function(sample.reshape(target.shape), target)


def blend_of(distances: list[Objective], weights: Any) -> Objective:
    """The weighted mean of squared distances."""
    shares = np.ones(len(distances)) if weights is None else np.asarray(weights, dtype=np.float64)
    valid = shares.shape == (len(distances),) and np.isfinite(shares).all()
    if not valid or (shares < 0).any() or not shares.any():
        raise ValueError(
            f"weights must be {len(distances)} non-negative numbers, one for each target and not "
            f"all zero; got {weights!r}."
        )
    return lambda sample: float(np.average([d(sample) ** 2 for d in distances], weights=shares))
