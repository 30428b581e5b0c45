"""Who is evaluating a pending trial, so that threads and processes can share a study."""

import os
import socket
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count

import psutil

_CLOCK_SLACK = 10.0  # seconds by which two readings of a process's start may differ

_run_numbers = count(1)
_live_runs: set[int] = set()


def _this_host() -> str:
    return f"{zlib.crc32(socket.gethostname().encode()):08x}"


@dataclass(frozen=True)
class Owner:
    """A process and, unless it called ``ask`` itself, one call of ``minimize`` in it.

    ``started`` tells the process from a later one with the same id. Format 1 has zero there.
    """

    host: str
    pid: int
    started: int = 0
    run: int = 0

    @classmethod
    def this_process(cls, run: int = 0) -> "Owner":
        """The caller."""
        return cls(_this_host(), os.getpid(), round(psutil.Process().create_time()), run)

    @classmethod
    def parse(cls, text: str) -> "Owner":
        """The reverse of ``str``."""
        host, *numbers = text.split(":")
        return cls(host, *map(int, numbers))

    def __str__(self) -> str:
        return f"{self.host}:{self.pid}:{self.started}:{self.run}"

    def is_alive(self) -> bool:
        """Whether its process is. One on another machine cannot be asked, and counts as gone."""
        if self.host != _this_host():
            return False
        try:
            process = psutil.Process(self.pid)
            same = not self.started or abs(process.create_time() - self.started) < _CLOCK_SLACK
            return same and process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False
        except psutil.AccessDenied:
            return True

    def is_at_work(self) -> bool:
        """Whether its trials must be left to it."""
        return self.is_alive() and (self.pid != os.getpid() or self.run in _live_runs)


@dataclass(frozen=True)
class Claim:
    """A pending trial's owner, and how many earlier ones died while they held it."""

    owner: Owner | None = None
    deaths: int = 0

    def taken_by(self, owner: Owner) -> "Claim | None":
        """The claim after a takeover, or None while the present owner is at work."""
        if self.owner is None:
            return Claim(owner, self.deaths)
        if self.owner.is_at_work():
            return None
        died = bool(self.owner.run) and not self.owner.is_alive()
        return Claim(owner, self.deaths + died)


@contextmanager
def new_run() -> Iterator[Owner]:
    """An owner that is at work until the block ends."""
    number = next(_run_numbers)
    _live_runs.add(number)
    try:
        yield Owner.this_process(number)
    finally:
        _live_runs.remove(number)
