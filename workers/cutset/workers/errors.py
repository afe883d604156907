"""The ways that a task ends without an answer, and the one line that a user is told."""

import errno
import logging

from cutset.core.errors import CutsetError, InputError, OutOfMemory
from cutset.io.read.first_rows import FirstRows
from cutset.workers.storage.store import Store

logger = logging.getLogger(__name__)

_NO_SPACE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_LASTING = (FileNotFoundError, IsADirectoryError, NotADirectoryError, PermissionError)
MAX_EXCUSED_CRASHES = 10
"""So many `Collateral` crashes spend no retry. Work that is present at yet more is probably their cause."""


class Interrupted(CutsetError):
    """The task was cut off through no fault of its own, and can run again without spending a retry."""

    code = "interrupted"


class HandedBack(Interrupted):
    """The attempt was sent to a worker in a group, and never begun."""


class NeedsFreshWorker(Interrupted):
    """The task was not begun, since its worker holds too much memory from earlier work."""


class Crashed(CutsetError):
    """The worker died. The task may be the cause, so its retries are bounded."""

    code = "worker_crashed"


class Collateral(Crashed):
    """The worker froze, or died while it also ran other work. That says little against the task."""


class Abandoned(Collateral):
    """The worker's host went silent. It may wake and go on writing, so the whole attempt is made again."""


class FileFailed(Crashed):
    """Reading or writing one file failed, perhaps only for now, while the storage as a whole works."""

    code = "file_failed"


class FileUnusable(CutsetError):
    """One file is missing or forbidden while the storage works, which trying again would not change."""

    code = "file_unusable"


class StorageFailed(Crashed):
    """The storage cannot be reached. The queue waits until it is back."""

    code = "storage_failed"


class StorageFull(CutsetError):
    """There is no room left for a file."""

    code = "storage_full"


class PreviewRefused(InputError):
    """The file of a preview cannot be imported. This has the message and the code of the cause."""

    first_rows: FirstRows | None = None


class InternalError(CutsetError):
    """A fault in Cutset. The log has the traceback."""

    code = "internal_error"


def is_io_error(error: BaseException) -> bool:
    # The S3 client raises its own errors when it cannot reach the server.
    return isinstance(error, OSError) or type(error).__module__.startswith("botocore")


def explain(error: BaseException, store: Store | None = None) -> CutsetError:
    """Return any error as one of Cutset's, without the traceback that would keep a task's arrays alive.

    On a worker, an error of input or output may come from a user's source or the worker's own disk. So it
    counts as an outage only if `store` does not answer either. A caller that opens no other files gives none.
    """
    if isinstance(error, CutsetError):
        error.__cause__ = error.__context__ = None
        return error.with_traceback(None)
    if isinstance(error, MemoryError):
        return OutOfMemory("the worker ran out of memory")
    if isinstance(error, OSError) and error.errno in _NO_SPACE:
        return StorageFull("the disk is full: free some space and try again")
    if not is_io_error(error):
        logger.error("unexpected error", exc_info=error)
        return InternalError(f"internal error: {type(error).__name__}: {error}")
    if store is None or not store.is_reachable():
        return StorageFailed(f"the storage failed: {error}")
    kind = FileUnusable if isinstance(error, _LASTING) else FileFailed
    return kind(f"a file could not be read or written: {error}")


def gave_up(error: Crashed, tries: int) -> CutsetError:
    """Return the error with which work fails once it has spent its retries. It keeps the code."""
    final = CutsetError(f"{error} (tried {'once' if tries == 1 else f'{tries} times'})")
    final.code = error.code
    return final
