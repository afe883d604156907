"""The folder or bucket that holds uploads, graphs, results and checkpoints."""

import ctypes
import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from secrets import token_hex
from typing import Any, BinaryIO

from fsspec.core import url_to_fs
from fsspec.implementations.local import LocalFileSystem

MARKER = "cutset.json"
"""The file that gives the version of the layout, and the database that the storage belongs to."""
_DISK = LocalFileSystem()
_FLUSH_TOGETHER_FROM = 8
"""Flushing a small entry's files one by one takes longer than its job, so many share one flush."""


def is_local(url: str) -> bool:
    return "://" not in url


def locate(url: str, options: Mapping[str, Any]) -> tuple[Any, str]:
    """Return the fsspec file system of a path or URL, and the path within it."""
    if is_local(url):
        return _DISK, url
    # Other processes write here too, so a remembered listing would be wrong.
    filesystem, path = url_to_fs(url, **{**options, "use_listings_cache": False})
    return filesystem, path


@contextmanager
def writing(url: str, options: Mapping[str, Any], *, durable: bool = True) -> Iterator[BinaryIO]:
    """Write a file that appears whole or not at all. Only a `durable` one survives a power cut."""
    if not is_local(url):
        filesystem, path = locate(url, options)
        # Committing apart takes S3 three requests even for a small file, and a scratch file can do without.
        remote = filesystem.open(path, "wb", autocommit=not durable)
        try:
            yield remote
            remote.close()
            if durable:
                remote.commit()
        except BaseException:
            # Closing would upload what is buffered, only for it to be thrown away.
            remote.closed = True
            with suppress(Exception):
                remote.discard()
            raise
        return
    target = Path(url)
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f"{target.name}.{token_hex(4)}.partial")
    try:
        with partial.open("wb") as file:
            yield file
        flush_files([partial] * durable)
        partial.replace(target)
        flush_files([target.parent] * durable)
    finally:
        partial.unlink(missing_ok=True)


@dataclass(frozen=True)
class Store:
    """Files are named `area/entry`. An entry is written once, under a name that is never used again."""

    root: str
    """An absolute path, or a URL such as `s3://bucket/prefix`."""
    options: Mapping[str, Any] = field(default_factory=dict, repr=False)
    """For fsspec: the endpoint and credentials of remote storage."""

    def url(self, name: str) -> str:
        return f"{self.root}/{name}"

    def options_for(self, url: str) -> Mapping[str, Any]:
        """Return the options for a source or an output. They suit only S3 and the storage's own kind."""
        return (
            self.options if url.startswith(("s3://", "s3a://", f"{self.root.partition(':')[0]}://")) else {}
        )

    def locate(self, name: str) -> tuple[Any, str]:
        return locate(self.url(name), self.options)

    def read(self, name: str) -> bytes | None:
        """Return a small file, or None if there is none."""
        filesystem, path = self.locate(name)
        try:
            return bytes(filesystem.cat_file(path))
        except FileNotFoundError:
            return None

    def is_reachable(self) -> bool:
        """Tell whether the storage is there. A folder whose disk is not mounted has no marker."""
        with suppress(Exception):
            return self.read(MARKER) is not None
        return False

    def write(self, name: str, content: bytes) -> None:
        with writing(self.url(name), self.options) as file:
            file.write(content)

    def entries(self, area: str) -> list[str]:
        """Return the names of the files and folders directly in `area`."""
        filesystem, path = self.locate(area)
        try:
            # Some S3 servers go on listing a folder after its last object has gone.
            found = filesystem.ls(path, detail=False) if is_local(self.root) else filesystem.find(path)
        except FileNotFoundError:
            return []
        inside = (name.removeprefix(f"{path}/") for name in found if not name.endswith("/"))
        return sorted({f"{area}/{name.partition('/')[0]}" for name in inside})

    def remove(self, name: str) -> None:
        filesystem, path = self.locate(name)
        with suppress(FileNotFoundError):
            filesystem.rm(path, recursive=True)

    def discard(self, names: Iterable[str]) -> None:
        """Remove entries that no record names. Whatever cannot be removed now is left to the janitor."""
        for name in names:
            with suppress(Exception):
                self.remove(name)

    def flush(self, names: Iterable[str]) -> None:
        """Make entries survive a power cut, before a record names them."""
        if not is_local(self.root):
            return
        entries = [Path(self.url(name)) for name in names]
        if len(entries) >= _FLUSH_TOGETHER_FROM and sys.platform == "linux":
            _flush_filesystem(self.root)
            return
        flush_files(file for entry in entries if entry.is_dir() for file in entry.iterdir())
        flush_files([*entries, *{entry.parent for entry in entries}])


def flush_files(paths: Iterable[Path]) -> None:
    for path in paths:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _flush_filesystem(folder: str) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        if ctypes.CDLL(None, use_errno=True).syncfs(descriptor):
            raise OSError(number := ctypes.get_errno(), os.strerror(number), folder)
    finally:
        os.close(descriptor)
