"""Who is evaluating a pending trial, so that threads and processes can share a study file.

The holder of a lease locks a file beside the study. The operating system drops that lock when the
process dies, so no clock or host name is needed to tell a live holder from a dead one.
"""

import os
import re
import secrets
import weakref
from contextlib import suppress
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from .record import Contents

RUN = "run"  # one call of minimize
ASK = "ask"  # a Study, whose user evaluates the trials

_OWNER = re.compile(rf"({RUN}|{ASK})-[0-9a-f]+")  # older formats name a process, and hold no lock
_process_of: dict[
    str, int
] = {}  # by the owners that were made here; a forked process has another id


def _lock_of(study: Path, owner: str) -> BaseFileLock:
    return FileLock(f"{study}-{owner}.lock", timeout=0, thread_local=False)


def _remove(lock: BaseFileLock) -> None:
    lock.release()
    with suppress(OSError):  # on Windows, another process may be testing it
        os.remove(lock.lock_file)


def _release(lock: BaseFileLock, owner: str) -> None:
    if _process_of.pop(owner) == os.getpid():
        _remove(lock)


class Lease:
    """Lasts until ``close``, or as long as the object. A study in memory needs none."""

    def __init__(self, study: Path | None, kind: str) -> None:
        self.owner = ""
        if study is not None:
            self.owner = f"{kind}-{secrets.token_hex(8)}"
            lock = _lock_of(study, self.owner)
            lock.acquire()
            _process_of[self.owner] = os.getpid()
            self._finalizer = weakref.finalize(self, _release, lock, self.owner)

    def close(self) -> None:
        """Leave its trials to others."""
        if self.owner:
            self._finalizer()


def _deaths_of(study: Path, owner: str) -> int | None:
    """None while the owner is at work. Otherwise 1 for a run that died, and else 0."""
    if _process_of.get(owner) == os.getpid():
        return None if owner.startswith(RUN) else 0  # this program may go from ask to minimize
    lock = _lock_of(study, owner) if _OWNER.fullmatch(owner) else None
    if lock is None or not os.path.exists(lock.lock_file):
        return 0
    try:
        lock.acquire()
    except (Timeout, PermissionError):
        return None
    _remove(lock)
    return int(owner.startswith(RUN))


def free_abandoned(study: Path, contents: Contents) -> None:
    """Take pending trials from the owners that are gone."""
    owned = [record for record in contents.pending if record.owner]
    deaths = {owner: _deaths_of(study, owner) for owner in {record.owner for record in owned}}
    for record in owned:
        if (died := deaths[record.owner]) is not None:
            contents.update(record.id, owner="", deaths=record.deaths + died)
