"""Pictures of what a study's model has learned."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from .._validation import check_count
from ._common import get_axes, legend_below

_INTERVAL = 1.96  # deviations, which hold 95% of a Gaussian
_LONGEST_NAME = 40


def _table(study: Any, method: str) -> Any:
    if isinstance(study, pd.DataFrame):
        return study
    if not hasattr(study, method):
        raise TypeError(f"Pass a Study, or what its {method} returned; got {type(study).__name__}.")
    return getattr(study, method)()


def plot_importance(study: Any, *, n_inputs: int = 15, ax: Axes | None = None) -> Axes:
    """Draw how much each input matters, the most important on top.

    Parameters
    ----------
    study : Study or data frame
        A study, or what its ``importance`` returned.
    n_inputs : int, default=15
        The most that are drawn.
    ax : Axes, optional
        Where to draw.

    Returns
    -------
    Axes
        The axes drawn on.
    """
    check_count("n_inputs", n_inputs)
    shares = _table(study, "importance")
    shares = shares.iloc[np.argsort(-shares.max(axis=1).to_numpy(), kind="stable")[:n_inputs]]
    ax = get_axes(ax, (6.4, 1.6 + 0.3 * len(shares)))
    height = 0.8 / shares.shape[1]
    places = np.arange(len(shares))
    for k, (output, own) in enumerate(shares.items()):
        ax.barh(places - 0.4 + (k + 0.5) * height, own, height, label=f" {output}")
    ax.set_yticks(places, [str(name)[:_LONGEST_NAME] for name in shares.index], parse_math=False)
    ax.set(xlabel="Share of the predicted variation", ylim=(len(shares) - 0.5, -0.5))
    if shares.shape[1] > 1:
        legend_below(ax)
    return ax


def plot_cross_validation(study: Any, output: str | None = None, *, ax: Axes | None = None) -> Axes:
    """Draw each measured value against its prediction from other trials, with 95% intervals.

    Parameters
    ----------
    study : Study or data frame
        A study, or what its ``cross_validate`` returned.
    output : str, optional
        Which to draw; by default the first.
    ax : Axes, optional
        Where to draw.

    Returns
    -------
    Axes
        The axes drawn on.
    """
    table = _table(study, "cross_validate")
    known = [name for name in table if f"{name}_predicted" in table]
    name = known[0] if output is None else output
    if name not in known:
        raise ValueError(f"output must be one of {known}; got {output!r}.")
    measured, mean, std = table[[name, f"{name}_predicted", f"{name}_std"]].dropna().to_numpy().T
    if len(set(measured)) < 2:
        raise ValueError(f"Too few different values of {name!r} could be predicted. Tell more.")
    ax = get_axes(ax, (5.2, 5))
    ax.errorbar(measured, mean, _INTERVAL * std, fmt="none", ecolor="0.8", elinewidth=1)
    ax.scatter(measured, mean, s=18, zorder=3)
    ax.axline((measured[0], measured[0]), slope=1, color="0.3", linestyle="--", linewidth=1)
    r2 = 1 - np.mean((mean - measured) ** 2) / measured.var()
    covered = np.mean(np.abs(mean - measured) <= _INTERVAL * std)
    ax.set_title(f"R² = {r2:.2f}; the 95% intervals hold {covered:.0%}")
    ax.set_xlabel(f"Measured {name}", parse_math=False)
    ax.set_ylabel(f"Predicted {name}", parse_math=False)
    return ax
