"""The folder or bucket that holds uploads, graphs, results and checkpoints."""

import ctypes
import logging
import os
import shutil
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from math import inf
from pathlib import Path
from typing import Any, BinaryIO, cast

from fsspec.core import url_to_fs
from fsspec.implementations.local import LocalFileSystem

from cutset.io.write.destination import whole_or_nothing

logger = logging.getLogger(__name__)

AREAS = ("uploads", "graphs", "results", "checkpoints")
S3_SCHEMES = ("s3://", "s3a://")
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
    options = {**options, "use_listings_cache": False}
    if url.startswith(S3_SCHEMES):
        from cutset.workers.storage.s3 import S3

        return S3(**options), url.partition("://")[2].rstrip("/")
    filesystem, path = url_to_fs(url, **options)
    return filesystem, path


@contextmanager
def writing(
    url: str, options: Mapping[str, Any], *, durable: bool = True, block_bytes: int | None = None
) -> Iterator[BinaryIO]:
    """Write a file that appears whole or not at all. Only a `durable` one survives a power cut.

    A remote file is sent in blocks, each of which is held in memory until it has `block_bytes`.
    """
    if not is_local(url):
        filesystem, path = locate(url, options)
        # Committing apart takes S3 three requests even for a small file, and a scratch file can do without.
        remote = filesystem.open(path, "wb", block_size=block_bytes, autocommit=not durable)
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
    with whole_or_nothing(target, flush=durable) as file:
        yield cast(BinaryIO, file)
    flush_files([target.parent] * durable)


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
        return self.options if url.startswith((*S3_SCHEMES, f"{self.root.partition(':')[0]}://")) else {}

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

    @property
    def free_bytes(self) -> float:
        """The room on a folder's disk. Remote storage does not tell."""
        with suppress(OSError):
            return shutil.disk_usage(self.root).free if is_local(self.root) else inf
        return inf

    def make_private(self) -> None:
        """Close a folder's areas to other users. The folder itself is the operator's, and stays as it is."""
        for area in AREAS if is_local(self.root) else ():
            with suppress(OSError):
                (folder := Path(self.url(area))).mkdir(exist_ok=True)
                folder.chmod(folder.stat().st_mode & ~0o007)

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
        inside = (name.removeprefix(f"{path}/") for name in found if name != path and not name.endswith("/"))
        return sorted({f"{area}/{name.partition('/')[0]}" for name in inside})

    def remove(self, name: str) -> None:
        filesystem, path = self.locate(name)
        with suppress(FileNotFoundError):
            filesystem.rm(path, recursive=True)

    def discard(self, names: Iterable[str]) -> list[str]:
        """Remove entries that no record names. Return those that stay, which are left to the janitor."""
        failures: dict[str, Exception] = {}
        for name in names:
            try:
                self.remove(name)
            except Exception as error:
                failures[name] = error
        if failures:
            name, cause = next(iter(failures.items()))
            others = f" and {len(failures) - 1:,} more" if len(failures) > 1 else ""
            logger.warning("cannot remove %s%s: %s", self.url(name), others, cause)
        return list(failures)

    def flush(self, names: Iterable[str]) -> None:
        """Make entries survive a power cut, before a record names them."""
        if not is_local(self.root):
            return
        entries = [Path(self.url(name)) for name in names]
        if len(entries) >= _FLUSH_TOGETHER_FROM and sys.platform == "linux":
            flush_filesystem(self.root)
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


def flush_filesystem(folder: str) -> None:
    """Flush all that has been written to a folder's disk."""
    if sys.platform != "linux":
        os.sync()
        return
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        if ctypes.CDLL(None, use_errno=True).syncfs(descriptor):
            raise OSError(number := ctypes.get_errno(), os.strerror(number), folder)
    finally:
        os.close(descriptor)
