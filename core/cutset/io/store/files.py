"""Opening stored files. fsspec takes longer over a local path than the system does over a small file."""

from pathlib import Path
from typing import IO

from fsspec import AbstractFileSystem
from fsspec.implementations.local import LocalFileSystem


def open_file(filesystem: AbstractFileSystem, path: str, mode: str) -> IO[bytes]:
    """Open a file in the mode "rb" or "wb"."""
    if _is_on_disk(filesystem, path):
        return open(path, mode)  # noqa: PTH123
    # S3 would otherwise read tens of megabytes ahead of each row group.
    file: IO[bytes] = filesystem.open(path, mode, **({"cache_type": "none"} if mode == "rb" else {}))
    return file


def read_range(filesystem: AbstractFileSystem, path: str, start: int, length: int) -> bytes:
    if not _is_on_disk(filesystem, path):
        return bytes(filesystem.cat_file(path, start=start, end=start + length))
    with open_file(filesystem, path, "rb") as file:
        file.seek(start)
        return file.read(length)


def make_folder(filesystem: AbstractFileSystem, path: str) -> None:
    if _is_on_disk(filesystem, path):
        Path(path).mkdir(parents=True, exist_ok=True)
    else:
        filesystem.makedirs(path, exist_ok=True)


def _is_on_disk(filesystem: AbstractFileSystem, path: str) -> bool:
    return type(filesystem) is LocalFileSystem and path.startswith("/")
