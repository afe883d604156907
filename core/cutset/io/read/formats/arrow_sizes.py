"""What the batches of an Arrow file or stream unpack to, found without unpacking them.

Arrow's reader allocates a whole batch before it tells its size. So the few fields that give the sizes are
read here from the FlatBuffers of the format's Message.fbs and File.fbs.
"""

import os
import struct
from collections.abc import Iterator
from typing import IO, Any, NamedTuple

import pyarrow as pa

FILE_SIGNATURE = b"ARROW1"
_DICTIONARY_BATCH, _RECORD_BATCH = 2, 3
_CONTINUATION = -1


class ArrowSizes(NamedTuple):
    rows: int
    total_bytes: int
    held_bytes: int
    """The most that a reader holds at once: the dictionaries and the largest batch."""


class _Table(NamedTuple):
    """A table of a FlatBuffer, whose fields are numbered in the order that its schema declares them."""

    data: bytes
    start: int

    @classmethod
    def root(cls, data: bytes) -> "_Table":
        return cls(data, struct.unpack_from("<I", data)[0])

    def number(self, field: int, code: str) -> int:
        place = self._place(field)
        return 0 if place is None else self._read(code, place)

    def table(self, field: int) -> "_Table | None":
        place = self._place(field)
        return None if place is None else _Table(self.data, place + self._read("I", place))

    def structs(self, field: int, layout: str) -> Iterator[tuple[Any, ...]]:
        if (vector := self.table(field)) is not None:
            start, size = vector.start + 4, self._read("I", vector.start) * struct.calcsize(layout)
            yield from struct.iter_unpack(layout, self.data[start : start + size])

    def _place(self, field: int) -> int | None:
        offsets, entry = self.start - self._read("i", self.start), 4 + 2 * field
        offset = self._read("H", offsets + entry) if entry < self._read("H", offsets) else 0
        return self.start + offset if offset else None

    def _read(self, code: str, place: int) -> int:
        return int(struct.unpack_from(f"<{code}", self.data, place)[0])


def arrow_sizes(file: IO[bytes]) -> ArrowSizes:
    rows = dictionaries = batches = largest = 0
    try:
        for message, body in _messages(file):
            kind, header = message.number(1, "B"), message.table(2)
            if header and kind == _DICTIONARY_BATCH and (values := header.table(1)):
                dictionaries += _unpacked_bytes(file, message, values, body)
            elif header and kind == _RECORD_BATCH:
                size = _unpacked_bytes(file, message, header, body)
                rows, batches, largest = (
                    rows + max(header.number(0, "q"), 0),
                    batches + size,
                    max(largest, size),
                )
    except (struct.error, OverflowError):
        raise pa.ArrowInvalid("a message is cut short or damaged") from None
    return ArrowSizes(rows, dictionaries + batches, dictionaries + largest)


def _messages(file: IO[bytes]) -> Iterator[tuple[_Table, int]]:
    """Yield each message's metadata and where its body starts."""
    end = file.seek(0, os.SEEK_END)

    def read(start: int, size: int) -> bytes:
        if not 0 <= start <= start + size <= end:
            raise struct.error
        file.seek(start)
        return file.read(size)

    def message_at(start: int) -> tuple[_Table, int] | None:
        (size,) = struct.unpack("<i", read(start, 4))
        if size == _CONTINUATION:
            (size,) = struct.unpack("<i", read(start := start + 4, 4))
        return (_Table.root(read(start + 4, size)), start + 4 + size) if size else None

    if read(0, len(FILE_SIGNATURE)) == FILE_SIGNATURE:
        (size,) = struct.unpack("<i", read(end - 10, 4))
        footer = _Table.root(read(end - 10 - size, size))
        for start, metadata_bytes, _ in (*footer.structs(2, "<qi4xq"), *footer.structs(3, "<qi4xq")):
            if found := message_at(start):
                yield found[0], start + metadata_bytes
        return
    start = 0
    while start < end and (found := message_at(start)):
        yield found
        start = found[1] + max(found[0].number(3, "q"), 0)


def _unpacked_bytes(file: IO[bytes], message: _Table, batch: _Table, body: int) -> int:
    """Return the bytes of a batch's body, and if it is compressed, those that its buffers declare too."""
    size = max(message.number(3, "q"), 0)
    for offset, length in batch.structs(2, "<qq") if batch.table(3) else ():
        if length >= 8:
            file.seek(body + offset)
            size += max(struct.unpack("<q", file.read(8))[0], 0)
    return size
