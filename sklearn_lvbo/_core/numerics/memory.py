"""Refusing work that the machine's memory cannot hold."""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

OVERRIDE = "SKLEARN_LVBO_MEMORY_GB"
_GIGABYTE = 1e9
_USABLE_SHARE = 0.8

_MEMBERSHIP = Path("/proc/self/cgroup")
_GROUPS = Path("/sys/fs/cgroup")


def _group_limits() -> Iterator[int]:
    """The limits of this process's control groups and their parents, in both Linux layouts."""
    lines = _MEMBERSHIP.read_text().splitlines() if _MEMBERSHIP.exists() else []
    for line in lines:
        own = Path(line.split(":", 2)[-1].lstrip("/"))
        for group in (own, *own.parents):
            files = (
                _GROUPS / group / "memory.max",
                _GROUPS / "memory" / group / "memory.limit_in_bytes",
            )
            for file in files:
                with suppress(ValueError, OSError):  # no limit, or no such group
                    yield int(file.read_text())


def _stated_limit(text: str) -> float:
    with suppress(ValueError):
        if float(text) > 0:
            return float(text) * _GIGABYTE
    raise ValueError(f"{OVERRIDE} must be a positive number of gigabytes; got {text!r}.")


def memory_limit() -> float:
    """Bytes that a fit may use: what the user states, or most of the least limit."""
    if stated := os.environ.get(OVERRIDE):
        return _stated_limit(stated)
    limits = [psutil.virtual_memory().total, *_group_limits()]
    if sys.platform != "win32":
        import resource

        limits.append(resource.getrlimit(resource.RLIMIT_AS)[0])
    return _USABLE_SHARE * min(limit for limit in limits if limit > 0)


def require_memory(n_bytes: float, task: str, cure: str) -> None:
    """Raise MemoryError, before anything is allocated, if the estimate does not fit."""
    limit = memory_limit()
    if n_bytes > limit:
        raise MemoryError(
            f"{task} needs about {n_bytes / _GIGABYTE:,.1f} GB of memory, and "
            f"{limit / _GIGABYTE:,.1f} GB can be used here. {cure} If that limit is wrong, set "
            f"{OVERRIDE}."
        )


def curvature_bytes(q: int) -> float:
    """For the q x q matrices of a block of rows."""
    return 8.0 * 1024 * int(q) ** 2


def sparse_fit_bytes(n: int, d: int, q: int, m: int, gaps: int, pairs: bool) -> float:
    """An upper estimate for a fit through m points. ``pairs`` is for the closed-form Psi2."""
    data = n * d * (8 + 2 * bool(gaps))
    solver = 8 * 70 * n * q  # L-BFGS keeps twenty vectors of means and variances, and copies
    matrices = 8 * m * m * (16 + 8 * gaps + (12 * (2 * q + 1) if pairs else 0))
    return float(data + solver + matrices + curvature_bytes(q) + 8 * 8 * m * (d + 5000))


def exact_fit_bytes(n: int, d: int, q: int) -> float:
    """An upper estimate for an exact fit on n rows."""
    return 8.0 * n * (10 * n + 8 * d + 40 * q) + curvature_bytes(q)
