"""A space that the user declares column by column, with no examples."""

from collections.abc import Mapping
from dataclasses import asdict
from math import prod
from numbers import Integral, Real
from typing import Any

import numpy as np

from ..._core import Array
from ..._core.numerics.linalg import spread_indices
from ..._validation import check_functions, name_some, warn
from . import Axis
from .by_column import N_DRAWS, ColumnSpace
from .column import Column, Rule, listed_values
from .domain import Domain
from .point import PROPOSED, Points
from .relations import Relations
from .rules import Rules, by_place
from .scale import Scale, fill_blanks
from .schema import Schema
from .table import BOOLEAN, INTEGER, NUMBER, TEXT, StoredColumn, Table

MOST_COLUMNS = 200  # a fit holds a matrix of pairs of trials for each

_MOST_LEVELS = 16  # a column with more steps than this is drawn like a continuous one
_LARGEST_GRID = 4096  # samples; a space this small is drawn whole, so that none is overlooked
_UNIFORM_VARIANCE = 1 / 12  # of a value between 0 and 1
_LOWEST_SHARE = 1e-3  # of a logarithmic range's low end; a told zero is modelled there
_MOST_COMPARED = 1000  # trials, from which a design keeps away or a blank is estimated


class DeclaredTable(Table):
    """Takes labels beyond the declared choices, since told rows may hold them."""

    def code_of(self, place: int, value: Any) -> float:
        levels = self.columns[place]["levels"]
        if self.coded[place] and value not in levels:
            warn(
                f"{value!r} is no choice of the column {self.names[place]!r}, which has "
                f"{name_some(map(repr, levels))}. Its rows are modelled, but cannot be the best."
            )
            levels.append(_plain(value))
        return super().code_of(place, value)


def _levels_of(rule: Rule) -> Array | None:
    """All its values, if they are listed or few."""
    if rule.choices is not None or not rule.step:
        return rule.choices
    low, high = rule.ends
    count = 1 + round((high - low) / rule.step)
    return rule.snap(np.linspace(low, high, count)) if count <= _MOST_LEVELS else None


class DeclaredScale(Scale):
    """Every free column has the same variance. ``labels`` has the codes of each column of text."""

    def __init__(self, low: Array, high: Array, is_log: Array, labels: dict[int, Array]) -> None:
        self.low = low
        self.high = high
        self.is_log = is_log & (low < high)
        self.labels = labels
        self._free = np.flatnonzero(low < high).tolist()
        sizes = [len(labels[place]) if place in labels else 1 for place in self._free]
        self.owners = np.repeat(self._free, sizes)
        self.variances = 1 / np.repeat(sizes, sizes) / len(sizes)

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
        for place, codes in self.labels.items():
            if (share := 1 / len(codes)) < 1:
                S[:, self.owners == place] = ((X[:, [place]] == codes) - share) / np.sqrt(1 - share)
        return S / np.sqrt(len(self._free))

    def covering(self, X: Array) -> "DeclaredScale":
        """Told rows may lie beyond the ranges, and differ in a column that is fixed."""
        modelled = np.where(self.is_log, np.maximum(X, _LOWEST_SHARE * self.low), X)
        return DeclaredScale(
            np.minimum(self.low, modelled.min(axis=0)),
            np.maximum(self.high, modelled.max(axis=0)),
            self.is_log,
            {place: np.union1d(codes, X[:, place]) for place, codes in self.labels.items()},
        )

    def filled(self, X: Array, known: Array) -> Array:
        if not np.isnan(X).any():
            return X
        is_label = np.isin(np.arange(len(self.low)), list(self.labels))
        middle = np.where(is_label, self.low, self.from_unit(np.full(len(self.low), 0.5)))
        donors = known[~np.isnan(known).any(axis=1)]
        donors = donors[spread_indices(len(donors), _MOST_COMPARED)]
        return fill_blanks(X, donors if len(donors) else middle[None], is_label)


