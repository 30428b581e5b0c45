"""A study file's columns beside today's, which may have another order and other categories."""

import json
from copy import deepcopy
from math import prod

import numpy as np

from ..._core import Array
from ..._validation import name_some
from ..space.schema import Form
from ..space.table import StoredColumn, is_coded


class Mismatch(Exception):
    """Says what the file has that today's optimizer cannot read."""


def parse_columns(text: str) -> list[StoredColumn]:
    """From the file's JSON."""
    return [
        StoredColumn(name=column["name"], kind=column["kind"], levels=column.get("levels", []))
        for column in json.loads(text)
    ]


class FileColumns:
    """``columns`` is what the file must hold before it is written. Its levels only ever grow."""

    def __init__(self, stored: list[StoredColumn] | None, form: Form) -> None:
        today = [] if form.named is None else form.named.columns
        self.columns = deepcopy(stored or today) or None
        self.order = np.arange(prod(form.shape))  # the place in the file of each of today's
        self._codes: dict[int, Array] = {}  # by today's column, the file's code for each level
        if not today:
            if text := [column["name"] for column in stored or () if is_coded(column)]:
                raise Mismatch(f"has text in the columns {name_some(text)}")
            return
        assert self.columns is not None
        places = {column["name"]: place for place, column in enumerate(self.columns)}
        if unknown := [column["name"] for column in today if column["name"] not in places]:
            raise Mismatch(f"has no column {name_some(unknown)}; it has {name_some(places)}")
        self.order = np.array([places[column["name"]] for column in today])
        for place, column in enumerate(today):
            own = self.columns[self.order[place]]
            if is_coded(own) != is_coded(column):
                kind = "text" if is_coded(own) else "numbers"
                raise Mismatch(f"has {kind} in the column {column['name']}")
            if is_coded(column):
                own["levels"] += [level for level in column["levels"] if level not in own["levels"]]
                self._codes[place] = np.array([own["levels"].index(x) for x in column["levels"]])

    def to_file(self, sample: Array) -> Array:
        """A sample as the file holds it."""
        stored = np.empty(len(sample))
        stored[self.order] = sample
        for place, codes in self._codes.items():
            if not np.isnan(sample[place]):
                stored[self.order[place]] = codes[int(sample[place])]
        return stored

    def from_file(self, stored: Array) -> Array:
        """The reverse."""
        sample = stored[self.order]
        for place, codes in self._codes.items():
            if np.isnan(sample[place]):
                continue
            if sample[place] not in codes:
                assert self.columns is not None
                own = self.columns[self.order[place]]
                level = own["levels"][int(sample[place])]
                raise Mismatch(f"has {level!r} in the column {own['name']}, which fit did not see")
            sample[place] = np.argmax(codes == sample[place])
        return sample
