"""A study in an SQLite file, which holds numbers, text and raw little-endian doubles."""

import json
import warnings
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

import numpy as np

from ..._core import Array
from ..._validation import name_some
from ..objectives.named import Goals
from ..space.point import Point
from ..space.samples import shapes_agree
from ..space.schema import Form
from .database import Database
from .file_columns import FileColumns, Mismatch, parse_columns
from .file_format import APPLICATION_ID, FORMAT_VERSION, migration_from
from .leases import Claim, Owner
from .record import PENDING, Outcome, Record
from .round import Round, are_sound

_OTHER_DATA = "Fit on the same kind of data, or choose another path"


def _blob(array: Array) -> bytes:
    return array.astype("<f8").tobytes()


def _ids(text: str) -> tuple[int, ...]:
    return tuple(json.loads(text))


def _checksum(record: Record) -> int:
    point = record.point
    value = float(record.value) + 0.0  # drops the sign of -0.0, as SQLite does
    fields = f"{record.state} {value!r} {point.origin} {point.row}"
    if record.outcome is not None and record.outcome.outputs is not None:
        fields += f" {record.outcome.outputs}"
    return zlib.crc32(fields.encode() + _blob(point.latent) + _blob(point.sample))


class SQLiteStorage:
    """Samples go in and out in today's order of columns, whatever order the file has."""

    def __init__(self, path: Any, seed: int, form: Form, by_choice: bool = False) -> None:
        self._db = Database(path)
        self._by_choice = by_choice
        self._form = form
        self._shape = form.shape
        self._loaded: dict[int, tuple[Sequence[Any], Record]] = {}
        self._matched: tuple[str | None, ...] = ()  # the columns that were last compared
        self.seed = seed

        if self._is_empty():
            with self._db.transaction(write=True):
                if self._is_empty():  # another process may have been quicker
                    self._create()
        with self.transaction(write=False):
            if self._db.value("PRAGMA integrity_check(1)") != "ok":
                raise self._db.refusal("is damaged")
            self.goals = self._stored_goals
        if self._stored_columns is not None and form.named is None:
            names = [column["name"] for column in self._stored_columns]
            warnings.warn(
                f"{self._db.path} names its columns, but this optimizer was fitted without names. "
                f"They are taken by position: {name_some(names)}.",
                stacklevel=4,
            )

    def _is_empty(self) -> bool:
        # SQLite takes a file of one byte for an empty one, so go by the size.
        return not self._db.path.exists() or self._db.path.stat().st_size == 0

    def _create(self) -> None:
        for statement in migration_from(0):
            self._db.run(statement)
        self._db.run(
            "INSERT INTO study (seed, sample_shape, columns) VALUES (?, ?, ?)",
            self.seed,
            json.dumps(self._shape),
            None if self._form.named is None else json.dumps(self._form.named.columns),
        )

    @contextmanager
    def transaction(self, write: bool, wait: bool = True) -> Iterator[None]:
        if not self._db.path.exists():
            raise FileNotFoundError(f"The study file {self._db.path} is gone. Put it back.")
        with self._db.transaction(write, wait):
            try:
                self._read_header()  # each time, since another process may have migrated the file
                self._check_kind()
                yield
            except Mismatch as mismatch:
                raise self._db.refusal(str(mismatch), _OTHER_DATA) from None

    def _read_header(self) -> None:
        db = self._db
        if db.value("PRAGMA application_id") != APPLICATION_ID:
            raise db.refusal("is not a study file of sklearn_lvbo", "Choose another path")
        self._version = db.value("PRAGMA user_version")
        if self._version > FORMAT_VERSION:
            reason = f"has the newer format version {self._version}"
            raise db.refusal(
                f"{reason}; this release reads {FORMAT_VERSION}", "Upgrade sklearn_lvbo"
            )

        newer = self._since(2, "columns, objectives, limits", "NULL, NULL, NULL")
        rows = db.run(f"SELECT seed, sample_shape, {newer} FROM study")
        try:
            ((seed, shape, columns, objectives, limits),) = rows
            self.seed = int(seed)
            self._stored_shape = tuple(map(int, json.loads(shape)))
            self._stored_columns = columns and parse_columns(columns)
            self._stored_goals = objectives and Goals.of(json.loads(objectives), json.loads(limits))
        except (KeyError, TypeError, ValueError) as error:
            raise db.refusal("is damaged") from error

        if not shapes_agree(self._stored_shape, self._shape):
            reason = f"holds samples of shape {self._stored_shape}"
            raise db.refusal(f"{reason}, but this optimizer's have {self._shape}", _OTHER_DATA)
        if self._matched != (columns,):
            self._columns = FileColumns(self._stored_columns, self._form)
            self._matched = (columns,)

    def _check_kind(self) -> None:
        """A file holds choices or values, and an empty one may get either."""
        has_choices = self._version >= 2 and self._db.value("SELECT count(*) FROM choices")
        if has_choices and not self._by_choice:
            cure = "Open it with create_choice_study, or choose another path"
            raise self._db.refusal("holds a search by choice", cure)
        if self._by_choice and not has_choices and self._db.value("SELECT count(*) FROM trials"):
            cure = "Open it with create_study, or choose another path"
            raise self._db.refusal("holds a search by values, not by choices", cure)

    def _since(self, version: int, column: str, default: str) -> str:
        """A column for a query, or what stands for it in a file that is older than the column."""
        return column if self._version >= version else default

    def _write(self, statement: str, *values: Any) -> None:
        """Change the file. First migrate it, and add what it did not know about the samples."""
        if self._version < FORMAT_VERSION:
            for step in migration_from(self._version):
                self._db.run(step)
            self._version = FORMAT_VERSION
        if self._stored_columns != self._columns.columns:
            self._db.run("UPDATE study SET columns = ?", json.dumps(self._columns.columns))
            self._stored_columns = self._columns.columns
        if len(self._stored_shape) < len(self._shape):
            self._db.run("UPDATE study SET sample_shape = ?", json.dumps(self._shape))
            self._stored_shape = self._shape
        if self.goals is not None and self.goals != self._stored_goals:
            as_json = map(json.dumps, self.goals.as_given())
            self._db.run("UPDATE study SET objectives = ?, limits = ?", *as_json)
            self._stored_goals = self.goals
        self._db.run(statement, *values)

    def _load(self, row: Sequence[Any], position: int) -> Record:
        """A trial as it is in the file."""
        number, state, value, origin, candidate, error, checksum, outputs = row
        (blobs,) = self._db.run("SELECT latent, sample FROM trials WHERE id = ?", number)
        try:
            latent, sample = (np.frombuffer(blob, "<f8") for blob in blobs)
            outcome = Outcome(np.nan if value is None else value, error, outputs)
            point = Point(latent, sample, origin, candidate)
            record = Record(number, point, None if state == PENDING else outcome)
            whole = len(sample) == len(self._columns.order) and checksum == _checksum(record)
        except (TypeError, ValueError):
            whole = False
        if not whole or number != position:
            raise self._db.refusal(f"is damaged at trial {position}")
        return record

    def _rows(self, condition: str = "") -> list[Sequence[Any]]:
        columns = "id, state, value, origin, candidate, error, checksum, "
        columns += self._since(2, "outputs", "NULL")
        return self._db.run(f"SELECT {columns} FROM trials {condition} ORDER BY id")

    def read(self) -> list[Record]:
        """All trials. Arrays are read only for rows that are new or have changed."""
        records = []
        for position, row in enumerate(self._rows()):
            if position not in self._loaded or self._loaded[position][0] != row:
                record = self._load(row, position)
                point = replace(record.point, sample=self._columns.from_file(record.point.sample))
                self._loaded[position] = row, replace(record, point=point)
            records.append(self._loaded[position][1])
        return records

    def _for_file(self, point: Point) -> Point:
        return replace(point, sample=self._columns.to_file(point.as_told), blanks=None)

    def insert(self, record: Record, claim: Claim) -> None:
        point = self._for_file(record.point)
        fields = {
            "id": record.id,
            "state": record.state,
            "value": record.value,
            "origin": point.origin,
            "candidate": point.row,
            "error": record.error,
            "outputs": record.outcome and record.outcome.outputs,
            "latent": _blob(point.latent),
            "sample": _blob(point.sample),
            "checksum": _checksum(replace(record, point=point)),
            "owner": str(claim.owner or ""),
        }
        marks = ", ".join("?" * len(fields))
        self._write(f"INSERT INTO trials ({', '.join(fields)}) VALUES ({marks})", *fields.values())

    def settle(self, number: int, outcome: Outcome) -> None:
        """A value that it replaces is kept in ``corrections``."""
        (row,) = self._rows(f"WHERE id = {number:d}")
        old = self._load(row, number)
        if old.outcome is not None and not old.outcome.says(outcome):
            self._write(
                "INSERT INTO corrections (trial, old_value, old_outputs) VALUES (?, ?, ?)",
                *(number, old.value, old.outcome.outputs),
            )
        new = replace(old, outcome=outcome)
        self._write(
            "UPDATE trials SET state = ?, value = ?, error = ?, outputs = ?, checksum = ? "
            "WHERE id = ?",
            *(new.state, new.value, new.error, outcome.outputs, _checksum(new), number),
        )

    def alter(self, number: int, point: Point) -> None:
        """The sample that it replaces is kept in ``corrections``."""
        (row,) = self._rows(f"WHERE id = {number:d}")
        old = self._load(row, number)
        point = self._for_file(point)
        statement = "INSERT INTO corrections (trial, old_sample) VALUES (?, ?)"
        self._write(statement, number, _blob(old.point.sample))
        self._write(
            "UPDATE trials SET origin = ?, candidate = ?, latent = ?, sample = ?, checksum = ? "
            "WHERE id = ?",
            *(point.origin, point.row, _blob(point.latent), _blob(point.sample)),
            *(_checksum(replace(old, point=point)), number),
        )

    def claim_on(self, number: int) -> Claim:
        query = f"SELECT owner, {self._since(2, 'deaths', '0')} FROM trials WHERE id = ?"
        ((owner, deaths),) = self._db.run(query, number)
        try:
            return Claim(Owner.parse(owner) if owner else None, int(deaths))
        except (TypeError, ValueError) as error:
            raise self._db.refusal(f"is damaged at trial {number}") from error

    def set_claim(self, number: int, claim: Claim) -> None:
        statement = "UPDATE trials SET owner = ?, deaths = ? WHERE id = ?"
        self._write(statement, str(claim.owner or ""), claim.deaths, number)

    def read_rounds(self) -> list[Round]:
        query = "SELECT shown, chosen FROM choices ORDER BY round"
        rows = self._db.run(query) if self._version >= 2 else []
        n_trials = self._db.value("SELECT count(*) FROM trials")
        with suppress(TypeError, ValueError):
            rounds = [
                Round(_ids(shown), None if chosen is None else _ids(chosen))
                for shown, chosen in rows
            ]
            if are_sound(rounds, n_trials):
                return rounds
        raise self._db.refusal("is damaged in its choices")

    def set_round(self, number: int, new: Round) -> None:
        statement = "INSERT OR REPLACE INTO choices (round, shown, chosen) VALUES (?, ?, ?)"
        self._write(statement, number, json.dumps(new.shown), new.chosen and json.dumps(new.chosen))

    def cut(self, n_rounds: int, n_trials: int) -> None:
        self._write("DELETE FROM choices WHERE round >= ?", n_rounds)
        self._write("DELETE FROM trials WHERE id >= ?", n_trials)
