"""Asking the operating system whether a program has a file open for writing."""

import os
import signal
import sys
from contextlib import suppress
from enum import Enum, auto
from pathlib import Path


class Writer(Enum):
    NONE = auto()
    THIS_PROCESS = auto()
    OTHER_PROCESS = auto()
    UNKNOWN = auto()
    """Only Linux tells, and only the file's owner or root."""


def writer_of(path: Path) -> Writer:
    """Return who has a file open for writing. Linux refuses a read lease on it exactly if someone does."""
    if sys.platform != "linux":
        return Writer.UNKNOWN
    import fcntl

    try:
        with path.open("rb", buffering=0) as file:
            # A writer that comes before the file is closed again would raise SIGIO, which ends a process.
            fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_UNLCK)
    except BlockingIOError:
        for descriptor in Path("/proc/self/fd").glob("*"):
            with suppress(OSError):
                if (
                    descriptor.samefile(path)
                    and fcntl.fcntl(int(descriptor.name), fcntl.F_GETFL) & os.O_ACCMODE
                ):
                    return Writer.THIS_PROCESS
        return Writer.OTHER_PROCESS
    except OSError:
        return Writer.UNKNOWN
    return Writer.NONE
