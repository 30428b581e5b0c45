"""A whole plate of a catalogue's rows, from one fit and one pass over the catalogue."""

from collections.abc import Iterator

import numpy as np
from tqdm.auto import tqdm

from ..._core import Array
from ..._core.numerics.linalg import squared_distances
from ..._core.numerics.parallel import blocks
from ..acquisition import Acquirer, Acquisition
from ..acquisition.batch import greedy_batch
from ..objectives.history import History
from ..space.catalogue import Catalogue
from ..space.point import Point
from . import Sampler

LARGEST_PLATE = 1536  # a larger batch is made of several, since a pool costs its size squared

_LEAST_POOL = 1024
_POOL_PER_ROW = 2
_MOST_COMPARED = 2048  # earlier trials, from which a design keeps away
_RIVALS = 16  # draws for each row of a design
_BLOCK_ROWS = 1024
_SLOW_SCAN = 50_000_000  # candidates times trials; from here on a progress bar is shown


class Plates(Sampler):
    """Before there is a model, a design that covers the catalogue. Then a greedy batch."""

    def __init__(self, catalogue: Catalogue, acquire: Acquirer, n_initial_points: int) -> None:
        self.name = f"covering design of {n_initial_points}, greedy plates"
        self._catalogue = catalogue
        self._acquire = acquire
        self._n_initial_points = n_initial_points

    def next_point(self, history: History, rng: np.random.Generator) -> Point | None:
        return next(iter(self._plate(history, 1, rng)), None)

    def propose(self, history: History, n: int) -> list[Point]:
        batch: list[Point] = []
        while len(batch) < n:
            rng = np.random.default_rng([history.seed, len(history)])
            if not (plate := self._plate(history, min(n - len(batch), LARGEST_PLATE), rng)):
                break
            batch += plate
            history = history.with_pending(*plate)
        return batch

    def _plate(self, history: History, n: int, rng: np.random.Generator) -> list[Point]:
        catalogue = self._catalogue
        rows = catalogue.draw(history, rng)
        size = max(_LEAST_POOL, _POOL_PER_ROW * n)
        is_open = np.ones(min(size, len(rows)), dtype=bool)
        if not len(rows):
            return []
        if history.is_ready(self._n_initial_points):
            acquisition = self._acquire(history)
            if len(rows) > size:
                rows = rows[np.argsort(-self._scores(acquisition, rows), kind="stable")[:size]]
            F = catalogue.features(acquisition.model.features, rows)
            picks = greedy_batch(acquisition, F, is_open, n)
        else:
            rows = rows[:size]
            features = self._acquire.fitter.features
            F = catalogue.features(features, rows)
            known = features.of_trials(history)[-_MOST_COMPARED:] if len(history) else F[:0]
            picks = _covering(F, known, is_open, n, rng)
        plate = []
        for pick in picks:
            plate.append(rows[pick])
            if len(copies := catalogue.copies_of(rows[pick])) > 1:
                is_open[np.isin(rows, copies)] = False
        return catalogue.points_at(np.array(plate))

    def _scores(self, acquisition: Acquisition, rows: Array) -> Array:
        is_quick = len(rows) * len(acquisition.model.history) < _SLOW_SCAN
        scores = np.empty(len(rows))
        with tqdm(
            desc="Scoring", total=len(rows), unit="row", leave=False, disable=is_quick
        ) as bar:
            for part in blocks(len(rows), _BLOCK_ROWS):
                scores[part] = acquisition.at(self._catalogue, rows[part])
                bar.update(len(scores[part]))
        return scores


def _covering(
    F: Array, known: Array, is_open: Array, n: int, rng: np.random.Generator
) -> Iterator[int]:
    """Greedy k-means++: of a few rows that are far from all picks, the one that most are near."""
    squares = squared_distances(F, F)
    nearest = squared_distances(F, known).min(axis=1, initial=squares.max())
    for _ in range(n):
        if not is_open.any():
            return
        weights = is_open * (nearest + np.finfo(float).eps)
        rivals = rng.choice(len(F), _RIVALS, p=weights / weights.sum())
        pick = int(rivals[np.minimum(squares[rivals], nearest).sum(axis=1).argmin()])
        nearest = np.minimum(nearest, squares[pick])
        is_open[pick] = False
        yield pick
