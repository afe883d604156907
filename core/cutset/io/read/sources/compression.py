"""Recognising compressed files and zip archives, and unpacking them within the limits."""

import bz2
import gzip
import io
import lzma
import os
import zipfile
import zlib
from collections.abc import Callable
from functools import cached_property
from typing import IO, Any

import pyarrow as pa

from cutset.core.errors import InputError, LimitError
from cutset.io.read.options import ReadLimits
from cutset.io.read.registry import FORMATS, ZIP_SIGNATURE

_FREE_EXPANSION_BYTES = 2**28
"""Up to this unpacked size, `ReadLimits.max_expansion` does not apply."""
_SIGNATURES = {
    "gzip": (b"\x1f\x8b",),
    "bz2": tuple(b"BZh%d1AY&SY" % level for level in range(1, 10)),
    "xz": (b"\xfd7zXZ\0",),
    "zstd": (b"\x28\xb5\x2f\xfd",),
    "zip": (ZIP_SIGNATURE, b"PK\x05\x06"),
}
_UNPACKERS: dict[str, Callable[[IO[bytes]], Any]] = {
    "gzip": gzip.open,
    "bz2": bz2.open,
    "xz": lzma.open,
    "zstd": lambda file: pa.CompressedInputStream(file, "zstd"),
}
PACKED_SUFFIXES = {".gz", ".gzip", ".bz2", ".xz", ".zst", ".zstd", ".zip"}
UNPACKING_ERRORS = (
    EOFError,
    OSError,
    RuntimeError,
    ValueError,
    lzma.LZMAError,
    zipfile.BadZipFile,
    zlib.error,
)


def compression_of(start: bytes) -> str | None:
    """Return the name of the compression that the first bytes of a file indicate, if any."""
    return next((kind for kind, marks in _SIGNATURES.items() if start.startswith(marks)), None)


def is_zip_format(members: list[zipfile.ZipInfo]) -> bool:
    """Whether a zip archive is itself a format, such as a workbook, and not a wrapper around one file."""
    names = [member.filename for member in members]
    return any(format.zip_members(names) for format in FORMATS.values() if format.zip_members)


def zip_members(archive: IO[bytes], limits: ReadLimits) -> list[zipfile.ZipInfo]:
    """List the files in a zip archive, and refuse it if their declared sizes are past the limits."""
    try:
        listed = zipfile.ZipFile(archive).infolist()
    except UNPACKING_ERRORS as error:
        raise InputError(f"the zip archive is truncated or corrupt ({error})") from error
    check_unpacked_size(sum(member.file_size for member in listed), archive.seek(0, os.SEEK_END), limits)
    return [
        member
        for member in listed
        if not member.filename.endswith(("/", ".DS_Store")) and not member.filename.startswith("__MACOSX/")
    ]


def most_unpacked_bytes(packed: int, limits: ReadLimits) -> int:
    """Return the size that `packed` bytes may unpack to."""
    return min(limits.max_decompressed_bytes, max(_FREE_EXPANSION_BYTES, packed * limits.max_expansion))


def check_unpacked_size(size: int, packed: int, limits: ReadLimits) -> None:
    """Refuse a file whose `packed` bytes unpack to a `size` that is past the limits."""
    if size > limits.max_decompressed_bytes:
        raise LimitError(
            f"the file unpacks to more than the limit of {limits.max_decompressed_bytes:,} bytes"
        )
    if size > most_unpacked_bytes(packed, limits):
        raise LimitError(
            f"the file unpacks to more than the limit of {limits.max_expansion} times its size; "
            "if it is a real graph, pass it as plain text"
        )


class UnpackedStream(io.RawIOBase):
    """The unpacked bytes of a file, checked against the limits as they are read.

    `compression` is None for a file that is not packed. `member` is the file to read in a zip archive.
    """

    def __init__(
        self, file: IO[bytes], compression: str | None, member: zipfile.ZipInfo | None, limits: ReadLimits
    ) -> None:
        self._file, self._compression, self._member, self._limits = file, compression, member, limits
        self._size = 0

    @cached_property
    def _stream(self) -> Any:
        if self._member is not None:
            return zipfile.ZipFile(self._file).open(self._member)
        if self._compression is None:
            return self._file
        # Arrow closes the file object that it is given, so it gets a second one on the same descriptor.
        return _UNPACKERS[self._compression](open(self._file.fileno(), "rb", 0, closefd=False))

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if self._compression is None:
            return int(self._stream.readinto(buffer))
        try:
            count = int(self._stream.readinto(buffer))
        except UNPACKING_ERRORS as error:
            raise InputError(f"the {self._compression} data is truncated or corrupt ({error})") from error
        self._size += count
        check_unpacked_size(self._size, self._file.tell(), self._limits)
        return count
