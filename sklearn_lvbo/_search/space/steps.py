"""The steps of a user's reducer, and the checks that a search can undo them."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.base import OneToOneFeatureMixin
from sklearn.compose import ColumnTransformer
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, OrdinalEncoder, TargetEncoder

from ..._core import Array
from ..._validation import warn
from .table import INTEGER, Table

_FEWEST_TO_BE_IDS = 8  # distinct labels
_FEWEST_TO_BE_A_COUNTER = 20
_NAME_OF_AN_ID = re.compile(r"(^|[\W_])(id|index|no|nr)\.?$", re.IGNORECASE)


def named_steps(reducer: Any, name: str = "reducer") -> list[tuple[str, Any]]:
    """The transformers that a reducer chains, with their names."""
    if isinstance(reducer, FrozenEstimator):
        return named_steps(reducer.estimator, name)
    if not isinstance(reducer, Pipeline):
        return [(name, reducer)]
    used = [(name, step) for name, step in reducer.steps if step not in (None, "passthrough")]
    return [leaf for name, step in used for leaf in named_steps(step, f"pipeline step {name!r}")]


def steps_of(reducer: Any) -> list[Any]:
    """The transformers that a reducer chains."""
    return [step for _, step in named_steps(reducer)]


def is_encoder(step: Any) -> bool:
    """Whether it turns categories into numbers."""
    return isinstance(step, OneHotEncoder | OrdinalEncoder | TargetEncoder)


def is_imputer(step: Any) -> bool:
    """Whether it fills blanks."""
    return hasattr(step, "missing_values")


def is_table_step(step: Any) -> bool:
    """Whether its own ``inverse_transform`` is absent, or cannot take a decoder's output."""
    return isinstance(step, ColumnTransformer) or is_encoder(step) or is_imputer(step)


def count_table_steps(reducer: Any) -> int:
    """How many leading steps are undone column by column: all up to the last table step."""
    places = [place for place, step in enumerate(steps_of(reducer)) if is_table_step(step)]
    return 1 + places[-1] if places else 0


def leaves(reducer: Any, name: str = "reducer") -> Iterator[tuple[str, Any]]:
    """Every transformer with its name, those within a ColumnTransformer too."""
    for own_name, step in named_steps(reducer, name):
        if isinstance(step, ColumnTransformer):
            branches = [branch[:2] for branch in step.transformers]
            for branch, transformer in [*branches, ("remainder", step.remainder)]:
                if not isinstance(transformer, str):
                    yield from leaves(transformer, f"ColumnTransformer's step {branch!r}")
        else:
            yield own_name, step


def has_encoder(reducer: Any) -> bool:
    """Whether any step turns categories into numbers."""
    return any(is_encoder(step) for _, step in leaves(reducer))


def name_suspects(steps: list[Any]) -> str:
    """For a message: those of the steps that may do more than rescale a column."""
    found = [step for outer in steps for _, step in leaves(outer)]
    harmless = OneToOneFeatureMixin, OneHotEncoder
    suspects = [s for s in found if not (isinstance(s, harmless) or is_imputer(s))] or found
    return " or ".join(dict.fromkeys(type(step).__name__ for step in suspects))


def check_can_be_undone(reducer: Any) -> None:
    """Refuse a reducer that cannot both encode and decode."""
    for name, step in leaves(reducer):
        methods = ["transform"] if is_table_step(step) else ["transform", "inverse_transform"]
        needed = [method for method in methods if not hasattr(step, method)]
        if not getattr(step, "fit_inverse_transform", True):
            needed = ["inverse_transform unless fit_inverse_transform=True"]
        if needed:
            raise TypeError(
                f"The {name} ({type(step).__name__}) has no {needed[0]}, and a search must "
                "encode and decode. Replace it, or apply it to the data beforehand."
            )


def lacks_inverse_func(step: Any) -> bool:
    """Whether its ``inverse_transform`` does nothing, though its ``transform`` does something."""
    is_function = isinstance(step, FunctionTransformer)
    return is_function and step.func is not None and step.inverse_func is None


def is_an_id(table: Table, place: int, values: Array) -> bool:
    """Whether it differs in every row, and is text, a row count, or a number named as an ID."""
    column = table.columns[place]
    if not (table.coded[place] or column["kind"] == INTEGER):
        return False
    if len(values) < _FEWEST_TO_BE_IDS or len(np.unique(values)) < len(values):
        return False
    counts_up = len(values) >= _FEWEST_TO_BE_A_COUNTER and (np.diff(values) == 1).all()
    return bool(table.coded[place] or counts_up or _NAME_OF_AN_ID.search(column["name"]))


def check_table_fits(table: Table, data: Array, reducer: Any, as_frame: bool) -> None:
    """Refuse IDs, and text that no step encodes."""
    has_table_steps = count_table_steps(reducer) > 0
    for place, name in enumerate(table.names):
        if not is_an_id(table, place, data[:, place]):
            continue
        message = (
            f"The column {name!r} differs in every row and looks like an ID, so a proposal for it "
            f"would mean nothing. Make it the index, with X.set_index({name!r}), or drop it."
        )
        if not table.coded[place]:
            message += " If it is a quantity, give it as floats."
        if as_frame or has_table_steps or table.coded[place]:
            raise ValueError(message)
        warn(message)  # a plain frame of numbers has always been accepted
    text = [name for name, coded in zip(table.names, table.coded, strict=True) if coded]
    if text and not has_encoder(reducer):
        raise ValueError(
            f"The columns {text} hold text (strings), and the reducer has no encoder. Start its "
            f"pipeline with make_column_transformer((OneHotEncoder(), {text}), "
            "remainder=StandardScaler())."
        )
