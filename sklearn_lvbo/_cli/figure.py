"""The command line's picture."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from sklearn.utils import Bunch

from .._core import Array
from .._search.optimizer import LatentBayesOptimizer
from .._search.study.result import SearchResult
from ..plotting import plot_convergence, plot_latent_space, plot_samples

_MOST_SHOWN = 10


def save_figure(
    path: Path,
    model: LatentBayesOptimizer,
    targets: dict[str, Array],
    results: dict[str, SearchResult],
    classes: Bunch | None,
) -> None:
    """Targets over their matches, the latent space, and convergence. No display is needed."""
    names = list(results)[:_MOST_SHOWN]
    figure = Figure(figsize=(12, 6), layout="constrained")
    axes = figure.subplot_mosaic([["images", "latent"], ["curves", "latent"]])
    images = [targets[name] for name in names] + [results[name].best_sample for name in names]
    short = [f"{k}. {Path(name).name[:14]}" for k, name in enumerate(names, 1)]
    captions = short if len(names) <= 6 else [str(k + 1) for k in range(len(names))]
    plot_samples(np.array(images), captions, n_columns=len(names), ax=axes["images"])
    axes["images"].set_title("Targets, and their matches below")

    curves = {label: results[name] for label, name in zip(short, names, strict=True)}
    plot_convergence(curves, ax=axes["curves"]).set_ylabel("Distance of the best match")
    axes["curves"].legend(ncols=3, fontsize="small")

    y, target_names = (None, None) if classes is None else (classes.target, classes.target_names)
    ax = plot_latent_space(model, y, target_names=target_names, ax=axes["latent"])
    ax.set_title("The latent space, and where the matches lie")
    for k, name in enumerate(names, 1):
        x, y = [*results[name].x, 0][:2]
        badge = {"boxstyle": "circle,pad=0.2", "facecolor": "w"}
        ax.text(x, y, str(k), ha="center", va="center", weight="bold", bbox=badge)
    figure.savefig(path, dpi=110)
