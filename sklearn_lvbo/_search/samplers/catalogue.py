"""Choosing a catalogue's row. scikit-optimize cannot, since a row is more than its latent."""

import numpy as np

from ..._core import Array
from ..features.latent import Distance
from ..models.fitter import Modeller
from ..objectives.history import History
from ..space.catalogue import Catalogue
from ..space.point import Point


class RandomRow:
    """Any row that is left."""

    def __init__(self, catalogue: Catalogue) -> None:
        self._catalogue = catalogue

    def propose(self, history: History, rng: np.random.Generator) -> Point:
        return self._catalogue.point(rng.choice(self._catalogue.remaining(history.points)))


class BestRow:
    """The row with the highest acquisition, of all that are left."""

    def __init__(self, catalogue: Catalogue, modeller: Modeller) -> None:
        self._catalogue = catalogue
        self._modeller = modeller
        self._described: dict[Distance, Array] = {}

    def propose(self, history: History, rng: np.random.Generator) -> Point:
        catalogue = self._catalogue
        model = self._modeller.model(history)
        if model.distance not in self._described:
            self._described = {model.distance: model.distance.describe(catalogue.Z, catalogue.X)}
        scores = model.acquisition(self._described[model.distance])
        rows = catalogue.remaining(history.points)
        return catalogue.point(rows[scores[rows].argmax()])