class DeclaredSpace(ColumnSpace):
    """Its draws make a space-filling design around whatever has been tried."""

    origin = PROPOSED

    def __init__(self, domain: Domain) -> None:
        super().__init__(domain)
        assert isinstance(domain.scale, DeclaredScale)
        self.name = f"declared, {len(self.low)} columns"
        table = domain.schema.table
        self.axes = list(
            map(Axis, table.names, self.low, self.high, domain.scale.is_log, table.coded)
        )
        levels = {place: _levels_of(rule) for place, rule in domain.rules.by_column.items()}
        self._levels = {place: own for place, own in levels.items() if own is not None}

    def _uniform(self, rng: np.random.Generator) -> Array:
        levels = [self._levels.get(place, [low]) for place, low in enumerate(self.low)]
        is_finite = set(np.flatnonzero(self.is_free)) <= set(self._levels)
        if is_finite and (size := prod(map(len, levels))) <= _LARGEST_GRID:
            X = np.empty((size, len(levels)))
            numbers = rng.permutation(size)
            for place, own in enumerate(levels):
                numbers, chosen = np.divmod(numbers, len(own))
                X[:, place] = np.take(own, chosen)
            return X
        X = self._scale.from_unit(rng.random((N_DRAWS, len(levels))))
        for place, own in self._levels.items():
            X[:, place] = rng.choice(own, len(X))
        return X

    def draw(self, taken: Points, rng: np.random.Generator) -> Array:
        X = self.valid(self._uniform(rng))
        if not len(taken):
            return X
        known = taken.samples[-_MOST_COMPARED:]
        U = self._scale.to_unit(X)
        V = self._scale.to_unit(known)
        repeats = np.zeros(len(X))  # so that a column's levels are used in turn
        crowding = np.ones((len(X), len(known)))
        for place in np.flatnonzero(self.is_free):
            gaps = np.minimum(np.abs(U[:, [place]] - V[:, place]), 1)
            if place in self._levels:
                repeats += (gaps == 0).sum(axis=1)
                gaps = 0.5 * (gaps > 0)
            # A pair's term in the wrap-around discrepancy, as scipy.stats.qmc.discrepancy has it.
            crowding *= 1.5 - gaps * (1 - gaps)
        return X[np.lexsort((crowding.sum(axis=1), repeats))]


def _values_of(name: str, column: Column) -> list[Any]:
    """Its choices or the ends of its range, in Python's own types."""
    listed = listed_values(column)
    values = listed or [column.low, column.high]
    if listed is None and None in values:
        raise ValueError(
            f"With no examples to go by, the column {name!r} needs both low and high, or choices, "
            f"or fixed; got {column!r}."
        )
    if odd := [value for value in values if not isinstance(value, str | Real | np.bool_)]:
        raise TypeError(f"The values of {name!r} must be numbers or text; got {odd[0]!r}.")
    return list(dict.fromkeys(map(_plain, values)))


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value


def _describe(name: str, column: Column) -> StoredColumn:
    values = _values_of(name, column)
    if any(isinstance(value, str) for value in values):
        return StoredColumn(name=name, kind=TEXT, levels=values)
    if all(isinstance(value, bool) for value in values):
        return StoredColumn(name=name, kind=BOOLEAN, levels=[])
    numbers = values if listed_values(column) else [*values, column.step]
    whole = all(isinstance(value, Integral) for value in numbers)
    return StoredColumn(name=name, kind=INTEGER if whole else NUMBER, levels=[])


def as_stored(columns: Mapping[str, Column]) -> dict[str, dict[str, Any]]:
    """The arguments of each column, in types that JSON holds."""
    return {
        name: {
            key: list(map(_plain, value)) if key == "choices" else _plain(value)
            for key, value in asdict(column).items()
            if value is not None
        }
        for name, column in columns.items()
    }


def declared_domain(columns: Any, constraints: Any = None, past: Any = None) -> Domain:
    """``past`` is a frame of earlier rows, whose labels are known and whose relations are kept."""
    if not (isinstance(columns, Mapping) and columns and all(isinstance(k, str) for k in columns)):
        raise TypeError(
            "columns must name each input, as in {'heat': Column(low=20, high=90)}; got "
            f"{columns!r}."
        )
    if len(columns) > MOST_COLUMNS:
        raise ValueError(
            f"At most {MOST_COLUMNS} columns can be declared; got {len(columns)}. For wider "
            "samples, fit a LatentBayesOptimizer on examples."
        )
    by_place(columns, list(columns))  # which refuses anything but Columns
    table = DeclaredTable([_describe(*item) for item in columns.items()])
    schema = Schema((len(columns),), table, as_frame=True)
    relations = None
    if past is not None:
        for column in table.columns:
            seen = past[column["name"]].dropna() if column["levels"] else []
            column["levels"] += sorted(set(seen) - set(column["levels"]))
        relations = Relations.shared_by(np.where(table.coded, 0, table.encode(past)))
    rules = Rules(schema, columns, relations=relations)
    if not (rules.low < rules.high).any():
        raise ValueError("Every column is fixed, so there is nothing to search. Give one a range.")
    is_log = np.array([column.log for column in columns.values()])
    labels: dict[int, Any] = {
        k: rules.by_column[k].choices for k in np.flatnonzero(table.coded).tolist()
    }
    scale = DeclaredScale(rules.low, rules.high, is_log, labels)
    return Domain(schema, scale, rules, check_functions("constraints", constraints))
