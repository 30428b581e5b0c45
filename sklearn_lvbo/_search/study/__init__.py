"""Keeping trials, running them, and reporting on them."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any

from .record import Contents


class Storage(ABC):
    """Keeps each outcome in memory until a transaction has saved it, so that none is lost."""

    path: Path | None = None

    def __init__(self, seed: int) -> None:
        self.seed = seed
        self.unsaved: dict[int, dict[str, Any]] = {}  # changes, by trial id
        self._last = Contents()
        self._lock = threading.RLock()

    @abstractmethod
    def _transaction(self, write: bool, wait: bool) -> AbstractContextManager[Contents]:
        """A copy of the contents, which is saved if ``write`` and the block succeeds."""

    def _with_unsaved(self, contents: Contents) -> Contents:
        for number, changes in self.unsaved.items():
            contents.update(number, **changes)
        return contents

    def last_seen(self) -> Contents:
        """As far as they are known without a transaction."""
        with self._lock:
            return self._with_unsaved(self._last.copy())

    def read(self) -> Contents:
        """With what others have done."""
        with self._lock, self._transaction(write=False, wait=True) as self._last:
            return self.last_seen()

    @contextmanager
    def write(self, wait: bool = True) -> Iterator[Contents]:
        """The contents, to change. Writers take turns. If the block raises, nothing has changed."""
        with self._lock:
            with self._transaction(write=True, wait=wait) as contents:
                yield self._with_unsaved(contents)
            self._last = contents
            self.unsaved.clear()

    def settle(self, number: int, **changes: Any) -> None:
        """Change a trial that has been seen. If this raises, the next write tries again."""
        with self._lock:
            self.unsaved.setdefault(number, {}).update(changes)
            with self.write():
                pass


class MemoryStorage(Storage):
    """Lasts as long as the study."""

    def _transaction(self, write: bool, wait: bool) -> AbstractContextManager[Contents]:
        return nullcontext(self._last.copy())
