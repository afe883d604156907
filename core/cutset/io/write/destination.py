"""Where a file is written: the format that its name asks for, and replacing it atomically."""

import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from secrets import token_hex
from typing import IO

from cutset.core.errors import ParameterError

Destination = str | os.PathLike[str] | IO[bytes]


def format_by_name(path: str | os.PathLike[str], formats: Collection[str], subject: str) -> str:
    """Return the one of `formats` that a file's name ends in. `subject` says what the file is for."""
    suffix = Path(path).suffix.lower().removeprefix(".")
    if suffix not in formats:
        *others, last = (f".{name}" for name in formats)
        raise ParameterError(f"{path}: the name of {subject} must end in {', '.join(others)} or {last}")
    return suffix


@contextmanager
def whole_or_nothing(destination: Destination) -> Iterator[IO[bytes]]:
    """Open a path for writing, so that it is replaced only on success. An open file is passed through."""
    if not isinstance(destination, str | os.PathLike):
        yield destination
        return
    path = Path(destination).resolve()
    partial = path.with_name(f".cutset-{token_hex(6)}.partial")
    try:
        with partial.open("xb") as file:
            if path.exists():
                partial.chmod(path.stat().st_mode & 0o777)
            yield file
        partial.replace(path)
    except OSError as error:
        if error.errno is not None:
            error.filename = os.fspath(destination)
        raise
    finally:
        partial.unlink(missing_ok=True)
