"""An SQLite file that processes share: transactions, waiting, and errors in plain words."""

import os
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

_PATIENCE = 600.0  # seconds to wait for a lock, which is held while a batch is proposed
_ONE_WAIT = 0.1  # Ctrl-C is noticed only between SQLite's own waits
_PRIMARY_CODE = 0xFF  # of an extended result code
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)


class Database:
    """Each transaction has a fresh connection. Only errors of its own queries are reworded."""

    def __init__(self, path: Any) -> None:
        if not isinstance(path, str | os.PathLike) or path == ":memory:":
            raise ValueError(
                f"storage must be a file's path, or None for a study in memory; got {path!r}."
            )
        self.path = Path(path).expanduser().resolve()
        if not self.path.parent.is_dir() or self.path.is_dir():
            raise FileNotFoundError(
                f"storage must be the path of a file in a folder that exists; got {str(path)!r}."
            )

    @property
    def is_empty(self) -> bool:
        """By its size, since SQLite takes a file of one byte for an empty one."""
        return not self.path.exists() or self.path.stat().st_size == 0

    def refusal(
        self, reason: str, cure: str = "Restore a backup, or choose another path"
    ) -> ValueError:
        """The error for a file that is of no use."""
        return ValueError(f"{self.path} {reason}. It was left as it was. {cure}.")

    @contextmanager
    def _in_plain_words(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, UnicodeDecodeError) as error:
            # An error without a code is about text that could not be decoded.
            code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT)
            if code & _PRIMARY_CODE in _DAMAGE:
                raise self.refusal(f"is damaged, or is not a study file ({error})") from error
            raise OSError(
                f"Could not use the study file {self.path}: {error}. Check that its disk has "
                "room, and that the file is neither read-only nor held by another program."
            ) from error

    @contextmanager
    def transaction(self, write: bool, wait: bool = True) -> Iterator[None]:
        """Commit to the disk if the block succeeds. The file is made if it is absent."""
        self._patience = _PATIENCE if wait else 0.0
        with self._in_plain_words():
            # A plain path, since SQLite refuses the URI of one on a Windows share.
            connection = sqlite3.connect(self.path, timeout=_ONE_WAIT, isolation_level=None)
        with closing(connection) as self._connection:
            self.run("PRAGMA synchronous = EXTRA")
            self.run("BEGIN IMMEDIATE" if write else "BEGIN")
            yield
            self.run("COMMIT")

    def run(self, statement: str, *values: Any) -> list[Sequence[Any]]:
        """Run a statement, waiting for a lock if need be, and return its rows."""
        deadline = time.monotonic() + self._patience
        with self._in_plain_words():
            while True:
                try:
                    return self._connection.execute(statement, values).fetchall()
                except sqlite3.OperationalError as error:
                    busy = getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY
                    if not busy or time.monotonic() >= deadline:
                        raise

    def insert(self, table: str, fields: dict[str, Any]) -> None:
        """Add a row, in place of any with its key."""
        names = ", ".join(fields)
        marks = ", ".join("?" * len(fields))
        self.run(f"INSERT OR REPLACE INTO {table} ({names}) VALUES ({marks})", *fields.values())

    def value(self, query: str) -> Any:
        """The first value that a query returns."""
        return self.run(query)[0][0]
