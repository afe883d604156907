"""A file as bytes or text, whatever it is packed in, within the limits."""

import bz2
import gzip
import io
import lzma
import os
import shutil
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path, PurePath
from tempfile import TemporaryFile
from typing import IO, Any, NamedTuple

import numpy as np
import psutil
import pyarrow as pa

from cutset.core.errors import InputError, LimitError
from cutset.io.options import ReadLimits

BLOCK_BYTES = 2**21
HEAD_BYTES = 2**23
_FREE_EXPANSION_BYTES = 2**28
_BYTES_PER_VERTEX = 64
_SIGNATURES = {
    "gzip": (b"\x1f\x8b",),
    "bz2": tuple(b"BZh%d1AY&SY" % level for level in range(1, 10)),
    "xz": (b"\xfd7zXZ\0",),
    "zstd": (b"\x28\xb5\x2f\xfd",),
    "zip": (b"PK\x03\x04", b"PK\x05\x06"),
}
_UNPACKERS: dict[str, Callable[[IO[bytes]], Any]] = {
    "gzip": gzip.open,
    "bz2": bz2.open,
    "xz": lzma.open,
    "zstd": lambda file: pa.CompressedInputStream(file, "zstd"),
}
_PACKED_SUFFIXES = {".gz", ".gzip", ".bz2", ".xz", ".zst", ".zstd", ".zip"}
UNPACKING_ERRORS = (
    EOFError,
    OSError,
    RuntimeError,
    ValueError,
    lzma.LZMAError,
    zipfile.BadZipFile,
    zlib.error,
)


class Block(NamedTuple):
    """Whole lines as UTF-8, each ended by a line feed, and the number of the first."""

    line: int
    data: bytes


class Source:
    """An open file that can be read from the start any number of times, one reading after another."""

    def __init__(self, file: IO[bytes], name: str, limits: ReadLimits, encoding: str | None = None) -> None:
        self.limits = limits
        self._file, self._given_encoding = file, encoding
        start = file.read(10)
        self.compression = next(
            (kind for kind, marks in _SIGNATURES.items() if start.startswith(marks)), None
        )
        self._member: zipfile.ZipInfo | None = None
        if self.compression == "zip":
            members = self.members(file)
            if is_document(members):
                self.compression = None
            elif len(members) == 1:
                self._member, name = members[0], members[0].filename
            else:
                raise InputError(f"a zip archive must hold one file, and this one holds {len(members)}")
        inner = PurePath(name.lower())
        self.suffix = (PurePath(inner.stem) if inner.suffix in _PACKED_SUFFIXES else inner).suffix

    def members(self, archive: IO[bytes]) -> list[zipfile.ZipInfo]:
        """List the files in a zip archive, and refuse it if their declared sizes are past the limits."""
        try:
            listed = zipfile.ZipFile(archive).infolist()
        except UNPACKING_ERRORS as error:
            raise InputError(f"the zip archive is truncated or corrupt ({error})") from error
        check_unpacked(sum(member.file_size for member in listed), archive.seek(0, os.SEEK_END), self.limits)
        return [
            member
            for member in listed
            if not member.filename.endswith(("/", ".DS_Store"))
            and not member.filename.startswith("__MACOSX/")
        ]

    def check_vertices(self, count: int) -> None:
        """Refuse a declared number of vertices before anything is allocated for them."""
        check_vertices(count, self.limits)
        if count > 2**20 and count * _BYTES_PER_VERTEX > psutil.virtual_memory().total:
            raise LimitError(f"the file declares {count:,} vertices, more than this machine's memory holds")

    @cached_property
    def head(self) -> bytes:
        """The start of the unpacked file."""
        stream = self._unpacked()
        head = stream.read(HEAD_BYTES)
        # What unpacks this well is measured first, so that a bomb is refused before any of it is parsed.
        if self.compression and len(head) == HEAD_BYTES > self._file.tell() * self.limits.max_expansion // 4:
            while stream.read(BLOCK_BYTES):
                pass
        return head

    @cached_property
    def encoding(self) -> str:
        if self._given_encoding:
            return self._given_encoding
        from bs4.dammit import UnicodeDammit

        sample = self.head
        if len(sample) == HEAD_BYTES:
            # The cut must not fall inside a character.
            sample = sample[: 2 * len(sample[::2].rstrip(bytes(range(128, 256)))) - 2]
        return UnicodeDammit(sample, user_encodings=["utf-8", "windows-1252"]).original_encoding or "utf-8"

    def likely_size(self) -> float:
        """Return the bytes once unpacked, supposing that the whole file packs as well as its start."""
        packed = os.fstat(self._file.fileno()).st_size
        if self._member is not None:
            return self._member.file_size
        if self.head.startswith(_SIGNATURES["zip"]):
            with self.seekable() as archive:
                return sum(member.file_size for member in self.members(archive))
        if len(self.head) < HEAD_BYTES:
            return len(self.head)
        return (
            len(self._unpacked().read(HEAD_BYTES)) * packed / self._file.tell()
            if self.compression
            else packed
        )

    def stream(self) -> IO[bytes]:
        """Return the unpacked bytes from the start."""
        return io.BytesIO(self.head) if len(self.head) < HEAD_BYTES else self._unpacked()

    @contextmanager
    def seekable(self) -> Iterator[IO[bytes]]:
        """Give the unpacked bytes as a file with random access."""
        if self.compression is None:
            self._file.seek(0)
            yield self._file
        else:
            with _spooled(self.stream()) as copy:
                yield copy

    def blocks(self) -> Iterator[Block]:
        """Yield the text, with every kind of line end turned into a line feed."""
        line = 1
        reader = io.TextIOWrapper(self.stream(), self.encoding)
        try:
            while text := reader.read(BLOCK_BYTES) + reader.readline():
                # A quoted cell may hold line breaks, and must not be cut in two.
                if '"' in text and text.count('"') % 2:
                    text += "".join(_until_quote_closes(reader))
                # Files that were joined end to end have a byte-order mark each.
                data = text.removeprefix("\ufeff").replace("\n\ufeff", "\n").encode()
                if (place := data.find(0)) >= 0:
                    line += data.count(b"\n", 0, place)
                    raise InputError(
                        f"line {line} holds binary data: the file is corrupt, or not a known format"
                    )
                data = data if data.endswith(b"\n") else data + b"\n"
                yield Block(line, data)
                line += int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError):
                line += error.object.count(b"\n", 0, error.start)
            raise InputError(f"near line {line}: the text is not {self.encoding}; set --encoding") from error

    def lines(self) -> Iterator[tuple[int, str]]:
        """Yield each line's number and its text."""
        for line, data in self.blocks():
            yield from enumerate(data.decode().split("\n")[:-1], line)

    def text(self) -> str:
        return b"".join(block.data for block in self.blocks()).decode()

    def _unpacked(self) -> IO[bytes]:
        self._file.seek(0)
        return io.BufferedReader(_Unpacking(self, self._file, self._member))


