"""Cheap checks of a sample, made before an evaluation is spent on it."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..._core import Array
from ..._validation import with_nan_for_missing
from .schema import Form


def _margins(result: Any) -> Array:
    """A constraint's answer as numbers. True is 0, False is -1, and a missing value is NaN."""
    answer = np.asarray(with_nan_for_missing(result))
    if answer.dtype.kind not in "biuf":
        raise TypeError(
            "A constraint must return True or False, or a number that is at least zero "
            f"where the sample is feasible; got {answer.tolist()!r}."
        )
    numbers = answer.astype(np.float64).ravel()
    return numbers - 1 if answer.dtype == bool else numbers


class Constraints:
    """Each function must return True, or numbers that are all at least zero, as in SciPy."""

    def __init__(self, given: Any, form: Form) -> None:
        functions = [] if given is None else given
        if not isinstance(functions, list | tuple):
            functions = [functions]
        if not all(map(callable, functions)):
            raise TypeError(f"constraints must be a function or a list of them; got {given!r}.")
        self._functions: list[Callable[[Array], Any]] = list(functions)
        self.form = form

    def __bool__(self) -> bool:
        return bool(self._functions)

    def margins(self, sample: Array) -> Array:
        """Every number that the functions return. A feasible sample has none below zero."""
        answers = (function(self.form.one(sample)) for function in self._functions)
        return np.concatenate([np.empty(0), *map(_margins, answers)])

    def violation(self, sample: Array) -> float:
        """Zero for a feasible sample, and otherwise how far it falls short."""
        total = -float(np.minimum(self.margins(sample), 0).sum()) if self else 0.0
        return np.inf if np.isnan(total) else total

    def allow(self, X: Array) -> Array:
        """Which rows are feasible."""
        return np.array([not self.violation(sample) for sample in X], dtype=bool)
