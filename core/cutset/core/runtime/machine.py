"""How much of the machine this process may use. A container sees all of its host's, but has limits."""

import os
import socket
from contextlib import suppress
from functools import cache
from pathlib import Path

import psutil

LIMITS = Path("/sys/fs/cgroup")
"""A file here reads "max", -1 or a huge number where there is no limit."""
OWN_CGROUPS = Path("/proc/self/cgroup")
BOOT_ID = Path("/proc/sys/kernel/random/boot_id")
"""The containers of one machine have their own host names, and share this."""


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    for group in _cgroups(LIMITS, "cpu"):
        for names in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
            with suppress(OSError, ValueError):
                quota, period = (int(word) for name in names for word in (group / name).read_bytes().split())
                if quota > 0:
                    cores = min(cores, -(-quota // period))
    return cores


def usable_memory() -> int:
    return min(memory_limits().values())


def memory_limits() -> dict[str, int]:
    """Return the bytes of the machine, and of each cgroup that limits this process to less.

    Processes that share one of these, in whatever containers, find it under the same name.
    """
    machine, total = socket.gethostname(), psutil.virtual_memory().total
    with suppress(OSError):
        machine = BOOT_ID.read_text().strip()
    limits = {machine: total}
    for group in _cgroups(LIMITS, "memory"):
        for name in ("memory.max", "memory.high", "memory.limit_in_bytes"):
            with suppress(OSError, ValueError):
                if (limit := int((group / name).read_bytes())) < total:
                    # Each container sees its own cgroup at the same path, but with another inode.
                    key = f"{machine}/{group.stat().st_ino}"
                    limits[key] = min(limit, limits.get(key, limit))
    return limits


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
