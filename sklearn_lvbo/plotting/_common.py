"""Axes, and the plane of two components, as all plots use them."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.transforms import ScaledTranslation

from .._core import Array


def get_axes(ax: Axes | None, size: tuple[float, float] = (6.4, 4.8)) -> Axes:
    """The given axes, or those of a new figure."""
    if ax is not None:
        return ax
    import matplotlib.pyplot as plt

    return plt.subplots(figsize=size, layout="constrained")[1]


def eligible_values(result: Any) -> Array:
    """A result's values, with NaN for those that could not be its best."""
    if len(result.get("objectives", ())) > 1:
        raise ValueError("Several objectives have no one best value. Use plot_pareto_front.")
    return np.where(result.get("eligible", True), result["func_vals"], np.nan)


def refined_trials(result: Any) -> Array:
    """Which of a result's trials were refined. scikit-optimize's and older results have none."""
    return result.get("refined", np.zeros(len(result["func_vals"]), dtype=bool))


class Plane:
    """Two components of a latent space, with the others held at a point."""

    def __init__(self, components: Sequence[int] | None, through: Array, box: Array) -> None:
        q = len(through)
        self.axes = list(range(min(q, 2)) if components is None else components)
        if len(set(self.axes)) != min(q, 2) or not set(self.axes) <= set(range(q)):
            raise ValueError(
                f"components must be {min(q, 2)} different numbers from 0 to {q - 1}; "
                f"got {components!r}."
            )
        self._through = through
        # A line is drawn as a strip, and a fixed axis gets some room.
        self.box = np.array([*box[self.axes], [-1, 1]][:2], dtype=float)
        self.box += np.outer(self.box[:, 0] == self.box[:, 1], [-1, 1])

    @classmethod
    def around(cls, Z: Array, components: Sequence[int] | None, margin: float = 0.08) -> "Plane":
        """The plane through the points' mean that holds them all."""
        box = np.column_stack([Z.min(axis=0), Z.max(axis=0)])
        return cls(components, Z.mean(axis=0), box + margin * np.outer(np.ptp(Z, axis=0), [-1, 1]))

    def project(self, Z: Array) -> tuple[Array, Array]:
        """Horizontal and vertical positions."""
        return Z[:, self.axes[0]], Z[:, self.axes[1]] if len(self.axes) > 1 else np.zeros(len(Z))

    def grid(self, size: int) -> Array:
        """Latent points at the centres of size x size cells, the top row first."""
        x, y = (np.linspace(low, high, 2 * size + 1)[1::2] for low, high in self.box)
        Z = np.tile(self._through, (size * size, 1))
        for axis, values in zip(self.axes, np.meshgrid(x, y[::-1]), strict=False):
            Z[:, axis] = values.ravel()
        return Z

    def shade(self, ax: Axes, function: Callable[[Array], Array], label: str, **style: Any) -> None:
        """Fill the axes with a function's values, and add a colour bar."""
        values = function(self.grid(64)).reshape(64, 64)
        image = ax.imshow(
            values, extent=self.extent, aspect="auto", interpolation="bilinear", **style
        )
        ax.figure.colorbar(image, ax=ax, label=label, pad=0.02)

    @property
    def extent(self) -> tuple[float, float, float, float]:
        """Left, right, bottom and top."""
        left, right, bottom, top = self.box.ravel()
        return left, right, bottom, top

    def label(self, ax: Axes) -> Axes:
        """Name the axes."""
        ax.set_xlabel(f"Component {self.axes[0]}")
        if len(self.axes) > 1:
            ax.set_ylabel(f"Component {self.axes[1]}")
        else:
            ax.set_yticks([])
        return ax


def legend_below(ax: Axes, columns: int = 5) -> None:
    """Put the legend where it hides no point."""
    anchor = ax.transAxes + ScaledTranslation(0, -0.5, ax.figure.dpi_scale_trans)
    legend = ax.legend(
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        bbox_transform=anchor,
        ncols=columns,
        frameon=False,
        fontsize="small",
        columnspacing=0.8,
        handletextpad=0.2,
    )
    for text in legend.get_texts():
        text.set_parse_math(False)  # a user's class may be named with dollars
    for handle in legend.legend_handles:
        if isinstance(handle, PathCollection):
            handle.set(sizes=[130 if handle.get_label() == "Best" else 45], alpha=1)
