"""How samples look to the user: shaped arrays, or rows of a table."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import Any

import numpy as np

from ..._core import Array
from .samples import check_samples
from .table import Table, as_pandas, has_names


def _is_named_row(given: Any) -> bool:
    """A dict, or a Series whose index holds names."""
    is_row = hasattr(given, "keys") and not hasattr(given, "columns")
    return is_row and all(isinstance(key, str) for key in dict(given))


@dataclass(frozen=True, eq=False)
class Form:
    """``named`` holds the training frame's columns, if there was one."""

    shape: tuple[int, ...]
    named: Table | None = None
    as_frame: bool = False

    @cached_property
    def table(self) -> Table:
        """Without names, the features are called x0, x1 and so on, as in scikit-learn."""
        return self.named or Table.of_numbers([f"x{k}" for k in range(prod(self.shape))])

    @property
    def names(self) -> list[str] | None:
        """The training frame's."""
        return None if self.named is None else self.named.names

    @property
    def has_text(self) -> bool:
        """Whether some numbers of a flat sample stand for text."""
        return self.named is not None and bool(self.named.coded.any())

    def one(self, sample: Array) -> Any:
        """A flat sample as the user's own copy."""
        return self.table.series(sample) if self.as_frame else self.many(sample[None])[0]

    def many(self, X: Array) -> Any:
        """The same for rows."""
        if self.as_frame:
            return self.table.frame(X)
        return self.table.objects(X) if self.has_text else X.reshape(-1, *self.shape).copy()

    def _check_names(self, labels: Any) -> None:
        if sorted(labels) != sorted(self.table.names):
            raise ValueError(
                f"The feature names {list(labels)} should match those passed during fit: "
                f"{self.table.names}."
            )

    def _as_frame(self, given: Any) -> Any:
        """A frame in the training order, or None for plain numbers."""
        import pandas as pd

        if isinstance(given, Mapping) and all(np.ndim(values) == 1 for values in given.values()):
            given = pd.DataFrame(dict(given))
        if has_names(given):
            self._check_names(given.columns)
            return as_pandas(given)[self.table.names]
        rows = given if isinstance(given, list | tuple) else [given]
        if rows and all(map(_is_named_row, rows)):
            for row in rows:
                self._check_names(row.keys())
            return pd.DataFrame([dict(row) for row in rows])[self.table.names]
        if not self.has_text:
            return None
        objects = np.atleast_2d(np.array(given, dtype=object))
        if objects.shape[1:] != (len(self.table.names),):
            raise ValueError(f"A sample has the columns {self.table.names}; got {given!r}.")
        return pd.DataFrame(objects)

    def numbers(self, given: Any, known_only: bool = True) -> Any:
        """Named or mixed rows as numbers, matched by name. Anything else is returned as it is."""
        frame = None if self.named is None and not self.as_frame else self._as_frame(given)
        return given if frame is None else self.table.encode(frame, known_only)

    def check(self, given: Any, name: str, blanks: bool = False) -> Array:
        """A user's samples as flat rows. One sample alone counts as a list of one."""
        return check_samples(self.numbers(given), self.shape, name, self.names, blanks)
