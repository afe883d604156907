"""The ways that a task ends without an answer, and the one line that a user is told."""

import errno
import logging
from collections import Counter

from cutset.core.errors import CutsetError

logger = logging.getLogger(__name__)

DISK_FULL = "the disk is full: free some space and try again"


class Interrupted(CutsetError):
    """The task was cut off through no fault of its own, and can run again for free."""


class Crashed(CutsetError):
    """The worker died or the storage failed. The task may be the cause, so its retries are bounded."""


class StorageFailed(Crashed):
    """Reading or writing a file failed, perhaps only for now."""


class StorageFull(CutsetError):
    """There is no room left for a file."""


class InternalError(CutsetError):
    """A fault in Cutset. The log has the traceback."""


def is_storage_error(error: BaseException) -> bool:
    # The S3 client raises its own errors when it cannot reach the server.
    return isinstance(error, OSError) or type(error).__module__.startswith("botocore")


def explain(error: BaseException) -> CutsetError:
    """Return any error as one of Cutset's, without the traceback that would keep a task's arrays alive."""
    if isinstance(error, CutsetError):
        error.__cause__ = error.__context__ = None
        return error.with_traceback(None)
    if isinstance(error, MemoryError):
        return CutsetError("the worker ran out of memory")
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return StorageFull(DISK_FULL)
    if is_storage_error(error):
        return StorageFailed(f"the storage failed: {error}")
    logger.error("unexpected error", exc_info=error)
    return InternalError(f"internal error: {type(error).__name__}: {error}")


def gave_up(error: Crashed, tries: int) -> str:
    return f"{error} (tried {'once' if tries == 1 else f'{tries} times'})"


class Retries:
    """Decides which of a driver's tasks are sent again."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._crashes: Counter[str] = Counter()

    def allow(self, key: str, error: BaseException | None) -> bool:
        """Say whether the task `key` was lost and is to run again. Raise once it has crashed too often."""
        if isinstance(error, StorageFailed):
            # The dispatcher queues the whole attempt again, and waits for the storage to come back.
            return False
        if isinstance(error, Crashed):
            self._crashes[key] += 1
            if self._crashes[key] > self._most:
                raise CutsetError(gave_up(error, self._crashes[key])) from None
        return isinstance(error, Crashed | Interrupted)
