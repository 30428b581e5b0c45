"""How samples look to the user, and the checks of those that they hand in."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse

from ..._core import Array
from ..._validation import with_nan_for_missing
from .table import Table, as_pandas, has_names


def as_numbers(given: Any, name: str) -> Array:
    """An array of doubles. ``name`` is for the errors."""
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


def _is_named_row(given: Any) -> bool:
    """A dict, or a Series whose index holds names."""
    is_row = hasattr(given, "keys") and not hasattr(given, "columns")
    return is_row and all(isinstance(key, str) for key in dict(given))


@dataclass(frozen=True, eq=False)
class Schema:
    """Shaped arrays, or rows of a table. ``named`` holds its columns, if they have names."""

    shape: tuple[int, ...]
    named: Table | None = None
    as_frame: bool = False
    item: Any = None  # str or Path, if a sample is one of those and no row

    @cached_property
    def table(self) -> Table:
        """Without names, the features are called x0, x1 and so on, as in scikit-learn."""
        return self.named or Table.of_numbers([f"x{k}" for k in range(prod(self.shape))])

    @property
    def names(self) -> list[str] | None:
        """The columns' own names, if they have any."""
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
        if self.item is not None:
            return list(map(self.item, self.table.labels_of(0, X[:, 0])))
        if self.as_frame:
            return self.table.frame(X)
        return self.table.objects(X) if self.has_text else X.reshape(-1, *self.shape).copy()

    def for_transformer(self, X: Array) -> Any:
        """Rows as scikit-learn takes them: a list, a frame, or flat numbers."""
        if self.named is None:
            return X
        return self.many(X) if self.item is not None else self.table.frame(X)

    def _check_names(self, labels: Any) -> None:
        if sorted(labels) != sorted(self.table.names):
            raise ValueError(
                f"The feature names {list(labels)} should match the columns {self.table.names}."
            )

    def _as_frame(self, given: Any) -> Any:
        """A frame with the columns in their order, or None for plain numbers."""
        if self.item is not None and not has_names(given):
            items = np.array(given, dtype=object).ravel()
            if odd := [item for item in items if not isinstance(item, str | os.PathLike)]:
                raise TypeError(
                    f"A sample is a string or a path, like the candidates; got {odd[0]!r}."
                )
            return pd.DataFrame({"item": list(map(os.fspath, items))})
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
        given = self.numbers(given)
        check_labels(given, self.names)
        X = as_numbers(given, name)
        X = X[:, None] if X.ndim == 1 and self.shape == (1,) else X
        are_rows = X.ndim > 1 and shapes_agree(X.shape[1:], self.shape)
        if not (are_rows or shapes_agree(X.shape, self.shape)):
            raise ValueError(
                f"{name} must hold samples of shape {self.shape}, not latent points; got shape "
                f"{X.shape}."
            )
        if not X.size or (np.isinf(X) if blanks else ~np.isfinite(X)).any():
            banned = "infinity" if blanks else "NaN or infinity"
            raise ValueError(f"{name} must hold at least one sample, without {banned}.")
        return np.ascontiguousarray(X.reshape(-1, prod(self.shape)))
