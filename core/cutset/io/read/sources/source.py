"""`Source`, which gives the readers a file as unpacked bytes or as decoded text."""

import io
import os
import shutil
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property, partial
from itertools import chain
from pathlib import Path, PurePath
from tempfile import TemporaryFile
from typing import IO, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cutset.core.errors import InputError, LimitError
from cutset.io.read.memory_claims import claim_memory
from cutset.io.read.options import ReadLimits
from cutset.io.read.sources.archives import choose_member, is_tar, open_tar_member
from cutset.io.read.sources.compression import (
    PACKED_SUFFIXES,
    UnpackedStream,
    check_unpacked_size,
    compression_of,
    is_zip_format,
    most_unpacked_bytes,
    zip_members,
)
from cutset.io.text.arrays import is_text
from cutset.io.text.messages import shown

BLOCK_BYTES = 2**21
HEAD_BYTES = 2**23
_BYTES_PER_VERTEX = 64
_MEMORY_PER_BYTE = 12
"""About what parsing takes for each byte of text that is held at once."""


class TextBlock(NamedTuple):
    """Consecutive whole lines as UTF-8, each ended by a line feed, with the line number of the first."""

    line: int
    data: bytes

    def lines(self) -> Iterator[tuple[int, str]]:
        return enumerate(self.data.decode().split("\n")[:-1], self.line)


ReadBlocks = Callable[[], Iterable[TextBlock]]
"""Reads a text from its start, each time that it is called."""


class Source:
    """An open file that can be read from the start any number of times, but by only one reader at a time."""

    def __init__(self, file: IO[bytes], name: str, limits: ReadLimits, encoding: str | None = None) -> None:
        self.limits = limits
        self._file, self._given_encoding = file, encoding
        self.compression = compression_of(file.read(10))
        self.notes: list[str] = []
        self._member: zipfile.ZipInfo | None = None
        if self.compression == "zip":
            members = zip_members(file, limits)
            if is_zip_format(members):
                self.compression = None
            else:
                index, self.notes = choose_member("zip", [member.filename for member in members])
                self._member, name = members[index], members[index].filename
        self.packing = self.compression
        """What the report says that the file was packed in, which may be more than `compression` undoes."""
        inner = PurePath(name.lower())
        self.suffix = (PurePath(inner.stem) if inner.suffix in PACKED_SUFFIXES else inner).suffix

    def check_vertices(self, count: int) -> None:
        """Refuse a declared number of vertices before anything is allocated for them."""
        check_vertices(count, self.limits)
        if count > 2**17:
            need = _BYTES_PER_VERTEX * count + _MEMORY_PER_BYTE * size_of(self._file)
            claim_memory(f"a file that declares {count:,} vertices", need, "convert it to an edge list")

    @cached_property
    def head(self) -> bytes:
        """The first `HEAD_BYTES` of the unpacked file, or all of a shorter one."""
        stream = self._unpacked()
        head = stream.read(HEAD_BYTES)
        # A file whose start compresses this well may be a decompression bomb. Unpack it to the end first, so
        # that the limits refuse it before any of it is parsed.
        if self.compression and len(head) == HEAD_BYTES > self._file.tell() * self.limits.max_expansion // 4:
            while stream.read(BLOCK_BYTES):
                pass
        return head

    @cached_property
    def encoding(self) -> str:
        """The encoding that the user gave, or else the one that is detected in `head`."""
        if self._given_encoding:
            return self._given_encoding
        from bs4.dammit import UnicodeDammit

        sample = self.head
        if len(sample) == HEAD_BYTES:
            # The sample must not end inside a character, in UTF-8 or in UTF-16.
            sample = sample[: 2 * len(sample[::2].rstrip(bytes(range(128, 256)))) - 2]
        return UnicodeDammit(sample, user_encodings=["utf-8", "windows-1252"]).original_encoding or "utf-8"

    def estimate_unpacked_size(self) -> float:
        """Estimate the unpacked size in bytes, assuming that the whole file compresses as its start does."""
        packed = size_of(self._file)
        if self._member is not None:
            return self._member.file_size
        if compression_of(self.head) == "zip":
            with self.seekable() as archive:
                return sum(member.file_size for member in zip_members(archive, self.limits))
        if len(self.head) < HEAD_BYTES:
            return len(self.head)
        if self.compression is None:
            return packed
        return len(self._unpacked().read(HEAD_BYTES)) * packed / self._file.tell()

    def count_unpacked_size(self) -> float:
        """Return the unpacked size exactly, which for a compressed stream takes unpacking all of it."""
        if self.compression in (None, "zip") or len(self.head) < HEAD_BYTES:
            return self.estimate_unpacked_size()
        return sum(map(len, iter(partial(self._unpacked().read, BLOCK_BYTES), b"")))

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
            with _temporary_copy(self.stream()) as copy:
                yield copy

    def blocks(self) -> Iterator[TextBlock]:
        """Yield the text in blocks of whole lines, with every kind of line end turned into a line feed."""
        line = 1
        reader = io.TextIOWrapper(self.stream(), self.encoding)
        try:
            while text := reader.read(BLOCK_BYTES) + _rest_of_line(reader, 0):
                # A quoted cell may hold line breaks, and must not be cut in two.
                if '"' in text and text.count('"') % 2:
                    text += "".join(_lines_until_quote_closes(reader))
                # Files that were joined end to end have a byte-order mark each.
                data = text.removeprefix("\ufeff").replace("\n\ufeff", "\n").encode()
                if (place := data.find(0)) >= 0:
                    line += data.count(b"\n", 0, place)
                    raise InputError(
                        f"line {line} holds binary data: the file is corrupt, or not a known format"
                    )
                data = data if data.endswith(b"\n") else data + b"\n"
                yield TextBlock(line, data)
                line += int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError):
                line += error.object.count(b"\n", 0, error.start)
            raise InputError(f"near line {line}: the text is not {self.encoding}; set --encoding") from error

    def lines(self) -> Iterator[tuple[int, str]]:
        """Yield each line's number and its text."""
        return chain.from_iterable(block.lines() for block in self.blocks())

    def text(self) -> str:
        return b"".join(block.data for block in self.blocks()).decode()

    def _unpacked(self) -> IO[bytes]:
        self._file.seek(0)
        return io.BufferedReader(UnpackedStream(self._file, self.compression, self._member, self.limits))


