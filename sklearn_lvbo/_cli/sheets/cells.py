"""What one cell says: nothing, a number in either notation, or a label."""

import re
import unicodedata
from typing import Any

from .files import FORMULA_STARTS, is_empty

_NO_LABEL = {"n/a", "#n/a", "n.a.", "na", "nan", "null", "\\n", "?"}
# "None" or a dash may well be a label, as for a recipe without an additive.
_NO_NUMBER = _NO_LABEL | {"none", "-", "--", "\N{EN DASH}", "\N{EM DASH}", "."}

_SPACERS = " '\N{RIGHT SINGLE QUOTATION MARK}"  # between thousands
_NUMBER = {
    mark: re.compile(
        rf"[+-]?(\d*|[1-9]\d{{0,2}}(,\d\d(?=,))*([{other}{_SPACERS}]\d{{3}})+)"
        rf"(\{mark}\d*)?(e[+-]?\d+)?"
    )
    for mark, other in (".,", ",.")
}
_QUANTITY = re.compile(r"[<>~≈≤≥(]?[+-]? ?[$€£¥]? ?[+-]?\d[\d.,' ]*(\)|-|%|[$€£¥°].?| \D{1,8})?")
_DATE = re.compile(r"\d{1,4}([-/.])(\d{1,2}|[a-z]{3})\1\d{1,4}\b.*|\d\d?:\d\d.*")
_SUMMARY = re.compile(r"(grand |sub)?(totals?|sum|summe|mean|average|avg|median)\b[:.]?")


def spelling(cell: Any) -> str:
    """Its text without stray spaces, and without the mark that kept it from being a formula."""
    visible = "".join(c for c in str(cell) if unicodedata.category(c) != "Cf")
    text = " ".join(visible.split())
    return text[1:] if text[:1] == "'" and text[1:2] in FORMULA_STARTS else text


def key_of(cell: Any) -> str:
    """The same for all spellings of a name or a label."""
    if isinstance(cell, float) and cell.is_integer():
        cell = int(cell)
    text = unicodedata.normalize("NFKC", spelling(cell)).casefold()
    return text.replace("\N{MINUS SIGN}", "-")


def means_no_label(cell: Any) -> bool:
    """Whether it is empty, or says that it is."""
    return is_empty(cell) or key_of(cell) in _NO_LABEL


def means_no_number(cell: Any) -> bool:
    """The same in a column of numbers."""
    return is_empty(cell) or key_of(cell) in _NO_NUMBER


def readings(cell: Any) -> dict[str, float]:
    """The number that it holds, under each decimal mark that makes it one."""
    if isinstance(cell, int | float) and not isinstance(cell, bool):
        return dict.fromkeys(_NUMBER, float(cell))
    text = key_of(cell).removeprefix("'")
    found = {}
    for mark, pattern in _NUMBER.items():
        if pattern.fullmatch(text) and re.search(r"\d", text.partition("e")[0]):
            found[mark] = float(re.sub(rf"[^\de+\-{mark}]", "", text).replace(mark, "."))
    return found


def is_a_quantity(cell: Any) -> bool:
    """Whether it is a number with a unit or a qualifier, such as 12 kg, 5% or <0.1."""
    return isinstance(cell, str) and bool(_QUANTITY.fullmatch(key_of(cell)))


def is_a_date(cell: Any) -> bool:
    """Or a time."""
    return not isinstance(cell, str | int | float) or bool(_DATE.fullmatch(key_of(cell)))


def names_a_summary(cell: Any) -> bool:
    """Whether it labels a row of totals or averages."""
    return isinstance(cell, str) and bool(_SUMMARY.fullmatch(key_of(cell)))
