"""A study's file: SQLite, holding numbers, text and raw little-endian doubles."""

import json
import os
import socket
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from .trial import Trial

FORMAT_VERSION = 1
APPLICATION_ID = int.from_bytes(b"LVBO")

_SCHEMA = (
    "CREATE TABLE study (seed INTEGER NOT NULL, sample_shape TEXT NOT NULL)",
    """CREATE TABLE trials (
        id INTEGER PRIMARY KEY, state TEXT NOT NULL, value REAL, origin TEXT NOT NULL,
        candidate INTEGER, error TEXT, latent BLOB NOT NULL, sample BLOB NOT NULL,
        checksum INTEGER NOT NULL, owner TEXT NOT NULL)""",
    "CREATE TABLE corrections (trial INTEGER NOT NULL, old_value REAL)",
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT_VERSION}",
)


def _checksum(trial: Trial) -> int:
    # Adding zero drops the sign of -0.0, as SQLite does.
    fields = f"{trial.state} {float(trial.value) + 0.0!r} {trial.origin} {trial.index}"
    return zlib.crc32(fields.encode() + _blob(trial.latent) + _blob(trial.sample))


def _blob(array: np.ndarray) -> bytes:
    return array.astype("<f8").tobytes()


def _this_process() -> str:
    return f"{zlib.crc32(socket.gethostname().encode()):08x}:{os.getpid()}"


def _is_other_live_process(owner: str) -> bool:
    host, _, pid = owner.partition(":")
    if owner == _this_process() or host != _this_process()[:8] or os.name != "posix":
        return False
    try:
        os.kill(int(pid), 0)  # signal 0 only asks whether the process exists
    except ProcessLookupError:
        return False
    except PermissionError:
        pass
    return True


class StudyFile:
    """Every access is a transaction on a fresh connection, so processes can share the file."""

    def __init__(self, path: str | os.PathLike[str], seed: int, shape: tuple[int, ...]) -> None:
        if not isinstance(path, str | os.PathLike) or path == ":memory:":
            raise ValueError(
                f"storage must be a file's path, or None for a study in memory; got {path!r}."
            )
        self.path = Path(path).expanduser().resolve()
        if not self.path.parent.is_dir() or self.path.is_dir():
            raise FileNotFoundError(
                f"storage must be the path of a file in a folder that exists; got {str(path)!r}."
            )
        self._shape = shape
        self._loaded: dict[int, tuple[tuple[Any, ...], Trial]] = {}
        with self.transaction(create=True):
            self.seed = self._open(seed)

    @contextmanager
    def transaction(self, create: bool = False) -> Iterator[None]:
        """Hold the write lock, and commit to the disk on success."""
        uri = f"{self.path.as_uri()}?mode={'rwc' if create else 'rw'}"
        try:
            with closing(sqlite3.connect(uri, uri=True, timeout=600, isolation_level=None)) as db:
                self._db = db
                db.execute("PRAGMA synchronous = EXTRA")
                db.execute("BEGIN IMMEDIATE")
                yield
                db.execute("COMMIT")
        except (sqlite3.Error, UnicodeDecodeError, json.JSONDecodeError) as error:
            kind = getattr(error, "sqlite_errorname", "CORRUPT")  # else its text was unreadable
            if any(word in kind for word in ("CORRUPT", "NOTADB", "_ERROR")):
                raise self._refusal(f"is damaged, or is not a study file ({error})") from error
            raise OSError(f"Could not use the study file {self.path}: {error}.") from error
        finally:
            vars(self).pop("_db", None)

    def _refusal(
        self, reason: str, cure: str = "Restore a backup, or choose another path"
    ) -> ValueError:
        return ValueError(f"{self.path} {reason}. It was left as it was. {cure}.")

    def _ask(self, query: str) -> Any:
        return self._db.execute(query).fetchone()[0]

    def _open(self, seed: int) -> int:
        # SQLite takes a file of one byte for an empty one, so go by the size.
        if self.path.stat().st_size == 0:
            for statement in _SCHEMA:
                self._db.execute(statement)
            self._db.execute("INSERT INTO study VALUES (?, ?)", (seed, json.dumps(self._shape)))
            return seed
        if self._ask("PRAGMA application_id") != APPLICATION_ID:
            raise self._refusal("is not a study file of sklearn_lvbo", "Choose another path")
        if (version := self._ask("PRAGMA user_version")) > FORMAT_VERSION:
            reason = f"has the newer format version {version}; this release reads {FORMAT_VERSION}"
            raise self._refusal(reason, "Upgrade sklearn_lvbo")
        if (
            self._ask("PRAGMA integrity_check(1)") != "ok"
            or self._ask("SELECT count(*) FROM study") != 1
        ):
            raise self._refusal("is damaged")
        shape = tuple(json.loads(self._ask("SELECT sample_shape FROM study")))
        if np.prod(shape) != np.prod(self._shape):
            reason = f"holds samples of shape {shape}, but this optimizer's have {self._shape}"
            raise self._refusal(reason, "Fit on the same kind of data, or choose another path")
        return int(self._ask("SELECT seed FROM study"))

    def read(self) -> list[Trial]:
        """All trials. Arrays are read only for rows that are new or have changed."""
        query = (
            "SELECT id, state, value, origin, candidate, error, checksum FROM trials ORDER BY id"
        )
        rows = self._db.execute(query).fetchall()
        for position, row in enumerate(rows):
            if position in self._loaded and self._loaded[position][0] == row:
                continue
            number, state, value, origin, index, error, checksum = row
            query = "SELECT latent, sample FROM trials WHERE id = ?"
            try:
                blobs = self._db.execute(query, (number,)).fetchone()
                latent, sample = (np.frombuffer(blob, "<f8") for blob in blobs)
                value, sample = np.nan if value is None else value, sample.reshape(self._shape)
                trial = Trial(number, state, value, origin, latent, sample, index, error)
                intact = number == position and checksum == _checksum(trial)
            except (TypeError, ValueError):
                intact = False
            if not intact:
                raise self._refusal(f"is damaged at trial {position}")
            self._loaded[position] = row, trial
        return [self._loaded[position][1] for position in range(len(rows))]

    def insert(self, trial: Trial) -> None:
        """Store a new trial."""
        blobs = _blob(trial.latent), _blob(trial.sample)
        fields = trial.id, trial.state, trial.value, trial.origin, trial.index, trial.error
        self._db.execute(
            "INSERT INTO trials VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (*fields, *blobs, _checksum(trial), _this_process()),
        )

    def update(self, trial: Trial) -> None:
        """Store a trial's outcome. A value that it replaces is kept in ``corrections``."""
        old = self._loaded[trial.id][1]
        if old.state != "pending":
            self._db.execute("INSERT INTO corrections VALUES (?, ?)", (old.id, old.value))
        checksum = _checksum(replace(old, state=trial.state, value=trial.value))
        self._db.execute(
            "UPDATE trials SET state = ?, value = ?, error = ?, checksum = ? WHERE id = ?",
            (trial.state, trial.value, trial.error, checksum, trial.id),
        )

    def adopt(self, trial: Trial) -> bool:
        """Take over a pending trial, unless another process on this machine is still at it."""
        (owner,) = self._db.execute("SELECT owner FROM trials WHERE id = ?", (trial.id,)).fetchone()
        if _is_other_live_process(owner):
            return False
        self._db.execute("UPDATE trials SET owner = ? WHERE id = ?", (_this_process(), trial.id))
        return True
