"""Names for the results that scikit-learn's ``set_output`` leaves bare."""

from collections.abc import Iterable
from typing import Any

from sklearn import get_config

from ._core import Array


def gives_pandas(estimator: Any) -> bool:
    """Whether ``set_output``, or else the global setting, asks for pandas."""
    own = getattr(estimator, "_sklearn_output_config", {})  # scikit-learn has no public reader
    return bool(own.get("transform", get_config()["transform_output"]) == "pandas")


def with_index_of(source: Any, frame: Any) -> Any:
    """The frame with the row labels of the one that it was computed from, if that has any."""
    import pandas as pd

    return frame.set_axis(source.index) if isinstance(source, pd.DataFrame) else frame


def named(values: Array, names: Iterable[str], source: Any) -> Any:
    """A pandas frame of values that were computed from ``source``."""
    import pandas as pd

    return with_index_of(source, pd.DataFrame(values, columns=list(names)))
