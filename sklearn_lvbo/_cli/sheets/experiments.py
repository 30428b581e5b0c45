"""A sheet as experiments: the inputs and the results of each row."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._core import Array
from ..._validation import name_some
from . import cells
from .sheet import Sheet

PREDICTED = "_predicted"
DEVIATION = "_std"

_FEWEST_TO_SUM = 3  # rows above a row of totals
_FEWEST_RESULTS = 3
_CURE = "Delete the row, or move it to another sheet."


@dataclass(frozen=True)
class Experiments:
    """Two pandas frames, indexed by row number. Text is held by its keys."""

    inputs: Any
    results: Any
    spellings: dict[str, dict[str, Any]]  # by column and key, a label as the sheet has it
    decimal: str | None  # None if no cell shows it


def _is_our_own(name: str, sheet: Sheet) -> bool:
    """Whether it is a column of predictions that was pasted back."""
    keys = [cells.key_of(own) for own in sheet.names]
    stem = cells.key_of(name).removesuffix(PREDICTED).removesuffix(DEVIATION)
    return stem in keys and stem + PREDICTED in keys and stem != cells.key_of(name)


def _counts_rows(sheet: Sheet, place: int) -> bool:
    """Whether it is the nameless first column that pandas and R write."""
    if place or sheet.names[place]:
        return False
    keys = [cells.key_of(cell) for cell in sheet.column(place).values()]
    return len(set(keys)) == len(keys) and "".join(keys).isdigit()


def _input_places(sheet: Sheet, taken: list[int]) -> list[int]:
    return [
        place
        for place, name in enumerate(sheet.names)
        if not (place in taken or _is_our_own(name, sheet) or _counts_rows(sheet, place))
        and not all(map(cells.means_no_number, sheet.column(place).values()))
    ]


def _check_for_totals(sheet: Sheet, columns: dict[int, Array]) -> None:
    """Totals would pass for an experiment far beyond all others."""
    *_, last = sheet.rows
    sums = [
        place
        for place, values in columns.items()
        if np.count_nonzero(values[:-1] > 0) >= _FEWEST_TO_SUM
        and np.isclose(values[-1], np.nansum(values[:-1]), rtol=1e-3, atol=0)
    ]
    if 2 * len(sums) > sum(not np.isnan(values[-1]) for values in columns.values()):
        raise sheet.fault(last, min(sums), f"is the total of the rows above it. {_CURE}")


def _check_for_summaries(sheet: Sheet) -> None:
    for place in range(len(sheet.names)):
        column = sheet.column(place)
        marked = [number for number, cell in column.items() if cells.names_a_summary(cell)]
        # A label such as "average" that many rows have is a category.
        if marked and len({cells.key_of(column[number]) for number in marked}) == len(marked):
            raise sheet.fault(marked[0], place, f"marks a summary, not an experiment. {_CURE}")


def _check_is_a_setting(name: str, column: Any) -> None:
    filled = column.dropna()
    if 2 * len(filled) < len(column):
        raise ValueError(
            f"The column {name!r} is blank in most rows. Fill it in, with 0 for none, or pass "
            f"--ignore {name!r}."
        )


def read_experiments(
    sheet: Sheet, outputs: list[str], ignored: list[str], decimal: str | None, usual: str | None
) -> Experiments:
    """Every column that is neither an output nor ignored is an input."""
    import pandas as pd

    output_places = [sheet.place_of(name) for name in outputs]
    ignored_places = [place for name in ignored for place in sheet.places_of(name)]
    if both := set(output_places) & set(ignored_places):
        raise ValueError(f"{sheet.names[both.pop()]!r} is a result, so it cannot be ignored.")
    places = _input_places(sheet, output_places + ignored_places)
    places.sort(key=lambda place: cells.key_of(sheet.names[place]))  # so that order changes nothing
    if not places:
        raise ValueError("The sheet needs rows, and a column of inputs beside its results.")
    sheet.check_names(places + output_places)
    _check_for_summaries(sheet)

    numeric = [place for place in places if sheet.holds_numbers(place)] + output_places
    decimal = decimal or sheet.decimal_mark(numeric, usual)
    columns: dict[int, Any] = {place: sheet.numbers(place, decimal or ".") for place in numeric}
    _check_for_totals(sheet, columns)
    spellings = {}
    for place in (place for place in places if place not in numeric):
        columns[place], spellings[sheet.names[place]] = sheet.labels(place)

    inputs, results = (
        pd.DataFrame({sheet.names[place]: columns[place] for place in own}, list(sheet.rows))
        for own in (places, output_places)
    )
    # A row with a note alone, or a result with no inputs, tells nothing.
    settings = inputs.select_dtypes("number") if len(spellings) < len(places) else inputs
    has_inputs = settings.notna().any(axis=1)
    if len(orphans := results.index[~has_inputs & results.notna().any(axis=1)]):
        raise ValueError(
            f"Row {orphans[0]} has a result but no inputs. Fill them in, or delete it."
        )
    inputs = inputs[has_inputs]
    results = results[has_inputs]
    for name in inputs:
        _check_is_a_setting(name, inputs[name])
    for name in results:
        if (count := results[name].count()) < _FEWEST_RESULTS:
            raise ValueError(f"{name!r} needs at least {_FEWEST_RESULTS} results; it has {count}.")
    if len(gappy := inputs.index[inputs.isna().any(axis=1)]):
        warnings.warn(
            f"Row {name_some(gappy)} has blank inputs, which are estimated from similar rows. "
            "Write 0 where there was none.",
            stacklevel=1,
        )
    return Experiments(inputs, results, spellings, decimal)
