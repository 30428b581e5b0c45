"""CSV, TSV and xlsx files as grids of cells, and back."""

import csv
import io
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from charset_normalizer import from_bytes
from clevercsv import Detector

MOST_ROWS = 20_000
MOST_COLUMNS = 200
MOST_MEGABYTES = 20
_MOST_UNPACKED_MEGABYTES = 200  # of a workbook
_LIMITS = f"A sheet may have {MOST_ROWS:,} rows, {MOST_COLUMNS} columns and {MOST_MEGABYTES} MB"

WORKBOOKS = (".xlsx", ".xlsm")
_OTHER_WORKBOOKS = (".xls", ".xlsb", ".ods", ".numbers")
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_SEPARATORS = [",", ";", "\t", "|"]
_SNIFFED_LINES = 60
FORMULA_STARTS = ("=", "+", "-", "@")


class Uncomputed(str):
    """A formula whose result the workbook does not hold."""


# A row's number, as a spreadsheet program shows it, and its cells. Empty rows are left out.
Grid = dict[int, list[Any]]


@dataclass(frozen=True)
class Style:
    """How a text file is written."""

    encoding: str = "utf-8"
    separator: str = ","
    newline: str = "\n"


def is_empty(cell: Any) -> bool:
    """Whether it holds nothing but spaces."""
    return cell is None or (isinstance(cell, str) and not cell.strip())


def _grid(rows: Iterable[Sequence[Any]], path: Path) -> Grid:
    grid = {}
    for number, row in enumerate(rows, 1):
        width = max((1 + place for place, cell in enumerate(row) if not is_empty(cell)), default=0)
        if width:
            grid[number] = list(row[:width])
        if len(grid) > MOST_ROWS + 1 or width > MOST_COLUMNS:
            raise ValueError(f"{path} is too large. {_LIMITS}.")
    return grid


def _read_text(path: Path) -> tuple[Grid, Style]:
    match = from_bytes(path.read_bytes(), cp_isolation=_ENCODINGS, threshold=1).best()
    if match is None:
        raise ValueError(f"{path} is not text in UTF-8, UTF-16 or Windows-1252. Save it as CSV.")
    text = str(match)
    head = "\n".join(text.splitlines()[:_SNIFFED_LINES])
    dialect = Detector().detect(head, delimiters=_SEPARATORS)
    if dialect is None or not dialect.delimiter:
        raise ValueError(f"{path} has no columns. Separate them by commas, semicolons or tabs.")
    lines = io.StringIO(text, newline="")
    reader = csv.reader(lines, delimiter=dialect.delimiter, skipinitialspace=True)
    try:
        grid = _grid(reader, path)
    except csv.Error as error:
        raise ValueError(f"Row {reader.line_num} of {path} cannot be read: {error}.") from None
    encoding = "utf-8-sig" if match.bom and match.encoding == "utf_8" else match.encoding
    return grid, Style(encoding, dialect.delimiter, "\r\n" if "\r\n" in text else "\n")


def _openpyxl() -> Any:
    try:
        import openpyxl
    except ImportError:
        raise ValueError("Workbooks need openpyxl: pip install openpyxl.") from None
    return openpyxl


def _rows_of(values: Any, formulas: Any) -> Iterator[list[Any]]:
    for sheet in (values, formulas):
        sheet.reset_dimensions()  # some programs state them wrongly
    for results, sources in zip(values.iter_rows(), formulas.iter_rows(), strict=True):
        yield [
            # A formula that gave empty text has the type "str".
            Uncomputed(source.value)
            if source.data_type == "f" and result.value is None and result.data_type != "str"
            else result.value
            for result, source in zip(results, sources, strict=True)
        ]


def _read_workbook(path: Path) -> dict[str, Grid]:
    load = _openpyxl().load_workbook
    content = path.read_bytes()
    try:
        unpacked = sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(content)).infolist())
        if unpacked > _MOST_UNPACKED_MEGABYTES * 1e6:
            raise ValueError(f"{path} is too large. {_LIMITS}.")
        values, formulas = (
            load(io.BytesIO(content), read_only=True, data_only=flag) for flag in (True, False)
        )
        return {
            sheet.title: _grid(_rows_of(sheet, formulas[sheet.title]), path)
            for sheet in values.worksheets
            if sheet.sheet_state == "visible"
        }
    except (zipfile.BadZipFile, KeyError, SyntaxError) as error:
        raise ValueError(
            f"{path} is damaged, locked by a password, or no xlsx workbook. Save it again as xlsx."
        ) from error


def check_kind(path: Path) -> None:
    """Refuse a kind of workbook that is neither read nor written."""
    if path.suffix.lower() in _OTHER_WORKBOOKS:
        raise ValueError(f"{path} must be an xlsx, CSV or TSV file. Save it as one of those.")
    if path.suffix.lower() in WORKBOOKS:
        _openpyxl()


def read(path: Path) -> tuple[dict[str, Grid], Style]:
    """The file's sheets by title, and its style. A text file has one sheet."""
    check_kind(path)
    if path.stat().st_size > MOST_MEGABYTES * 1e6:
        raise ValueError(f"{path} is too large. {_LIMITS}.")
    if path.suffix.lower() in WORKBOOKS:
        return _read_workbook(path), Style()
    grid, style = _read_text(path)
    return {path.name: grid}, style


def _field(cell: Any, decimal: str) -> Any:
    if isinstance(cell, float):
        return f"{cell:.15g}".replace(".", decimal)
    if isinstance(cell, str) and cell.lstrip().startswith(FORMULA_STARTS):
        return f"'{cell}"  # or a spreadsheet program would run it
    return cell


def as_text(rows: list[list[Any]], style: Style, decimal: str) -> str:
    """Rows as the content of a text file."""
    text = io.StringIO()
    writer = csv.writer(text, delimiter=style.separator, lineterminator=style.newline)
    writer.writerows([_field(cell, decimal) for cell in row] for row in rows)
    return text.getvalue()


def write(path: Path, rows: list[list[Any]], style: Style, decimal: str) -> None:
    """A workbook or a text file, as the path's ending says."""
    if path.suffix.lower() not in WORKBOOKS:
        path.write_bytes(as_text(rows, style, decimal).encode(style.encoding))
        return
    workbook = _openpyxl().Workbook()
    for number, row in enumerate(rows, 1):
        for place, value in enumerate(row, 1):
            cell = workbook.active.cell(number, place, value)
            if isinstance(value, str):
                cell.data_type = "s"  # or text that starts with = would be a formula
    workbook.save(path)
