"""One search for each row of a table, over joblib's workers."""

from typing import Any

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs

from ..._core import Array
from ..objectives.targets import distance_to
from ..options import Settings
from .driver import run
from .engine import Engine


def _search_part(settings: Settings, metric: Any, X: Array) -> list[list[float]]:
    found = []
    for row in X:
        objective = distance_to(row.astype(np.float64), metric, settings.form)
        result = run(Engine(settings, noisy=False, matches_a_target=True), objective, callbacks=[])
        if not result.success:
            raise ValueError("The metric gave no finite distance for a row of X.")
        found.append([*result.x, result.fun])
    return found


def search_rows(
    settings: Settings, metric: Any, X: Array, n_jobs: int | None
) -> tuple[Array, Array]:
    """For each row, the latent point that its search finds and the distance that it reaches."""
    # A few large tasks, since each one carries the reducer to its worker.
    parts = np.array_split(X, min(len(X), 2 * effective_n_jobs(n_jobs)))
    found = np.vstack(Parallel(n_jobs)(delayed(_search_part)(settings, metric, p) for p in parts))
    return found[:, :-1], found[:, -1]
