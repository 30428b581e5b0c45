"""Cheap checks of a sample, made before an evaluation is spent on it."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..._core import Array


class Constraints:
    """Each function must return True, or numbers that are all at least zero, as in SciPy."""

    def __init__(self, given: Any, sample_shape: tuple[int, ...]) -> None:
        functions = given if isinstance(given, list | tuple) else [] if given is None else [given]
        if not all(map(callable, functions)):
            raise TypeError(f"constraints must be a function or a list of them; got {given!r}.")
        self._functions: list[Callable[[Array], Any]] = list(functions)
        self._shape = sample_shape

    def __bool__(self) -> bool:
        return bool(self._functions)

    def violation(self, sample: Array) -> float:
        """Zero for a feasible sample, and otherwise how far it falls short."""
        total = 0.0
        for function in self._functions:
            result = np.asarray(function(sample.reshape(self._shape).copy()))
            if result.dtype.kind not in "biuf":
                raise TypeError(
                    "A constraint must return True or False, or a number that is at least zero "
                    f"where the sample is feasible; got {result.tolist()!r}."
                )
            shortfall = ~result if result.dtype == bool else np.maximum(-result.astype(float), 0)
            total += float(shortfall.sum())
        return np.inf if np.isnan(total) else total
