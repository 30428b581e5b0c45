"""Checks of arguments that the reducers and the search share."""

from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.utils import check_array
from sklearn.utils.validation import validate_data

from ._core import Array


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


def check_n_jobs(value: Any) -> None:
    """Refuse anything but None or a non-zero integer."""
    if value is not None and (not isinstance(value, Integral) or value == 0):
        raise ValueError(f"n_jobs must be None or a non-zero integer; got {value!r}.")


def check_table(estimator: Any, X: Any, *, reset: bool, allow_nan: bool = True) -> Array:
    """scikit-learn's validation. Narrow types stay as they are, to be converted block by block."""
    if getattr(getattr(X, "dtype", None), "kind", "") in ("U", "S"):
        raise ValueError("X holds text (strings), not numbers. Convert or encode it first.")
    if np.ma.isMaskedArray(X):
        X = np.ma.filled(X.astype(np.float64), np.nan)
    return validate_data(
        estimator,
        X,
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


def name_some(items: Any) -> str:
    """The first few items of a list, for a message."""
    items = [str(item) for item in items]
    more = f" and {len(items) - 8} more" if len(items) > 8 else ""
    return ", ".join(items[:8]) + more