class _Unpacking(io.RawIOBase):
    def __init__(self, source: Source, file: IO[bytes], member: zipfile.ZipInfo | None) -> None:
        self._source, self._file, self._member, self._size = source, file, member, 0

    @cached_property
    def _stream(self) -> Any:
        if self._member is not None:
            return zipfile.ZipFile(self._file).open(self._member)
        if self._source.compression is None:
            return self._file
        # A reader of its own, because Arrow closes the file that it is given.
        return _UNPACKERS[self._source.compression](open(self._file.fileno(), "rb", 0, closefd=False))

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        kind = self._source.compression
        if kind is None:
            return int(self._stream.readinto(buffer))
        try:
            count = int(self._stream.readinto(buffer))
        except UNPACKING_ERRORS as error:
            raise InputError(f"the {kind} data is truncated or corrupt ({error})") from error
        self._size += count
        check_unpacked(self._size, self._file.tell(), self._source.limits)
        return count


def check_unpacked(size: int, packed: int, limits: ReadLimits) -> None:
    if size > limits.max_decompressed_bytes:
        raise LimitError(
            f"the file unpacks to more than the limit of {limits.max_decompressed_bytes:,} bytes"
        )
    if size > max(_FREE_EXPANSION_BYTES, packed * limits.max_expansion):
        raise LimitError(
            f"the file unpacks to more than the limit of {limits.max_expansion} times its size; "
            "if it is a real graph, pass it as plain text"
        )


def check_vertices(count: int, limits: ReadLimits) -> None:
    if count > limits.max_vertices:
        raise LimitError(f"{count:,} vertices are more than the limit of {limits.max_vertices:,}")


def is_packed(start: bytes) -> bool:
    """Whether a file that starts so is compressed, as a whole or in its columns."""
    columnar = (b"PAR1", b"ARROW1", b"\xff\xff\xff\xff")
    return any(start.startswith(marks) for marks in (*_SIGNATURES.values(), columnar))


def is_document(members: list[zipfile.ZipInfo]) -> bool:
    """Whether a zip archive is a workbook or a NumPy archive, and not a packed file."""
    names = [member.filename for member in members]
    return "xl/workbook.xml" in names or (bool(names) and all(name.endswith(".npy") for name in names))


@contextmanager
def open_source(path: Path, name: str, limits: ReadLimits, encoding: str | None) -> Iterator[Source]:
    with ExitStack() as stack:
        file: IO[bytes] = stack.enter_context(path.open("rb", buffering=0))
        if not file.seekable():
            file = stack.enter_context(_spooled(file))
        yield Source(file, name, limits, encoding)


@contextmanager
def _spooled(stream: IO[bytes]) -> Iterator[IO[bytes]]:
    with TemporaryFile(buffering=0) as copy:
        shutil.copyfileobj(stream, copy)
        copy.seek(0)
        yield copy


def _until_quote_closes(reader: IO[str]) -> Iterator[str]:
    for _ in range(1000):
        yield (line := reader.readline())
        if not line or line.count('"') % 2:
            return
