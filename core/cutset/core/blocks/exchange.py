"""How tasks exchange arrays: each writes them to a scratch file, and returns only a reference to it.

Sharded imports, sharded jobs and indexes all move their data in this way. The driver passes the references
on to later tasks, so it holds no array, and a task that is lost with its worker can simply run again.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from cutset.core.arrays import Offsets
from cutset.core.blocks.graph_source import EdgeBlock, EdgeRange
from cutset.core.executor import Stop

Array = NDArray[Any]
Bytes = NDArray[np.uint8]

_TABLE_ROWS_PER_RECORD = 2**20
_PACKED_FROM = 512
"""An array with fewer items would shrink by little, or even grow."""
_MOST_PACKED_SHARE = 0.9


class ArrayRef(NamedTuple):
    """Where a record is. A record is some arrays that are stored together, and come back in one read."""

    file: str
    start: int
    stop: int


@dataclass(frozen=True)
class ArrayFile:
    """The references to all the records of one file."""

    file: str
    offsets: Offsets

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, number: int) -> ArrayRef:
        return ArrayRef(self.file, int(self.offsets[number]), int(self.offsets[number + 1]))

    def __iter__(self) -> Iterator[ArrayRef]:
        return (self[number] for number in range(len(self)))


@dataclass(frozen=True)
class Inbox:
    """What one task receives in an all-to-all exchange: a record from the file of each sender."""

    files: Sequence[str]
    spans: Offsets

    def __iter__(self) -> Iterator[ArrayRef]:
        return (ArrayRef(file, *span) for file, span in zip(self.files, self.spans.tolist(), strict=True))

    @property
    def nbytes(self) -> int:
        return int(np.diff(self.spans).sum())


def all_to_all(sent: Sequence[ArrayFile]) -> list[Inbox]:
    """Return an inbox with the first record of every file, then one with the second of each, and so on."""
    files, offsets = [file.file for file in sent], np.stack([file.offsets for file in sent])
    return [Inbox(files, offsets[:, number : number + 2]) for number in range(len(sent[0]))]


def join_records(records: Sequence[Sequence[Array]]) -> list[Array]:
    """Return the first arrays of all the records end to end, then the second arrays, and so on."""
    return list(map(np.concatenate, zip(*records, strict=True)))


class Scratch(Protocol):
    """Named temporary files that every task can reach."""

    def write(self, name: str, chunks: Iterable[Bytes]) -> None:
        """Store a file that appears whole or not at all. It may be written twice, with the same bytes."""

    def read(self, records: Sequence[ArrayRef]) -> list[Bytes]:
        """Return a copy of each record's bytes."""

    def remove(self, names: Collection[str]) -> None: ...


class MemoryScratch:
    """The scratch files of tasks that all run in one process."""

    def __init__(self) -> None:
        self.files: dict[str, Bytes] = {}

    def write(self, name: str, chunks: Iterable[Bytes]) -> None:
        self.files[name] = np.concatenate([np.empty(0, np.uint8), *chunks])

    def read(self, records: Sequence[ArrayRef]) -> list[Bytes]:
        return [self.files[name][start:stop].copy() for name, start, stop in records]

    def remove(self, names: Collection[str]) -> None:
        for name in names:
            self.files.pop(name, None)


