"""How much of the machine this process may use. A container sees all of its host's, but has limits."""

import os
import socket
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
from time import monotonic

import psutil

LIMITS = Path("/sys/fs/cgroup")
"""A file here reads "max", -1 or a huge number where there is no limit."""
OWN_CGROUPS = Path("/proc/self/cgroup")
BOOT_ID = Path("/proc/sys/kernel/random/boot_id")
"""The containers of one machine have their own host names, and share this."""
_CACHE_SECONDS = 5
"""Reading the limits would slow a small job, but a container may be resized while it runs."""


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min([cores, *_core_quotas(LIMITS, _period())])


def usable_memory() -> int:
    return min([_machine_bytes(_period()), *_memory_quotas(LIMITS, _period()).values()])


def memory_limits() -> dict[str, int]:
    """Return the bytes of the machine, and of each cgroup that limits this process to less.

    Processes that share one of these, in whatever containers, find it under the same name.
    """
    machine, total = socket.gethostname(), psutil.virtual_memory().total
    with suppress(OSError):
        machine = BOOT_ID.read_text().strip()
    quotas = _memory_quotas(LIMITS, _period()).items()
    return {machine: total} | {f"{machine}/{inode}": limit for inode, limit in quotas if limit < total}


def _period() -> int:
    """Return a key under which limits are cached, which changes every few seconds."""
    return int(monotonic() // _CACHE_SECONDS)


@lru_cache(maxsize=1)
def _machine_bytes(period: int) -> int:
    return int(psutil.virtual_memory().total)


@lru_cache(maxsize=1)
def _core_quotas(root: Path, period: int) -> list[int]:
    quotas = []
    for group in _cgroups(root, "cpu"):
        for names in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
            with suppress(OSError, ValueError):
                quota, span = (int(word) for name in names for word in (group / name).read_bytes().split())
                if quota > 0:
                    quotas.append(-(-quota // span))
    return quotas


@lru_cache(maxsize=1)
def _memory_quotas(root: Path, period: int) -> dict[int, int]:
    """Return each cgroup's bytes by its inode. Every container sees its own cgroup at the same path."""
    quotas: dict[int, int] = {}
    for group in _cgroups(root, "memory"):
        for name in ("memory.max", "memory.high", "memory.limit_in_bytes"):
            with suppress(OSError, ValueError):
                limit, inode = int((group / name).read_bytes()), group.stat().st_ino
                quotas[inode] = min(limit, quotas.get(inode, limit))
    return quotas


@cache
def _cgroups(root: Path, controller: str) -> list[Path]:
    """Return the folders of this process's cgroup and of those above it, whose limits hold too."""
    mount, own = root, "/"
    with suppress(OSError):
        for line in OWN_CGROUPS.read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            # Version 1 mounts each controller apart. Version 2 has one line, which names none.
            if controller in controllers.split(","):
                mount, own = root / controller, path
                break
            if not controllers:
                own = path
    # A container may be told its path on the host, and have only the last folder of it mounted.
    inner = Path(own.lstrip("/"))
    return [mount / part for part in (inner, *inner.parents) if (mount / part).is_dir()]
