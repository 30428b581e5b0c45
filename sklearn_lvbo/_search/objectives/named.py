"""What a study is after: objectives and limits over a black box's named outputs."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from ..._core import Array

MOST_OBJECTIVES = 4  # beyond this nearly every trial is on the front, and hypervolumes are slow
PLAIN_NAME = "value"


class Output(NamedTuple):
    """A modelled output. ``aim`` is "min", "max", a number to hit, or None for a limit alone."""

    name: str
    aim: str | float | None
    low: float = -np.inf
    high: float = np.inf

    @property
    def sign(self) -> int:
        """Multiplies the output so that good values are low, as every surrogate expects."""
        return -1 if self.aim == "max" or (self.aim is None and self.high == np.inf) else 1

    @property
    def target(self) -> float | None:
        """The number to hit."""
        return self.aim if isinstance(self.aim, float) else None

    @property
    def is_limited(self) -> bool:
        """Whether either end is closed."""
        return self.low > -np.inf or self.high < np.inf

    def cost(self, values: Array) -> Array:
        """What is minimised."""
        return self.sign * values if self.target is None else np.abs(values - self.target)

    def excess(self, values: Array) -> Array:
        """How far each value lies outside the limit; NaN if it is missing."""
        return np.abs(values - np.clip(values, self.low, self.high))


def _is_number(given: Any) -> bool:
    return isinstance(given, Real) and not isinstance(given, bool) and not np.isnan(float(given))


def _check_names(name: str, given: Any, example: str) -> None:
    if not isinstance(given, Mapping) or not all(isinstance(key, str) for key in given):
        raise TypeError(f"{name} must be a dict by output name, such as {example}; got {given!r}.")


def _check_aim(name: str, aim: Any) -> str | float:
    if isinstance(aim, str) and aim in ("min", "max"):
        return aim
    if _is_number(aim) and np.isfinite(float(aim)):
        return float(aim)
    raise ValueError(
        f"The objective {name!r} must be 'min', 'max' or a number to hit; got {aim!r}."
    )


def _check_limit(name: str, given: Any) -> tuple[float, float]:
    ends = list(given) if isinstance(given, tuple | list | np.ndarray) else []
    if len(ends) == 2 and all(end is None or _is_number(end) for end in ends):
        low = -np.inf if ends[0] is None else float(ends[0])
        high = np.inf if ends[1] is None else float(ends[1])
        if low < high and np.isfinite([low, high]).any():
            return low, high
    raise ValueError(
        f"The limit on {name!r} must be (low, high) with low < high, and None for one open end; "
        f"got {given!r}. To hit one value, make it an objective."
    )


@dataclass(frozen=True)
class Goals:
    """The modelled outputs, objectives first. Plain goals minimise one unnamed number."""

    outputs: tuple[Output, ...] = (Output(PLAIN_NAME, "min"),)
    is_plain: bool = True

    @classmethod
    def of(cls, objectives: Any, limits: Any) -> "Goals":
        """Check a user's ``objectives`` and ``limits``."""
        _check_names("objectives", objectives, "{'strength': 'max'}")
        _check_names("limits", {} if limits is None else limits, "{'slump': (80, None)}")
        if not 1 <= len(objectives) <= MOST_OBJECTIVES:
            raise ValueError(
                f"There must be 1 to {MOST_OBJECTIVES} objectives; got {len(objectives)}. Outputs "
                "that need only be good enough belong in limits."
            )
        aims = {name: _check_aim(name, aim) for name, aim in objectives.items()}
        ends = {name: _check_limit(name, given) for name, given in (limits or {}).items()}
        outputs = (Output(name, aims.get(name), *ends.get(name, ())) for name in aims | ends)
        return cls(tuple(outputs), is_plain=False)

    @property
    def names(self) -> list[str]:
        """Those of the modelled outputs."""
        return [output.name for output in self.outputs]

    @property
    def objectives(self) -> list[Output]:
        """The outputs that have an aim."""
        return [output for output in self.outputs if output.aim is not None]

    @property
    def is_simple(self) -> bool:
        """Whether there is just one number to lower or to raise."""
        first, *others = self.outputs
        return not others and not first.is_limited and first.target is None

    def as_given(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """Objectives and limits as ``of`` takes them, in plain types."""
        limits = {
            output.name: [None if np.isinf(end) else end for end in (output.low, output.high)]
            for output in self.outputs
            if output.is_limited
        }
        return {output.name: output.aim for output in self.objectives}, limits
