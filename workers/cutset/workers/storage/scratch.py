"""Scratch files in the service's storage, through which tasks on different workers exchange arrays."""

from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cutset.core.blocks.exchange import ArrayRef, Bytes
from cutset.core.errors import CutsetError
from cutset.workers.storage.store import Store, flush_files, is_local, writing

_UPLOAD_BYTES = 2**23
_REQUESTS_AT_ONCE = 8


class ScratchLost(CutsetError):
    """What earlier stages left is gone or does not fit, although the storage works."""

    code = "file_unusable"


@dataclass(frozen=True)
class StoredScratch:
    store: Store
    folder: str
    """Its files do not survive a power cut unless they are flushed."""

    def write(self, name: str, chunks: Iterable[Bytes]) -> None:
        with writing(self.store.url(f"{self.folder}/{name}"), self.store.options, durable=False) as file:
            for chunk in chunks:
                # A remote file keeps a copy of all that one call gives it.
                for start in range(0, len(chunk), _UPLOAD_BYTES):
                    file.write(chunk[start : start + _UPLOAD_BYTES].data)

    def read(self, records: Sequence[ArrayRef]) -> list[Bytes]:
        try:
            return self._read(records)
        except FileNotFoundError as error:
            if not self.store.is_reachable():
                raise
            raise ScratchLost(f"a scratch file is missing: {error}") from error

    def names(self) -> list[str]:
        return [entry.rpartition("/")[2] for entry in self.store.entries(self.folder)]

    def flush(self, *, without: Collection[str]) -> None:
        """Make the files survive a power cut."""
        if is_local(self.store.root) and (folder := Path(self.store.url(self.folder))).is_dir():
            kept = (
                file for file in folder.iterdir() if file.name not in without and file.suffix != ".partial"
            )
            flush_files([*kept, folder])

    def _read(self, records: Sequence[ArrayRef]) -> list[Bytes]:
        filesystem, folder = self.store.locate(self.folder)
        ranges = [(f"{folder}/{name}", start, stop) for name, start, stop in records]
        contents: list[Bytes] = []
        if is_local(self.store.root):
            contents += (
                np.fromfile(path, np.uint8, stop - start, offset=start) for path, start, stop in ranges
            )
        for first in range(len(contents), len(ranges), _REQUESTS_AT_ONCE):
            paths, starts, stops = map(list, zip(*ranges[first : first + _REQUESTS_AT_ONCE], strict=True))
            for reply in filesystem.cat_ranges(paths, starts, stops):
                if isinstance(reply, Exception):
                    raise reply
                contents.append(np.frombuffer(reply, np.uint8).copy())
        for content, (path, start, stop) in zip(contents, ranges, strict=True):
            if len(content) != stop - start:
                raise OSError(f"the scratch file {path} is cut short")
        return contents

    def remove(self, names: Collection[str]) -> None:
        filesystem, path = self.store.locate(self.folder)
        # What cannot be removed now goes with the folder.
        with suppress(Exception):
            filesystem.rm([f"{path}/{name}" for name in names])