@dataclass
class TaskIO:
    """One task's reading and writing. Its files are named after it, and each access checks for a stop."""

    scratch: Scratch
    name: str
    stop: Stop
    bytes_moved: int = 0

    def edges(self, span: EdgeRange) -> Iterator[EdgeBlock]:
        for block in span.graph.edges(span.start, span.stop):
            self.stop.check()
            self.bytes_moved += sum(column.nbytes for column in block if column is not None)
            yield block

    def save(
        self, records: Iterable[Sequence[Array]], suffix: str = "", *, packed: bool = False
    ) -> ArrayFile:
        """Store records of arrays, each of one or two dimensions. A task's further files need a `suffix`.

        `packed` arrays take only the bits that their values need, and load as they were. The length of such a
        record does not tell the memory that it takes.
        """
        offsets = [0]

        def chunks() -> Iterator[Bytes]:
            for arrays in records:
                self.stop.check()
                offsets.append(offsets[-1])
                for chunk in _encode(arrays, packed):
                    offsets[-1] += len(chunk)
                    yield chunk

        self.scratch.write(self.name + suffix, chunks())
        self.bytes_moved += offsets[-1]
        return ArrayFile(self.name + suffix, np.array(offsets))

    def keep(self, *arrays: Array, suffix: str = "", packed: bool = False) -> ArrayRef:
        """Store one record."""
        return self.save([arrays], suffix, packed=packed)[0]

    def load(self, record: ArrayRef) -> list[Array]:
        return self.load_all([record])[0]

    def load_all(self, records: Iterable[ArrayRef]) -> list[list[Array]]:
        """Load several records, which remote storage fetches at the same time."""
        self.stop.check()
        contents = self.scratch.read(list(records))
        self.bytes_moved += sum(map(len, contents))
        return list(map(_decode, contents))

    def save_table(self, table: pa.Table, suffix: str = "") -> ArrayFile:
        """Store an Arrow table, which unlike an array can hold text and nested values."""
        starts = range(0, len(table) or 1, _TABLE_ROWS_PER_RECORD)
        return self.save(([_as_stream(table.slice(row, _TABLE_ROWS_PER_RECORD))] for row in starts), suffix)

    def load_table(self, file: ArrayFile) -> pa.Table:
        streams = (pa.py_buffer(self.load(record)[0]) for record in file)
        return pa.concat_tables(pa.ipc.open_stream(stream).read_all() for stream in streams)


def _as_stream(table: pa.Table) -> Bytes:
    """Serialise a table as an Arrow stream, which unlike a bare batch carries its dictionaries."""
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return np.frombuffer(sink.getvalue(), np.uint8)


def _encode(arrays: Sequence[Array], packed: bool) -> Iterator[Bytes]:
    """Yield a count, a type and a shape for each array, and then the arrays, each padded to whole words.

    The type of an array whose bits are packed is negated.
    """
    stored = [_packed_bits(array) if packed else None for array in arrays]
    shapes = [
        (ord(array.dtype.char) * (1 if words is None else -1), len(array), (*array.shape, 0)[1])
        for array, words in zip(arrays, stored, strict=True)
    ]
    yield np.append(len(arrays), shapes).astype(np.int64).view(np.uint8)
    for array, words in zip(arrays, stored, strict=True):
        content = np.ascontiguousarray(array if words is None else words).reshape(-1).view(np.uint8)
        yield content
        yield np.zeros(-len(content) % 8, np.uint8)


def _packed_bits(array: Array) -> Array | None:
    """Return the words that stand for an array, or None if they would not repay their unpacking."""
    if array.size < _PACKED_FROM or array.itemsize not in (4, 8):
        return None
    from cutset.core.blocks.bit_packing import pack

    words = pack(np.ascontiguousarray(array))
    return words if words.nbytes <= _MOST_PACKED_SHARE * array.nbytes else None


def _decode(content: Bytes) -> list[Array]:
    words, arrays = content.view(np.int64), []
    place = 1 + 3 * int(words[0])
    shapes = words[1:place].reshape(-1, 3).tolist()
    any_packed = any(code < 0 for code, _, _ in shapes)
    for code, rows, columns in shapes:
        if code < 0:
            from cutset.core.blocks.bit_packing import unpack

            array = np.empty(rows * (columns or 1), chr(-code))
            place += unpack(words[place:].view(np.uint64), array)
        else:
            array = words[place:].view(chr(code))[: rows * (columns or 1)]
            place += -(-array.nbytes // 8)
            # A view would keep the packed bytes in memory too.
            array = array.copy() if any_packed else array
        arrays.append(array.reshape(rows, columns) if columns else array)
    return arrays
