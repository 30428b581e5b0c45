"""What the transformers of strings share."""

from typing import Any

import numpy as np
from sklearn.base import TransformerMixin
from sklearn.utils import Tags

from .._persistence import VersionedEstimator


def check_strings(X: Any, what: str) -> list[str]:
    """A list, a Series or one column, as a list of strings without spaces at their ends."""
    items = np.asarray(X, dtype=object)
    if items.ndim == 2 and items.shape[1] == 1:
        items = items[:, 0]
    if items.ndim != 1 or not len(items):
        raise ValueError(f"X must be a list, or one column, of {what}; got shape {items.shape}.")
    for row, item in enumerate(items):
        if not (isinstance(item, str) and item.strip()):
            raise ValueError(f"Row {row} holds {item!r}, but X must hold {what}. Leave it out.")
    return [item.strip() for item in items]


class StringTransformer(TransformerMixin, VersionedEstimator):
    """Takes one string for each sample, and gives small counts."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.one_d_array = True
        tags.input_tags.two_d_array = False
        tags.input_tags.string = True
        if tags.transformer_tags is not None:
            tags.transformer_tags.preserves_dtype = []
        return tags
