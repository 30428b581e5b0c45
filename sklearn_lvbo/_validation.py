"""Checks of arguments that the reducers and the search share."""

import sys
import warnings
from collections.abc import Callable, Collection
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.utils import check_array
from sklearn.utils.validation import validate_data

from ._core import Array

_PACKAGE = str(Path(__file__).parent)


def warn(message: str) -> None:
    """Warn at the line that called into the package, however deep the cause lies."""
    frame = sys._getframe()  # noqa: SLF001
    level = 1
    while frame.f_back and frame.f_code.co_filename.startswith(_PACKAGE):
        frame = frame.f_back
        level += 1
    warnings.warn(message, stacklevel=level)


def check_option(name: str, value: Any, options: Collection[str], other: str = "") -> None:
    """Refuse a value outside the options. ``other`` names what else the caller accepts."""
    if not isinstance(value, str) or value not in options:
        choices = ", ".join(map(repr, options)) + (f", or {other}" if other else "")
        raise ValueError(f"{name} must be one of {choices}; got {value!r}.")


def check_count(name: str, value: Any, least: int = 1) -> None:
    """Refuse anything but a whole number of at least ``least``."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be an integer of at least {least}; got {value!r}.")


def check_amount(name: str, value: Any, *, zero: bool = False, below: float = np.inf) -> None:
    """Refuse anything but a positive number, or zero where allowed."""
    if not isinstance(value, Real) or not (0 < float(value) < below or (zero and value == 0)):
        interval = f"{'[' if zero else '('}0, {below:g})"
        raise ValueError(f"{name} must be a number in {interval}; got {value!r}.")


def check_flag(name: str, value: Any) -> None:
    """Refuse anything but True or False."""
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False; got {value!r}.")


def check_functions(name: str, given: Any) -> tuple[Callable[[Any], Any], ...]:
    """None, one function or a list of them, as a tuple."""
    functions = given if isinstance(given, list | tuple) else [given]
    if given is not None and not all(map(callable, functions)):
        raise TypeError(f"{name} must be a function or a list of them; got {given!r}.")
    return () if given is None else tuple(functions)


def check_n_jobs(value: Any) -> None:
    """Refuse anything but None or a non-zero integer."""
    if value is not None and (not isinstance(value, Integral) or value == 0):
        raise ValueError(f"n_jobs must be None or a non-zero integer; got {value!r}.")


def with_nan_for_missing(given: Any) -> Any:
    """Masked values and pandas' NA as NaN. Whatever holds neither is returned as it is."""
    if np.ma.isMaskedArray(given):
        return (
            np.ma.filled(given.astype(np.float64), np.nan) if np.ma.is_masked(given) else given.data
        )
    if isinstance(given, list | tuple):
        return [with_nan_for_missing(item) for item in given]
    pandas = sys.modules.get("pandas")  # nothing can hold its NA before it is imported
    if pandas is None:
        return given
    if isinstance(given, pandas.DataFrame | pandas.Series):
        if not (_holds_objects(given) and given.isna().any(axis=None)):
            return given
        return given.astype(object).where(given.notna(), np.nan)
    if isinstance(given, np.ndarray) and given.dtype == object:
        return np.where(pandas.isna(given), np.nan, given)
    return np.nan if given is pandas.NA else given


def _holds_objects(table: Any) -> bool:
    """Whether NumPy would see objects: any column that is not of a plain numeric type."""
    kinds = table.dtypes if table.ndim > 1 else [table.dtype]
    return any(not isinstance(kind, np.dtype) or kind.kind == "O" for kind in kinds)


def check_table(estimator: Any, X: Any, *, reset: bool, allow_nan: bool = True) -> Array:
    """scikit-learn's validation. Narrow types stay as they are, to be converted block by block."""
    if getattr(getattr(X, "dtype", None), "kind", "") in ("U", "S"):
        raise ValueError("X holds text (strings), not numbers. Convert or encode it first.")
    return validate_data(
        estimator,
        with_nan_for_missing(X),
        reset=reset,
        dtype=[np.float64, np.float32, np.uint8],
        ensure_all_finite="allow-nan" if allow_nan else True,
        ensure_min_samples=2 if reset else 1,
    )


def check_latents(Z: Any, n_components: int) -> Array:
    """Finite latent points of the right width."""
    Z = check_array(Z, dtype=np.float64, order="C", input_name="Z")
    if Z.shape[1] != n_components:
        raise ValueError(
            f"Z has {Z.shape[1]} columns, but the latent space has {n_components} components. "
            "Pass latent points, such as those that transform returns."
        )
    return Z


def name_some(items: Any, most: int = 8) -> str:
    """The first few items of a list, for a message."""
    items = [str(item) for item in items]
    more = f" and {len(items) - most} more" if len(items) > most else ""
    return ", ".join(items[:most]) + more
