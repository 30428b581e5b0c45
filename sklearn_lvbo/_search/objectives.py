"""The objectives of ``search`` and ``blend``: distances to targets."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._core import Array
from ..metrics import hausdorff_distance, tangent_distance

Objective = Callable[[Array], float]


def _euclidean(sample: Array, target: Array) -> float:
    """Siddique (2018), eq. 35, over the values that the target has."""
    return float(np.linalg.norm((sample - target)[~np.isnan(target)]))


METRICS: dict[str, Callable[[Array, Array], float]] = {
    "euclidean": _euclidean,
    "hausdorff": hausdorff_distance,
    "tangent": tangent_distance,
}


def distance_to(target: Array, metric: Any, sample_shape: tuple[int, ...]) -> Objective:
    """A function of one sample. The metric sees both in whichever shape is known."""
    target = target.reshape(sample_shape) if len(sample_shape) > 1 else target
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
