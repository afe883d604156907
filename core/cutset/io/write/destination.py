"""Where a file is written: the format that its name asks for, and replacing it atomically."""

import os
import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from secrets import token_hex
from time import time
from typing import IO

from cutset.core.errors import ParameterError

Destination = str | os.PathLike[str] | IO[bytes]

ABANDONED_SECONDS = 24 * 3600
"""A file that has been in the writing for this long has lost its writer."""
_DESCRIPTORS = Path("/proc/self/fd")
_swept_at: dict[Path, float] = {}


def format_by_name(path: str | os.PathLike[str], formats: Collection[str], subject: str) -> str:
    """Return the one of `formats` that a file's name ends in. `subject` says what the file is for."""
    suffix = Path(path).suffix.lower().removeprefix(".")
    if suffix not in formats:
        *others, last = (f".{name}" for name in formats)
        raise ParameterError(f"{path}: the name of {subject} must end in {', '.join(others)} or {last}")
    return suffix


@contextmanager
def whole_or_nothing(destination: Destination, *, flush: bool = False) -> Iterator[IO[bytes]]:
    """Open a path for writing, so that it is replaced only on success. An open file is passed through.

    With `flush`, the contents are on the disk before the path names them.
    """
    if not isinstance(destination, str | os.PathLike):
        yield destination
        return
    path = Path(destination).resolve()
    partial = path.with_name(f".cutset-{token_hex(6)}.partial")
    try:
        unnamed = _unnamed_file(path.parent)
        if unnamed is None:
            _remove_abandoned(path.parent)
        with unnamed or partial.open("xb") as held:
            descriptor = held.fileno()
            if path.exists():
                (_DESCRIPTORS / str(descriptor) if unnamed else partial).chmod(path.stat().st_mode & 0o777)
            # The caller may close its file, and one with no name would then be gone.
            with open(descriptor, "wb", closefd=False) as file:
                yield file
            if flush:
                os.fsync(descriptor)
            if unnamed:
                # Python follows the link only if it is also given a descriptor, which it then ignores.
                os.link(_DESCRIPTORS / str(descriptor), partial, src_dir_fd=descriptor)
        partial.replace(path)
    except OSError as error:
        if error.errno is not None:
            error.filename = os.fspath(destination)
            del error.filename2
        raise
    finally:
        partial.unlink(missing_ok=True)


def _unnamed_file(folder: Path) -> IO[bytes] | None:
    """Open a file that goes with its process, even a killed one, if the file system has such files."""
    if sys.platform == "linux" and _DESCRIPTORS.exists():
        with suppress(OSError):
            return os.fdopen(os.open(folder, os.O_TMPFILE | os.O_WRONLY, 0o666), "wb")
    return None


def _remove_abandoned(folder: Path) -> None:
    """Remove what killed writers left in a folder. It may be large, so a process lists it once an hour."""
    if time() - _swept_at.get(folder, 0) < 3600:
        return
    if len(_swept_at) > 1000:
        _swept_at.clear()
    _swept_at[folder] = time()
    for partial in folder.glob(".cutset-*.partial"):
        with suppress(OSError):
            if partial.stat().st_mtime < time() - ABANDONED_SECONDS:
                partial.unlink()
