"""Estimates for the features that an observation leaves blank."""

from functools import cached_property

import numpy as np

from ..._core import Array
from .examples import Examples
from .reducer import LatentSpace
from .schema import Form

_NEIGHBOURS = 5


class BlankFiller:
    """Takes them from the examples that are most alike in the other features."""

    def __init__(self, space: LatentSpace, form: Form) -> None:
        self._space = space
        self._form = form

    @cached_property
    def _examples(self) -> Array:
        space = self._space
        if (stored := space.summary["examples"]) is None:  # an old pickle
            return space.decode(space.reference)
        return space.scaler.backward(Examples(stored).unstandardise(stored["rows"]))

    @cached_property
    def _is_discrete(self) -> Array:
        """Features whose mean is no valid value."""
        column_map = self._space.summary["route"]["column_map"]
        lookups = [] if column_map is None else column_map["lookups"]
        return self._form.table.coded | ([lookup["is_discrete"] for lookup in lookups] or False)

    def __call__(self, sample: Array) -> Array:
        blanks = np.isnan(sample)
        if not blanks.any():
            return sample.copy()
        X = self._examples
        spreads = X.std(axis=0)
        offsets = (X - sample) / np.where(spreads > 0, spreads, np.inf)
        squares = np.where(self._is_discrete, sample != X, offsets**2)
        nearest = X[np.argsort(squares[:, ~blanks].sum(axis=1), kind="stable")[:_NEIGHBOURS]]
        estimates = np.where(self._is_discrete, nearest[0], nearest.mean(axis=0))
        return np.where(blanks, estimates, sample)
