"""Room that is kept on a SQLite database's disk, so that jobs can end and be deleted when the disk is full.

Deleting a record is a write too, and a record's files go only after it. So the room has two parts. The
write-ahead log is allocated ahead, which no other writer can take. And a file beside the database is given up
for as long as a transaction lasts, which serves large transactions and lets the database itself grow.
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Lock

LEAST_FREE_BYTES = 2**20
"""A disk with less room counts as full."""
LOG_BYTES = 6 * 2**20
"""SQLite starts its log over once that has 4 MB."""
LEAST_BYTES, MOST_BYTES = 2**22, 2**28
"""Between these, the file is as large as the database, since one deletion may rewrite much of it."""


class DiskReserve:
    def __init__(self, database: Path) -> None:
        self._database = database
        self.path = database.with_name(f"{database.stem}.reserve")
        self._resizing = Lock()

    def create(self) -> None:
        """Keep the reserve from the next transaction on, whichever process makes it."""
        if hasattr(os, "posix_fallocate"):
            with suppress(OSError):
                self.path.touch(0o600)

    @property
    def is_full(self) -> bool:
        """Whether the disk would have next to no room once the reserve was whole."""
        with self._resizing, suppress(OSError):
            return self._spare_bytes() < 0
        return False

    @contextmanager
    def lent(self) -> Iterator[None]:
        """Give up the file during a transaction if the disk is nearly full, and take back what is left."""
        with self._resizing, suppress(OSError):
            if self._free_bytes() < self._wanted_bytes():
                os.truncate(self.path, 0)
        try:
            yield
        finally:
            with self._resizing, suppress(OSError):
                held = self.path.stat().st_size
                _allocate(self.path, min(self._wanted_bytes(), held + self._free_bytes()))

    def allocate_log(self) -> None:
        """Call this with the write lock held. SQLite ignores the zeros after its last entry."""
        log = Path(f"{self._database}-wal")
        with suppress(OSError):
            # The room that an operator has just made goes to the queue first.
            if 0 < LOG_BYTES - log.stat().st_size < self._spare_bytes() / 2:
                _allocate(log, LOG_BYTES)

    def _spare_bytes(self) -> int:
        return self._free_bytes() + self.path.stat().st_size - self._wanted_bytes() - LEAST_FREE_BYTES

    def _free_bytes(self) -> int:
        return shutil.disk_usage(self.path.parent).free

    def _wanted_bytes(self) -> int:
        return min(max(self._database.stat().st_size, LEAST_BYTES), MOST_BYTES)


def _allocate(path: Path, size: int) -> None:
    if (held := path.stat().st_size) < size:
        with path.open("r+b") as file:
            os.posix_fallocate(file.fileno(), held, size - held)
