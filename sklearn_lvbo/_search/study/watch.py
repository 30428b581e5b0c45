"""Warnings about a table's proposals: values that no example has, and inferred relations."""

from collections.abc import Sequence

import numpy as np

from ..._validation import name_some, warn
from ..options import Options
from ..space.domain import Domain
from ..space.point import PROPOSED, REFINED, Point
from ..space.relations import Relations

_SLIGHT = 0.01  # of a column's range
_WIDEST_TABLE = 32  # without names, anything wider may be a picture, where neither matters


class Watch:
    """Gives each warning once in a study."""

    def __init__(self, domain: Domain, options: Options) -> None:
        self._domain = domain
        shape = domain.schema.shape
        self._named = domain.schema.named is not None
        is_table = self._named or (len(shape) == 1 and shape[0] <= _WIDEST_TABLE)
        self._watches_ranges = is_table and options.warns
        self._watches_relations = options.warns and options.keeps_relations

        rules = domain.rules
        self._first_warnings = []
        if self._watches_relations and rules.overruled and domain.reducer:
            self._first_warnings.append(
                f"{self._shared(rules.overruled)}. The declared rules leave no room for that, so "
                "proposals do not keep it."
            )
        if self._watches_relations and rules.relations and is_table and domain.reducer:
            self._first_warnings.append(
                f"{self._shared(rules.relations)}, so proposals keep that. If it is an accident, "
                "declare the columns with sklearn_lvbo.create_study, which infers nothing."
            )

    def _shared(self, relations: Relations) -> str:
        return f"All examples share a sum, {relations.as_text(self._domain.schema.table.names)}"

    def _out_of_range(self, point: Point) -> list[str]:
        """With names, any value beyond the examples' counts; without, only one of another sign."""
        scale = self._domain.scale
        rules = self._domain.rules
        margins = _SLIGHT * (scale.high - scale.low)
        low = scale.low if self._named else np.where(scale.low >= 0, 0, -np.inf)
        high = scale.high if self._named else np.where(scale.high <= 0, 0, np.inf)
        x = point.sample
        too_low = (x < low - margins) | ((x < 0) & (low >= 0) & self._named)
        too_high = x > high + margins
        outside = (too_low & np.isinf(rules.low)) | (too_high & np.isinf(rules.high))
        names = self._domain.schema.table.names
        return [
            f"{names[k]} = {x[k]:.4g} ({scale.low[k]:.4g} to {scale.high[k]:.4g})"
            for k in np.flatnonzero(outside & (margins > 0))
        ]

    def check(self, points: Sequence[Point]) -> None:
        """Warn of any that the search made."""
        relations = self._domain.rules.relations
        for point in (point for point in points if point.origin in (PROPOSED, REFINED)):
            while self._first_warnings:
                warn(self._first_warnings.pop())
            if self._watches_ranges and (outside := self._out_of_range(point)):
                self._watches_ranges = False
                warn(
                    f"A proposal lies outside the range of every example: {name_some(outside)}. "
                    "Pass clip=True to stay within it, or set limits with columns."
                )
            is_bound = self._watches_relations and self._domain.rules.bind_the_decoder
            if is_bound and not relations.are_kept(point.sample[None])[0]:
                self._watches_relations = False
                warn(
                    f"{self._shared(relations)}, but the steps or choices of the columns keep a "
                    "proposal from it. Use finer steps."
                )
