"""Stored trials in terms of today's reducer and catalogue. The file keeps the originals."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np

from ..propose.candidates import Catalogue
from ..space.latent import LatentSpace
from .trial import Trial


class Translator:
    """Re-encodes the samples that another reducer stored, and finds their catalogue rows."""

    def __init__(self, space: LatentSpace, catalogue: Catalogue | None) -> None:
        self._space, self._catalogue = space, catalogue
        self._known: dict[bytes, dict[str, Any]] = {}

    def __call__(self, stored: list[Trial]) -> list[Trial]:
        moved = 0
        for trial in stored:
            if trial._key not in self._known:
                self._known[trial._key] = changes = self._changes(trial)
                moved += "latent" in changes
        if moved:
            warnings.warn(
                f"{moved} stored trials came from a different or refitted reducer. Their samples "
                "were re-encoded; samples and values are unchanged.",
                stacklevel=6,
            )
        changed = (self._known[trial._key] for trial in stored)
        return [replace(t, **c) if c else t for t, c in zip(stored, changed, strict=True)]

    def _changes(self, trial: Trial) -> dict[str, Any]:
        space, sample = self._space, trial.sample.reshape(1, -1)
        changes: dict[str, Any] = {}
        if self._catalogue is not None:
            changes["index"] = self._catalogue.find(sample[0], hint=trial.index)
        same_width = trial.latent.shape == space.centre.shape
        if same_width and trial.origin == "proposed" and space.decodes_to(trial.latent, sample[0]):
            return changes
        latent = space.encode(sample)[0]
        close = same_width and np.allclose(latent, trial.latent, 0, 1e-3 * space.spread.max())
        if trial.origin == "proposed" or not close:
            changes["latent"] = latent
            changes["origin"] = "reencoded" if trial.origin == "proposed" else trial.origin
        return changes
