"""The scale of a table that has no examples: its columns' ranges, labels and descriptors."""

from collections.abc import Mapping
from copy import copy
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from ..._core import Array
from ..._core.numerics.linalg import principal_axes, spread_indices
from ..._validation import name_some
from .column import Column
from .scale import Scale, fill_blanks
from .table import Table

_UNIFORM_VARIANCE = 1 / 12  # of a value between 0 and 1
_LOWEST_SHARE = 1e-3  # of a logarithmic range's low end; a told zero is modelled there
_MOST_DONORS = 1000  # trials, from which a blank is estimated

_MOST_INDICATORS = 64  # more labels than this get codes that are only nearly orthogonal
_MOST_REDUCED = 512  # labels, whose descriptors are replaced by their principal components
_MOST_CORRELATED = 2048  # descriptors, whose correlations are all computed
_COPY_POWER = 8  # of a correlation; among a dozen labels, a modest one is chance
_OWN_SHARE = 0.1  # of a described label's variance: what it shares with no other


def fitted_on(transformer: Any, X: Any) -> tuple[Any, Array]:
    """A fitted transformer and its dense rows for X. One that is not fitted is cloned first."""
    try:
        check_is_fitted(transformer)
    except (NotFittedError, TypeError):
        transformer = clone(transformer, safe=False)
        transformer.fit(X)
    return transformer, dense(transformer.transform(X))


def dense(rows: Any) -> Array:
    """An array of numbers. A narrow type stays, since a catalogue's features may be large."""
    rows = np.asarray(rows.astype(np.float32).toarray() if issparse(rows) else rows)
    return rows if rows.dtype.kind in "biuf" else rows.astype(np.float64)


class Descriptors:
    """Numbers that describe a column's labels: a frame's rows, or a transformer's."""

    def __init__(self, name: str, given: Any, labels: list[Any]) -> None:
        self._name = name
        self._given = given
        self._weights: Any = 1.0
        if isinstance(given, pd.DataFrame):
            self._given = _checked(name, given)
            rows = self._look_up(labels)
            self._weights = _weights_of(rows)
        else:
            self._given, rows = self._named(fitted_on, given, labels)
        self._known = dict(zip(labels, rows, strict=True))
        some = rows[spread_indices(len(rows), _MOST_REDUCED)] * self._weights
        self._centre = some.mean(axis=0)
        self._spread = np.sqrt(some.var(axis=0).sum()) or 1.0
        self._axes = None
        if len(labels) <= _MOST_REDUCED and np.ptp(some, axis=0).any():
            self._axes = principal_axes(some - self._centre, len(labels))[0]

    def _named(self, function: Any, *arguments: Any) -> Any:
        try:
            return function(*arguments)
        except ValueError as error:
            raise ValueError(f"Among the labels of the column {self._name!r}: {error}") from error

    def _look_up(self, labels: list[Any]) -> Array:
        if not isinstance(self._given, pd.DataFrame):
            return dense(self._named(self._given.transform, labels))
        if missing := [label for label in labels if label not in self._given.index]:
            raise ValueError(
                f"The descriptors of {self._name!r} lack {name_some(map(repr, missing))}. Their "
                f"index must hold the labels; it has {name_some(map(repr, self._given.index))}."
            )
        return self._given.loc[labels].to_numpy()

    def __call__(self, labels: list[Any]) -> Array:
        """Centred rows, with a total variance of one among the first labels."""
        if new := [label for label in labels if label not in self._known]:
            self._known.update(zip(new, self._look_up(new), strict=True))
        rows = np.array([self._known[label] for label in labels]) * self._weights
        rows = (rows - self._centre) / self._spread
        return rows if self._axes is None else rows @ self._axes.T


def _checked(name: str, frame: Any) -> Any:
    """As doubles, with each blank at its column's mean."""
    if text := list(frame.select_dtypes(exclude=["number", "bool"])):
        raise ValueError(
            f"The descriptors of {name!r} must be numbers, but {name_some(map(repr, text))} are "
            "not. Make the labels the index, and pass .select_dtypes('number')."
        )
    if not frame.index.is_unique:
        twice = frame.index[frame.index.duplicated()][0]
        raise ValueError(f"The descriptors of {name!r} have several rows for {twice!r}. Keep one.")
    values = np.ma.masked_invalid(frame.to_numpy(np.float64, na_value=np.nan))
    means = values.mean(axis=0).filled(0.0)
    return pd.DataFrame(np.where(values.mask, means, values.data), frame.index)


def _weights_of(rows: Array) -> Array:
    """Units have no effect, and a property counts about once however many descriptors repeat it."""
    varies = np.ptp(rows, axis=0) > 1e-12 * np.abs(rows).max(axis=0)
    weights = np.divide(1, rows.std(axis=0), out=np.zeros(rows.shape[1]), where=varies)
    standard = (rows - rows.mean(axis=0)) * weights
    others = standard[:, spread_indices(rows.shape[1], _MOST_CORRELATED)]
    copies = (np.abs(standard.T @ others / len(rows)) ** _COPY_POWER).sum(axis=1)
    return weights / np.sqrt(np.maximum(copies, 1))


