"""What one column may hold: as the user declares it, and as numbers."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from decimal import Decimal
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from ..._core import Array
from ..._persistence import public
from ..._validation import check_flag

_ROUNDING = 1e-9  # of a value's size, or of a step


@public
@dataclass(frozen=True, repr=False)
class Column:
    """What one column of a proposal may hold, in its own units. Every proposal meets it exactly.

    Give a range and a step, or ``fixed``, or ``choices``.

    Parameters
    ----------
    low, high : float, optional
        The ends of its range, both allowed. They take the place of ``clip`` for this column.
    step : float, optional
        Its values are ``low`` plus a multiple of this; without ``low``, just a multiple.
    fixed : number, str or bool, optional
        Its one value.
    choices : sequence, optional
        Its possible values. Beside an optimizer, text must have occurred in the training data.
    log : bool, default=False
        Whether it is modelled and sampled by its logarithm. Its values must be above zero.
    descriptors : data frame or transformer, optional
        Numbers that describe its labels, so that an untried one is judged by its kin: a frame that
        is indexed by them, or a transformer of them such as ``MoleculeFeatures()``.

    Examples
    --------
    >>> from sklearn_lvbo import Column
    >>> {"age": Column(fixed=28), "cement": Column(low=150, high=500, step=5)}
    {'age': Column(fixed=28), 'cement': Column(low=150, high=500, step=5)}
    """

    low: float | None = None
    high: float | None = None
    step: float | None = None
    fixed: Any = None
    choices: Sequence[Any] | None = None
    log: bool = False
    descriptors: Any = field(default=None, compare=False)

    def __post_init__(self) -> None:
        numbers = {"low": self.low, "high": self.high, "step": self.step}
        for name, value in numbers.items():
            if value is not None and not (isinstance(value, Real) and np.isfinite(float(value))):
                raise ValueError(f"{name} must be a finite number or None; got {value!r}.")
        if self.step is not None and self.step <= 0:
            raise ValueError(f"step must be above zero; got {self.step!r}.")
        if self.low is not None and self.high is not None and self.low > self.high:
            raise ValueError(f"low must not exceed high; got {self!r}.")
        ranged = any(value is not None for value in numbers.values())
        if ranged + (self.fixed is not None) + (self.choices is not None) > 1:
            raise ValueError(f"Give a range and a step, or fixed, or choices; got {self!r}.")
        check_flag("log", self.log)
        if self.log and (self.choices is not None or (self.low is not None and self.low <= 0)):
            raise ValueError(f"log=True needs a range with low above zero; got {self!r}.")
        if self.descriptors is not None and (ranged or self.log):
            raise ValueError(f"descriptors are for a column of labels, not a range; got {self!r}.")
        if not (self.descriptors is None or hasattr(self.descriptors, "transform")):
            raise TypeError(
                "descriptors must be a pandas frame that is indexed by the labels, or a "
                f"transformer; got {type(self.descriptors).__name__}."
            )
        if self.choices is not None:
            listed = np.iterable(self.choices) and not isinstance(self.choices, str)
            choices = tuple(self.choices) if listed else ()
            if not choices:
                raise ValueError(f"choices must be a list of values; got {self.choices!r}.")
            object.__setattr__(self, "choices", choices)

    def __repr__(self) -> str:
        values = {own.name: getattr(self, own.name) for own in fields(self) if own.compare}
        unset = {name for name, value in values.items() if value is None} | {"log"}
        given = [f"{name}={value!r}" for name, value in values.items() if name not in unset]
        given += ["log=True"] if self.log else []
        if self.descriptors is not None:
            given.append(f"descriptors=<{type(self.descriptors).__name__}>")
        return f"Column({', '.join(given)})"


def describes_columns(columns: Any) -> bool:
    """Whether any of a user's ``columns`` says how it is modelled."""
    return any(own.log or own.descriptors is not None for own in (columns or {}).values())


def listed_values(column: Column) -> Sequence[Any] | None:
    """Its choices or its fixed value, or None for a range."""
    return column.choices if column.fixed is None else [column.fixed]


def _decimals(number: float) -> int:
    return max(0, -int(Decimal(repr(float(number))).as_tuple().exponent))


@dataclass(frozen=True, eq=False)
class Rule:
    """Either ``choices``, or a range in which values lie a multiple of ``step`` from ``anchor``."""

    low: float = -np.inf
    high: float = np.inf
    step: float = 0.0
    anchor: float = 0.0
    choices: Array | None = None

    @cached_property
    def _decimals(self) -> int:
        return max(_decimals(self.anchor), _decimals(self.step))

    def _at(self, counts: Array) -> Array:
        # Three steps of 0.1 must give 0.3, and adding zero drops the sign of -0.0.
        return np.round(self.anchor + counts * self.step, self._decimals) + 0.0

    @cached_property
    def ends(self) -> tuple[float, float]:
        """The lowest and the highest value. They are in the wrong order if there is none."""
        if self.choices is not None:
            return self.choices.min(initial=np.inf), self.choices.max(initial=-np.inf)
        if not self.step:
            return self.low, self.high
        first = np.ceil((self.low - self.anchor) / self.step - _ROUNDING)
        last = np.floor((self.high - self.anchor) / self.step + _ROUNDING)
        low, high = self._at(np.array([first, last]))
        return low, high

    def snap(self, values: Array) -> Array:
        """The nearest values that are allowed."""
        if self.choices is not None:
            return self.choices[np.abs(values[:, None] - self.choices).argmin(axis=1)]
        if self.step:
            values = self._at(np.round((values - self.anchor) / self.step))
        return np.clip(values, *self.ends)

    def admits(self, values: Array, on_steps: bool) -> Array:
        """Which values are allowed, up to rounding. Unless ``on_steps``, any in the range is."""
        exact = on_steps or self.choices is not None
        nearest = self.snap(values) if exact else np.clip(values, self.low, self.high)
        return np.abs(values - nearest) <= _ROUNDING * np.abs(nearest)
