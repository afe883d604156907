"""How much of the machine this process may use. A container sees all of its host's, but has limits."""

import os
from contextlib import suppress
from pathlib import Path

import psutil

LIMITS = Path("/sys/fs/cgroup")
"""A file here reads "max" where there is no limit."""


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with suppress(OSError, ValueError):
        quota, period = map(int, (LIMITS / "cpu.max").read_text().split())
        return min(cores, -(-quota // period))
    return cores


def usable_memory() -> int:
    total = psutil.virtual_memory().total
    with suppress(OSError, ValueError):
        return min(total, int((LIMITS / "memory.max").read_text()))
    return total
