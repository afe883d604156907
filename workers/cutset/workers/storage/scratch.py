"""Scratch files in the service's storage, through which tasks on different workers exchange arrays."""

from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from cutset.core.blocks.exchange import ArrayRef, Bytes
from cutset.workers.storage.store import Store, is_local, writing

_UPLOAD_BYTES = 2**23
_REQUESTS_AT_ONCE = 8


@dataclass(frozen=True)
class StoredScratch:
    store: Store
    folder: str
    """It is one attempt's alone, so its files need not survive a power cut."""

    def write(self, name: str, chunks: Iterable[Bytes]) -> None:
        with writing(self.store.url(f"{self.folder}/{name}"), self.store.options, durable=False) as file:
            for chunk in chunks:
                # A remote file keeps a copy of all that one call gives it.
                for start in range(0, len(chunk), _UPLOAD_BYTES):
                    file.write(chunk[start : start + _UPLOAD_BYTES].data)

    def read(self, records: Sequence[ArrayRef]) -> list[Bytes]:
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
