"""A source in S3, or in another store that fsspec reaches, which is copied to this host's disk."""

from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq

from cutset.core.errors import InputError
from cutset.io.read.sources import origins
from cutset.io.read.sources.globs import split_glob
from cutset.io.read.sources.origins import LONE_FILE, Listing, Origin, Stamp, read_footer
from cutset.io.text.messages import shown

_BLOCK_BYTES = 2**23
_TAIL_BYTES = 2**15
"""Enough for most Parquet footers."""
_FOOTER_THREADS = 16
_CLOCK_STEP_SECONDS = 1
"""S3 gives times in whole seconds."""


class RemoteOrigin(Origin):
    """`admit` is given the size of each download first, and `check` is called during it. Both may raise."""

    def __init__(
        self,
        filesystem: Any,
        remote_path: str,
        url: str,
        target: Path,
        admit: Callable[[int], None],
        check: Callable[[], None],
    ) -> None:
        self._filesystem, self.path = filesystem, target
        self._remote_path, self.glob = split_glob(
            remote_path, lambda path: "/" not in path or filesystem.exists(path)
        )
        self.location = url.removesuffix(remote_path.removeprefix(self._remote_path))
        self._admit, self._check = admit, check

    def list_files(self) -> Listing:
        facts, prefix = self._filesystem.info(self._remote_path), f"{self._remote_path}/"
        # An empty object may only mark the folder of the same name.
        if facts["type"] == "directory" or not facts["size"]:
            found = self._filesystem.find(prefix, detail=True)
            files = {
                name.removeprefix(prefix): _stamp(found[name]) for name in found if name.startswith(prefix)
            }
            files.pop(LONE_FILE, None)
            if files or facts["type"] == "directory":
                return self._matching(files)
        if self.glob is not None:
            raise NotADirectoryError(self.location)
        return {LONE_FILE: _stamp(facts)}

    def fetch(self, files: Listing) -> None:
        self._admit(sum(stamp.size for stamp in files.values()))
        for name, stamp in files.items():
            if name.startswith("/") or ".." in name.split("/"):
                raise InputError(f"the name {shown(name)} leads out of the folder")
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            self._copy(f"{self._remote_path}/{name}".removesuffix("/"), stamp.size, self.path / name)

    def read_footers(self, sizes: Mapping[str, int]) -> list[pq.FileMetaData | None]:
        with ThreadPoolExecutor(_FOOTER_THREADS) as pool:
            return list(pool.map(self._read_footer, sizes, sizes.values()))

    def names_in(self, location: str) -> list[str]:
        try:
            return [
                name.rstrip("/").rpartition("/")[2] for name in self._filesystem.ls(location, detail=False)
            ]
        except (FileNotFoundError, PermissionError):
            return []

    def rest_seconds(self, name: str) -> float:
        # An object appears whole, but a folder's next part may be on its way.
        return 0 if name == LONE_FILE else origins.FRESH_SECONDS + _CLOCK_STEP_SECONDS

    def _read_footer(self, name: str, size: int) -> pq.FileMetaData | None:
        def last(count: int) -> bytes:
            self._check()
            path = f"{self._remote_path}/{name}"
            return (
                bytes(self._filesystem.cat_file(path, start=max(size - count, 0), end=size)) if size else b""
            )

        # A Parquet file ends with its footer, the footer's length, and a signature.
        tail = last(_TAIL_BYTES)
        length = int.from_bytes(tail[-8:-4], "little") + 8
        if not tail.endswith(b"PAR1") or length > min(size, _BLOCK_BYTES):
            return None
        return read_footer(tail if length <= len(tail) else last(length))

    def _copy(self, remote_path: str, size: int, target: Path) -> None:
        self._check()
        if size < _BLOCK_BYTES:
            # One request gives one version, which is whole if it is shorter than what was asked for.
            content = self._filesystem.cat_file(remote_path, start=0, end=_BLOCK_BYTES) if size else b""
            if len(content) < _BLOCK_BYTES:
                target.write_bytes(content)
                return
        # Within one open file, s3fs asks for each block only if the ETag is still the same.
        with self._filesystem.open(remote_path, "rb", cache_type="none") as remote, target.open("wb") as file:
            self._admit(remote.size)
            while block := remote.read(_BLOCK_BYTES):
                self._check()
                file.write(block)


def _stamp(facts: Mapping[str, Any]) -> Stamp:
    modified = facts.get("LastModified") or facts.get("mtime")
    seconds = modified.timestamp() if isinstance(modified, datetime) else modified
    return Stamp(
        facts["size"], seconds if isinstance(seconds, int | float) else 0, facts.get("ETag", modified)
    )
