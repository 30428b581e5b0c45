"""Fronts of costs, where each column is an objective and lower is better."""

import numpy as np

from ..._core import Array


def is_on_front(costs: Array) -> Array:
    """Which rows no other beats: by being as low in every column, and lower in one."""
    on_front = np.ones(len(costs), dtype=bool)
    for row in np.argsort(costs[:, 0], kind="stable"):
        if on_front[row]:
            on_front &= ~((costs[row] <= costs).all(axis=1) & (costs[row] < costs).any(axis=1))
    return on_front


def in_front_units(front: Array) -> Array:
    """Each column from 0 at the front's best to 1 at its worst."""
    spans = np.ptp(front, axis=0)
    return (front - front.min(axis=0)) / np.where(spans > 0, spans, 1)


def balanced(front: Array) -> int:
    """The member whose worst objective is best, in the front's units. The sum breaks ties."""
    scaled = in_front_units(front)
    return int(np.lexsort((scaled.sum(axis=1), scaled.max(axis=1)))[0])


def open_boxes(front: Array, reference: Array) -> tuple[Array, Array]:
    """Disjoint boxes that fill what lies below the reference and is beaten by no member.

    Returns their lower and upper corners. A lower corner may be minus infinity.
    """
    lows = np.full((1, len(reference)), -np.inf)
    highs = np.array([reference], dtype=np.float64)
    for point in front[np.argsort(front[:, 0], kind="stable")]:
        hit = (point < highs).all(axis=1)
        pieces = [(lows[~hit], highs[~hit])]
        low = lows[hit]
        high = highs[hit]
        # Along each axis in turn, cut off what lies below the point. What is left is beaten.
        for axis, level in enumerate(point):
            below = low[:, axis] < level
            top = high[below]
            top[:, axis] = level
            pieces.append((low[below], top))
            low[below, axis] = level
        lows, highs = map(np.vstack, zip(*pieces, strict=True))
    return lows, highs


def hypervolume(costs: Array, reference: Array) -> float:
    """The volume below the reference that these rows beat."""
    ideal = np.vstack([costs, reference]).min(axis=0)
    lows, highs = open_boxes(costs, reference)
    unbeaten = np.prod(np.maximum(highs - np.maximum(lows, ideal), 0), axis=1).sum()
    return float(np.prod(reference - ideal) - unbeaten)
