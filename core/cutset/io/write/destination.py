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
_HAS_DESCRIPTORS = _DESCRIPTORS.exists()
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
    path = destination if isinstance(destination, Path) else Path(destination)
    path, partial = path.resolve() if path.is_symlink() else path.absolute(), None
    try:
        if (unnamed := _unnamed_file(folder := path.parent)) is None:
            _remove_abandoned(folder)
        with unnamed or (partial := _partial_name(folder)).open("xb") as held:
            descriptor = held.fileno()
            if path.exists():
                (partial or _DESCRIPTORS / str(descriptor)).chmod(path.stat().st_mode & 0o777)
            # The caller may close its file, and one with no name would then be gone.
            with open(descriptor, "wb", closefd=False) as file:
                yield file
            if flush:
                os.fsync(descriptor)
            if unnamed:
                try:
                    _link(descriptor, path)
                except FileExistsError:
                    _link(descriptor, partial := _partial_name(folder))
        if partial:
            partial.replace(path)
    except OSError as error:
        if error.errno is not None:
            error.filename = os.fspath(destination)
            del error.filename2
        raise
    finally:
        if partial:
            partial.unlink(missing_ok=True)


def _partial_name(folder: Path) -> Path:
    return folder / f".cutset-{token_hex(6)}.partial"


def _link(descriptor: int, path: Path) -> None:
    # Python follows the link only if it is also given a descriptor, which it then ignores.
    os.link(f"{_DESCRIPTORS}/{descriptor}", path, src_dir_fd=descriptor)


def _unnamed_file(folder: Path) -> IO[bytes] | None:
    """Open a file that goes with its process, even a killed one, if the file system has such files."""
    if sys.platform == "linux" and _HAS_DESCRIPTORS:
        with suppress(OSError):
            return os.fdopen(os.open(folder, os.O_TMPFILE | os.O_WRONLY, 0o666), "wb", 0)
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
