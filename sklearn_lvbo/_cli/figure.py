"""The command line's picture."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from sklearn.utils import Bunch

from .._core import Array
from .._search.optimizer import LatentBayesOptimizer
from .._search.study.result import SearchResult
from ..plotting import plot_convergence, plot_latent_space, plot_samples
from .summary import legible

_MOST_SHOWN = 10


def save_figure(
    path: Path,
    model: LatentBayesOptimizer,
    targets: dict[str, Array],
    results: dict[str, SearchResult],
    refined: dict[str, SearchResult],
    classes: Bunch | None,
) -> None:
    """Targets over their matches, the latent space, and convergence. No display is needed."""
    names = list(results)[:_MOST_SHOWN]
    figure = Figure(figsize=(12, 7 if refined else 6), layout="constrained")
    axes = figure.subplot_mosaic(
        [["images", "latent"], ["curves", "latent"]], height_ratios=[1.3 if refined else 1, 1]
    )
    images = [targets[name] for name in names]
    for searches in filter(None, (results, refined)):
        images += [searches[name].best_sample for name in names]
    short = [f"{k}. {legible(Path(name).name)[:14]}" for k, name in enumerate(names, 1)]
    short = [label.replace("$", r"\$") for label in short]  # or they would start a formula
    captions = short if len(names) <= 6 else [str(k + 1) for k in range(len(names))]
    plot_samples(np.array(images), captions, n_columns=len(names), ax=axes["images"])
    below = "latent matches and refined matches" if refined else "and their matches below"
    axes["images"].set_title(f"Targets, {below}")

    curves = {label: (refined or results)[name] for label, name in zip(short, names, strict=True)}
    ax = plot_convergence(curves, ax=axes["curves"])
    ax.set_ylabel("Distance of the best match")
    if refined:
        for line, name in zip(list(ax.lines), names, strict=True):
            latent = np.fmin.accumulate(results[name].func_vals)
            ax.plot(line.get_xdata(), latent, ":", color=line.get_color())
        ax.set_xlabel("Evaluations (dotted: the latent search; squares: refined gains)")
    ax.legend(ncols=3, fontsize="small")

    y, target_names = (None, None) if classes is None else (classes.target, classes.target_names)
    ax = plot_latent_space(model, y, target_names=target_names, ax=axes["latent"])
    ax.set_title("The latent space, and where the matches lie")
    for k, name in enumerate(names, 1):
        x, y = [*results[name].x, 0][:2]
        badge = {"boxstyle": "circle,pad=0.2", "facecolor": "w"}
        ax.text(x, y, str(k), ha="center", va="center", weight="bold", bbox=badge)
    figure.savefig(path, dpi=110)
