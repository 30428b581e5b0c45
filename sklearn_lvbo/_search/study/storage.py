"""What a ledger needs of the place where trials are kept, and that place in memory."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from typing import Protocol

from ..objectives.named import Goals
from ..space.point import Point
from .leases import Claim
from .record import Outcome, Record
from .round import Round


class Storage(Protocol):
    """Every other method is called within ``transaction``."""

    seed: int
    goals: Goals | None  # those of the last change; a new value is stored with the next

    def transaction(self, write: bool, wait: bool = True) -> AbstractContextManager[None]:
        """If the block raises, nothing has changed. Writers take turns, unless told not to wait."""

    def read(self) -> list[Record]:
        """All trials, by id."""

    def insert(self, record: Record, claim: Claim) -> None:
        """Keep the next trial."""

    def settle(self, number: int, outcome: Outcome) -> None:
        """Keep a trial's outcome, in place of any earlier one."""

    def alter(self, number: int, point: Point) -> None:
        """Replace a trial's point."""

    def claim_on(self, number: int) -> Claim:
        """A trial's claim."""

    def set_claim(self, number: int, claim: Claim) -> None:
        """Replace a trial's claim."""

    def read_rounds(self) -> list[Round]:
        """The rounds of a search by choice, in order."""

    def set_round(self, number: int, new: Round) -> None:
        """Keep a round, in place of any with its number."""

    def cut(self, n_rounds: int, n_trials: int) -> None:
        """Forget all but the first rounds and trials."""


class MemoryStorage:
    """Lists that last as long as the study."""

    def __init__(self, seed: int) -> None:
        self.seed = seed
        self.goals: Goals | None = None
        self._records: list[Record] = []
        self._claims: list[Claim] = []
        self._rounds: list[Round] = []

    @contextmanager
    def transaction(self, write: bool, wait: bool = True) -> Iterator[None]:
        records = self._records.copy()
        claims = self._claims.copy()
        rounds = self._rounds.copy()
        try:
            yield
        except BaseException:
            self._records = records
            self._claims = claims
            self._rounds = rounds
            raise

    def read(self) -> list[Record]:
        return self._records.copy()

    def insert(self, record: Record, claim: Claim) -> None:
        self._records.append(record)
        self._claims.append(claim)

    def settle(self, number: int, outcome: Outcome) -> None:
        self._records[number] = replace(self._records[number], outcome=outcome)

    def alter(self, number: int, point: Point) -> None:
        self._records[number] = replace(self._records[number], point=point)

    def claim_on(self, number: int) -> Claim:
        return self._claims[number]

    def set_claim(self, number: int, claim: Claim) -> None:
        self._claims[number] = claim

    def read_rounds(self) -> list[Round]:
        return self._rounds.copy()

    def set_round(self, number: int, new: Round) -> None:
        self._rounds[number : number + 1] = [new]

    def cut(self, n_rounds: int, n_trials: int) -> None:
        del self._rounds[n_rounds:]
        del self._records[n_trials:]
        del self._claims[n_trials:]
