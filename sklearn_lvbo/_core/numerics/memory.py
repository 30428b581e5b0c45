"""Refusing work that the machine's memory cannot hold."""

import os
import sys
from contextlib import suppress
from pathlib import Path


def memory_limit() -> float:
    """Bytes that this process may use: the least of the limits that can be read."""
    limits = [float("inf")]
    with suppress(AttributeError, ValueError, OSError):
        limits.append(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"))
    for name in ("memory.max", "memory/memory.limit_in_bytes"):
        with suppress(ValueError, OSError):
            limits.append(int(Path("/sys/fs/cgroup", name).read_text()))
    if sys.platform != "win32":
        import resource

        limits.append(resource.getrlimit(resource.RLIMIT_AS)[0])
    known = min(limit for limit in limits if limit > 0)
    return known if known < float("inf") else 16e9


def require_memory(n_bytes: float, task: str, cure: str) -> None:
    """Raise MemoryError, before anything is allocated, if the estimate does not fit."""
    limit = 0.8 * memory_limit()
    if n_bytes > limit:
        raise MemoryError(
            f"{task} needs about {n_bytes / 1e9:,.1f} GB of memory, and {limit / 1e9:,.1f} GB "
            f"can be used here. {cure}"
        )


def sparse_fit_bytes(n: int, d: int, q: int, m: int, gaps: int, pairs: bool) -> float:
    """An upper estimate for a fit through m points. ``pairs`` is for the closed-form Psi2."""
    data = n * d * (8 + 2 * bool(gaps))
    solver = 8 * 70 * n * q  # L-BFGS keeps twenty vectors of means and variances, and copies
    matrices = 8 * m * m * (16 + 8 * gaps + (12 * (2 * q + 1) if pairs else 0))
    return float(data + solver + matrices + 8 * 8 * m * (d + 5000))


def exact_fit_bytes(n: int, d: int) -> float:
    """An upper estimate for an exact fit on n rows."""
    return 8.0 * n * (10 * n + 8 * d)
