"""What each feature of a proposal may hold: ``clip``, the columns' kinds, and ``columns``."""

from collections.abc import Mapping
from dataclasses import replace
from difflib import get_close_matches
from numbers import Integral
from typing import Any

import numpy as np

from ..._core import Array
from ..._validation import name_some
from .column import Column
from .relations import SharedSums
from .rule import Rule
from .schema import Form
from .summary import Summary
from .table import BOOLEAN, CATEGORY, INTEGER, Table


def _by_place(columns: Any, form: Form) -> dict[int, Column]:
    if not isinstance(columns, Mapping) or not all(isinstance(c, Column) for c in columns.values()):
        raise TypeError(
            f"columns must be a dict such as {{'age': Column(fixed=28)}}; got {columns!r}."
        )
    names = form.table.names
    places = {}
    for key, column in columns.items():
        if isinstance(key, Integral) and 0 <= int(key) < len(names):
            places[int(key)] = column
        elif key in names:
            places[names.index(key)] = column
        else:
            known = get_close_matches(str(key), names) or names
            raise ValueError(
                f"There is no column {key!r}. There are {name_some(map(repr, known))}."
            )
    return places


def _rules_of_kinds(summary: Summary, form: Form) -> dict[int, Rule]:
    """Without ``as_frame`` or table steps, a frame's columns are all plain numbers."""
    column_map = summary["route"]["column_map"]
    rules = {}
    if form.named is not None and (form.as_frame or column_map is not None):
        for place, column in enumerate(form.named.columns):
            if column["kind"] == INTEGER:
                rules[place] = Rule(step=1.0)
            elif column["kind"] == BOOLEAN:
                rules[place] = Rule(low=0.0, high=1.0, step=1.0)
            elif column["kind"] == CATEGORY and not form.named.coded[place]:
                rules[place] = Rule(choices=np.array(column["levels"], dtype=np.float64))
    for place, lookup in enumerate([] if column_map is None else column_map["lookups"]):
        if lookup["is_discrete"] and lookup["outputs"].size:
            rules[place] = Rule(choices=lookup["knots"])
    return rules


def _rule_of(column: Column, table: Table, place: int) -> Rule:
    listed = column.choices if column.fixed is None else [column.fixed]
    if listed is not None:
        codes = np.unique([table.code_of(place, value) for value in listed]).astype(np.float64)
        if not np.isfinite(codes).all():
            raise ValueError(f"The values of {table.names[place]!r} must be finite; got {column}.")
        return Rule(choices=codes)
    if table.coded[place] and column != Column():
        raise ValueError(f"The column {table.names[place]!r} holds text. Give fixed or choices.")
    low = -np.inf if column.low is None else float(column.low)
    high = np.inf if column.high is None else float(column.high)
    return Rule(low, high, float(column.step or 0), low if column.step and low > -np.inf else 0.0)


def _combined(own: Rule, kind: Rule, name: str) -> Rule:
    """The user's rule, within what the column's kind allows."""
    if kind.choices is None:
        if own.choices is not None:
            return own
        stepped = own if own.step else replace(own, step=kind.step)
        return replace(stepped, low=max(own.low, kind.low), high=min(own.high, kind.high))
    if own.choices is not None and not np.isin(own.choices, kind.choices).all():
        raise ValueError(
            f"The column {name!r} is a category with the values {name_some(kind.choices)}. Its "
            "rule can only choose among them."
        )
    return Rule(choices=kind.choices[own.admits(kind.choices, on_steps=True)])


def _clipped(rule: Rule, low: float, high: float) -> Rule:
    """With these for the ends that it leaves open, unless that would leave no value."""
    if rule.choices is not None:
        return rule
    low = rule.low if rule.low > -np.inf else low
    high = rule.high if rule.high < np.inf else high
    closed = replace(rule, low=low, high=high)
    if closed.ends[0] <= closed.ends[1]:
        return closed
    (nearest,) = rule.snap(np.array([(low + high) / 2]))
    return replace(rule, low=nearest, high=nearest)


class Rules:
    """``by_feature`` has the features with a rule of their own; ``low`` and ``high`` have all."""

    def __init__(self, summary: Summary, form: Form, clip: bool, columns: Any = None) -> None:
        given = {} if columns is None else _by_place(columns, form)
        self.given = {k: _rule_of(column, form.table, k) for k, column in given.items()}
        self.by_feature = _rules_of_kinds(summary, form)
        for place, own in self.given.items():
            name = form.table.names[place]
            rule = self.by_feature[place] = _combined(own, self.by_feature.get(place, Rule()), name)
            if rule.ends[0] > rule.ends[1]:
                raise ValueError(f"No value of the column {name!r} meets {given[place]}.")

        self.is_active = clip or bool(self.by_feature)
        self.low = np.where(clip, summary["low"], -np.inf)
        self.high = np.where(clip, summary["high"], np.inf)
        for place, rule in self.by_feature.items():
            self.by_feature[place] = _clipped(rule, self.low[place], self.high[place])
            self.low[place], self.high[place] = self.by_feature[place].ends

        self.sums = None
        if (examples := summary["examples"]) is not None and len(examples["sum_totals"]):
            widths = summary["high"] - summary["low"]
            self.sums = SharedSums(examples["sum_weights"], examples["sum_totals"], widths)

    def _rounded(self, X: Array) -> Array:
        X = np.clip(X, self.low, self.high)
        for place, rule in self.by_feature.items():
            X[:, place] = rule.snap(X[:, place])
        return X

    def snap(self, X: Array, keep_sums: bool) -> Array:
        """Samples near these that meet every rule, and keep the shared sums if the rules allow."""
        if self.sums is None or not keep_sums:
            return self._rounded(X) if self.is_active else X
        listed = [k for k, rule in self.by_feature.items() if rule.choices is not None]
        stepped = {k: rule for k, rule in self.by_feature.items() if rule.step}
        movable = self.low < self.high
        movable[listed] = False
        X = np.where(movable, X, self._rounded(X))
        unrounded = self.sums.restore(X, self.low, self.high, movable)
        X = self._rounded(unrounded)
        if stepped:
            movable[list(stepped)] = False
            X = self.sums.restore(X, self.low, self.high, movable)
            X = self.sums.restore_by_steps(X, unrounded, stepped)
        return X

    def admit(self, X: Array, on_steps: bool = True) -> Array:
        """Which samples meet the user's own ``columns``."""
        admitted = np.ones(len(X), dtype=bool)
        for place, rule in self.given.items():
            admitted &= rule.admits(X[:, place], on_steps)
        return admitted
