"""What one column of a proposal may hold."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from numbers import Real
from typing import Any

import numpy as np

from ..._persistence import public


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
        Its possible values. Text must have occurred in the training data.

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
        if self.choices is not None:
            listed = np.iterable(self.choices) and not isinstance(self.choices, str)
            choices = tuple(self.choices) if listed else ()
            if not choices:
                raise ValueError(f"choices must be a list of values; got {self.choices!r}.")
            object.__setattr__(self, "choices", choices)

    def __repr__(self) -> str:
        values = ((field.name, getattr(self, field.name)) for field in fields(self))
        return f"Column({', '.join(f'{k}={v!r}' for k, v in values if v is not None)})"