class Labels:
    """The features of a column of labels. ``values`` are the numbers that samples hold for them."""

    def __init__(self, table: Table, place: int, values: Array, descriptors: Any = None) -> None:
        self.values = values
        self._table = table
        self._place = place
        self._descriptors = None
        if descriptors is not None:
            self._descriptors = Descriptors(table.names[place], descriptors, self._labels(values))

    def _labels(self, values: Array) -> list[Any]:
        return self._table.labels_of(self._place, values)

    def _indicators(self, values: Array) -> Array:
        if (count := len(self.values)) <= _MOST_INDICATORS:
            return ((values[:, None] == self.values) - 1 / count) / np.sqrt(1 - 1 / count or 1)
        frequencies = np.random.default_rng(0).uniform(1, 3, _MOST_INDICATORS)
        return np.cos(np.outer(values + 1, frequencies)) * np.sqrt(2 / _MOST_INDICATORS)

    def __call__(self, values: Array) -> Array:
        """Centred rows, with a total variance of one."""
        distinct, places = np.unique(values, return_inverse=True)
        rows = self._indicators(distinct)
        if self._descriptors is not None:
            described = self._descriptors(self._labels(distinct))
            rows = np.hstack([np.sqrt(_OWN_SHARE) * rows, np.sqrt(1 - _OWN_SHARE) * described])
        return rows[places]

    def covering(self, values: Array) -> "Labels":
        """With these labels too."""
        labels = copy(self)
        labels.values = np.union1d(self.values, values)
        return labels


class ColumnScale(Scale):
    """Every column that varies has the same variance, except the ``unmodelled`` ones."""

    def __init__(
        self,
        ranges: tuple[Array, Array],
        is_log: Array,
        labels: dict[int, Labels],
        unmodelled: tuple[int, ...] = (),
    ) -> None:
        self.low, self.high = ranges
        self.is_log = is_log & (self.low < self.high)
        self.labels = labels
        self.unmodelled = unmodelled
        self._free = [
            k for k in np.flatnonzero(self.low < self.high).tolist() if k not in unmodelled
        ]
        sizes = [labels[k](self.low[[k]]).size if k in labels else 1 for k in self._free]
        self.owners = np.repeat(self._free, sizes).astype(np.intp)
        self.variances = 1 / np.repeat(sizes, sizes) / len(sizes)

    @classmethod
    def of(
        cls,
        table: Table,
        ranges: tuple[Array, Array],
        columns: Mapping[int, Column],
        values_in: Any,
        unmodelled: tuple[int, ...] = (),
    ) -> "ColumnScale":
        """``values_in(place)`` gives the distinct values of a column that holds labels."""
        is_log = np.zeros(len(table.names), dtype=bool)
        labels = {}
        for place, name in enumerate(table.names):
            column = columns.get(place, Column())
            is_log[place] = column.log
            if column.log and ranges[0][place] <= 0:
                raise ValueError(f"log=True needs values above zero, but {name!r} has others.")
            if table.coded[place] or column.descriptors is not None:
                labels[place] = Labels(table, place, values_in(place), column.descriptors)
        return cls(ranges, is_log, labels, unmodelled)

    def to_unit(self, X: Array) -> Array:
        U = super().to_unit(X)
        low = self.low[self.is_log]
        ratios = np.maximum(X[..., self.is_log] / low, _LOWEST_SHARE)
        U[..., self.is_log] = np.log(ratios) / np.log(self.high[self.is_log] / low)
        return U

    def from_unit(self, U: Array) -> Array:
        X = super().from_unit(U)
        low = self.low[self.is_log]
        X[..., self.is_log] = low * (self.high[self.is_log] / low) ** U[..., self.is_log]
        return X

    def standardise(self, X: Array) -> Array:
        S = (self.to_unit(X)[:, self.owners] - 0.5) / np.sqrt(_UNIFORM_VARIANCE)
        for place in self.labels.keys() & self._free:
            S[:, self.owners == place] = self.labels[place](X[:, place])
        return S / np.sqrt(len(self._free) or 1)

    def covering(self, X: Array) -> "ColumnScale":
        """Told rows may lie beyond the ranges, and differ in a column that is fixed."""
        modelled = np.where(self.is_log, np.maximum(X, _LOWEST_SHARE * self.low), X)
        low = np.minimum(self.low, modelled.min(axis=0))
        high = np.maximum(self.high, modelled.max(axis=0))
        labels = {place: own.covering(X[:, place]) for place, own in self.labels.items()}
        return ColumnScale((low, high), self.is_log, labels, self.unmodelled)

    def filled(self, X: Array, known: Array) -> Array:
        if not np.isnan(X).any():
            return X
        is_label = np.isin(np.arange(len(self.low)), list(self.labels))
        middle = np.where(is_label, self.low, self.from_unit(np.full(len(self.low), 0.5)))
        donors = known[~np.isnan(known).any(axis=1)]
        donors = donors[spread_indices(len(donors), _MOST_DONORS)]
        return fill_blanks(X, donors if len(donors) else middle[None], is_label)
