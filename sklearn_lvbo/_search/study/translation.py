"""Stored trials in terms of today's reducer and catalogue. The file keeps the originals."""

import warnings
from dataclasses import replace

import numpy as np

from ..space.domain import Domain
from ..space.point import REENCODED, Point
from .record import Record

_SAME_LATENT = 1e-3  # of the widest axis; another machine's encoder stops about this near


class Translator:
    """Re-encodes the samples that another reducer stored, and finds their catalogue rows."""

    def __init__(self, domain: Domain) -> None:
        self._domain = domain
        self._space = domain.space
        self._catalogue = domain.catalogue
        self._known: dict[bytes, Point] = {}

    def vouch_for(self, point: Point) -> None:
        """Note a point that today's reducer and catalogue made."""
        self._known[point.key] = point

    def __call__(self, records: list[Record]) -> list[Record]:
        moved = 0
        for point in (record.point for record in records):
            if point.key not in self._known:
                self._known[point.key] = translated = self._translate(point)
                moved += translated.latent is not point.latent
        if moved:
            warnings.warn(
                f"{moved} stored trials came from a different or refitted reducer, or other rules. "
                "Their samples were re-encoded; samples and values are unchanged.",
                stacklevel=6,
            )
        return [Record(r.id, self._known[r.point.key], r.outcome) for r in records]

    def _translate(self, point: Point) -> Point:
        space = self._space
        if np.isnan(point.sample).any():
            filled = self._domain.point_of_sample(point.sample, point.origin)
            point = replace(filled, latent=point.latent)
        elif self._catalogue is not None:
            point = replace(point, row=self._catalogue.find(point.sample, hint=point.row))
        same_width = len(point.latent) == space.n_components
        if same_width and point.is_decoded and space.decodes_to(point.latent, point.sample):
            return point
        (latent,) = space.encode(point.sample[None])
        if point.is_decoded:
            return replace(point, latent=latent, origin=REENCODED)
        tolerance = _SAME_LATENT * space.spread.max()
        if same_width and np.allclose(latent, point.latent, rtol=0, atol=tolerance):
            return point
        return replace(point, latent=latent)