def size_of(file: IO[bytes]) -> int:
    return len(file.getvalue()) if isinstance(file, io.BytesIO) else os.fstat(file.fileno()).st_size


def check_vertices(count: int, limits: ReadLimits) -> None:
    if count > limits.max_vertices:
        raise LimitError(f"{count:,} vertices are more than the limit of {limits.max_vertices:,}")


def check_id_lengths(ids: pa.Array, limits: ReadLimits) -> None:
    if is_text(ids.type) and ids.nbytes > limits.max_id_bytes:
        lengths = pc.binary_length(ids).to_numpy()
        if lengths.max() > limits.max_id_bytes:
            raise LimitError(
                f"the id {shown(ids[int(lengths.argmax())].as_py())} has {lengths.max():,} bytes, "
                f"and the limit is {limits.max_id_bytes:,}"
            )


@contextmanager
def open_source(path: Path | bytes, name: str, limits: ReadLimits, encoding: str | None) -> Iterator[Source]:
    """Open a file under the user's `name` for it. A pipe, or the graph in a tar archive, is copied first.

    A file that is not compressed may be given as its content.
    """
    with ExitStack() as stack:
        file: IO[bytes] = io.BytesIO(path) if isinstance(path, bytes) else path.open("rb", buffering=0)
        stack.enter_context(file)
        if not file.seekable():
            file = stack.enter_context(_temporary_copy(file))
        source = Source(file, name, limits, encoding)
        if is_tar(source.head):
            packed, outer = size_of(file), source
            with outer.seekable() as archive, open_tar_member(archive) as (entry, content, notes):
                check_unpacked_size(entry.size, packed, limits)
                file = stack.enter_context(_temporary_copy(content))
            # A compressed file in a compressed archive does not get to expand twice over.
            limits = limits.model_copy(update={"max_decompressed_bytes": most_unpacked_bytes(packed, limits)})
            source = Source(file, entry.name, limits, encoding)
            source.notes[:0] = [*outer.notes, *notes]
            source.packing = "+".join(filter(None, (source.packing, "tar", outer.packing)))
        yield source


@contextmanager
def _temporary_copy(stream: IO[bytes]) -> Iterator[IO[bytes]]:
    with TemporaryFile(buffering=0) as copy:
        shutil.copyfileobj(stream, copy)
        copy.seek(0)
        yield copy


def _rest_of_line(reader: IO[str], held: int) -> str:
    """Read to the end of a line, which may be of any length. `held` characters of its row came before."""
    pieces = []
    while piece := reader.readline(BLOCK_BYTES):
        pieces.append(piece)
        held += len(piece)
        claim_memory("a line of this length", _MEMORY_PER_BYTE * held, "check the file's line ends")
        if piece.endswith("\n"):
            break
    return "".join(pieces)


def _lines_until_quote_closes(reader: IO[str]) -> Iterator[str]:
    held = 0
    for _ in range(1000):
        yield (line := _rest_of_line(reader, held))
        held += len(line)
        if not line or line.count('"') % 2:
            return
