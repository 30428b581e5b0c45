"""A study's trials over any storage. It never loses an outcome."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from ..space.point import Point
from .leases import Claim, Owner
from .record import Outcome, Record
from .storage import Storage
from .translation import Translator


class Page:
    """The trials within one transaction, and the changes that may be made to them."""

    def __init__(self, storage: Storage, translator: Translator) -> None:
        self._storage = storage
        self._translator = translator
        self.records = translator(storage.read())

    @property
    def pending(self) -> list[Record]:
        """The trials without an outcome."""
        return [record for record in self.records if record.outcome is None]

    def append(
        self, point: Point, outcome: Outcome | None = None, owner: Owner | None = None
    ) -> Record:
        """Add a trial."""
        record = Record(len(self.records), point, outcome)
        self._storage.insert(record, Claim(owner))
        self._translator.vouch_for(point)
        self.records.append(record)
        return record

    def settle(self, number: int, outcome: Outcome) -> None:
        """Set a trial's outcome."""
        self._storage.settle(number, outcome)
        self.records[number] = replace(self.records[number], outcome=outcome)

    def alter(self, number: int, point: Point) -> None:
        """Replace a trial's point with what was really made."""
        self._storage.alter(number, point)
        self._translator.vouch_for(point)
        self.records[number] = replace(self.records[number], point=point)

    def claim_on(self, record: Record) -> Claim:
        """Who holds a trial."""
        return self._storage.claim_on(record.id)

    def set_claim(self, record: Record, claim: Claim) -> None:
        """Change who holds a trial."""
        self._storage.set_claim(record.id, claim)


class Ledger:
    """Keeps each outcome in memory until the storage has it, and tries again at the next write."""

    def __init__(self, storage: Storage, translator: Translator) -> None:
        self._storage = storage
        self._translator = translator
        self._lock = threading.RLock()
        self._last_seen: list[Record] = []
        self._unsaved: dict[int, Outcome] = {}
        self._unsaved_points: dict[int, Point] = {}
        self.read()  # so that a damaged file is refused now

    @property
    def n_unsaved(self) -> int:
        """How many outcomes are in memory alone."""
        return len(self._unsaved)

    def last_seen(self) -> list[Record]:
        """The trials as far as they are known without touching the storage."""
        with self._lock:
            records = self._last_seen.copy()
            for number, outcome in self._unsaved.items():
                records[number] = replace(records[number], outcome=outcome)
            for number, point in self._unsaved_points.items():
                records[number] = replace(records[number], point=point)
            return records

    def read(self) -> list[Record]:
        """The trials, with what others have done."""
        with self._lock:
            with self._storage.transaction(write=False):
                stored = self._storage.read()
            self._last_seen = self._translator(stored)
            return self.last_seen()

    @contextmanager
    def write(self, wait: bool = True) -> Iterator[Page]:
        """The current trials, to change. If the block raises, nothing has changed."""
        with self._lock:
            with self._storage.transaction(write=True, wait=wait):
                page = Page(self._storage, self._translator)
                for number, outcome in self._unsaved.items():
                    page.settle(number, outcome)
                for number, point in self._unsaved_points.items():
                    page.alter(number, point)
                yield page
            self._last_seen = page.records
            self._unsaved.clear()
            self._unsaved_points.clear()

    def settle(self, number: int, outcome: Outcome, point: Point | None = None) -> None:
        """Set the outcome of a seen trial, and perhaps its point. They are kept if this raises."""
        with self._lock:
            if point is not None:
                self._unsaved_points[number] = point
            self._unsaved[number] = outcome
            with self.write():
                pass
