"""Streaming a request's files into the storage, end to end in one object, without holding them in memory."""

from collections.abc import AsyncIterator
from contextlib import AbstractContextManager, ExitStack, suppress
from dataclasses import dataclass, field, replace
from hashlib import sha256
from secrets import token_hex
from time import time
from typing import BinaryIO

from anyio import CancelScope
from fastapi import Request
from fastapi.concurrency import run_in_threadpool
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header

from cutset.core.errors import InputError, LimitError
from cutset.service.http.bodies import LimitedBody
from cutset.workers.facade import StorageFull, Store, UploadedFile, writing

BUFFER_BYTES = 2**20
HEAD_BYTES = 2**16
"""An upload is opened only once this much, or all of it, has come. One that stalls at once costs nothing."""
_LEAST_BLOCK_BYTES, _MOST_BLOCKS = 2**23, 9000
"""An upload to S3 has one block in memory, and S3 takes 10,000 for a file."""
MAX_FIELDS = 100
MAX_FIELD_BYTES = 4096
FILE_SCHEMA = {"type": "string", "format": "binary"}
"""How OpenAPI describes an uploaded file."""


@dataclass
class ReceivedFiles:
    """Where a request's files were stored, and the range of bytes that each takes there."""

    location: str
    files: list[UploadedFile] = field(default_factory=list)
    vertices: UploadedFile | None = None
    fields: list[tuple[str, str]] = field(default_factory=list)
    """A form's parts that are not files."""
    digest: str = ""


def new_upload_location() -> str:
    """Name a temporary file in the storage. The time in its name tells the janitor when it may be removed."""
    return f"uploads/{int(time())}-{token_hex(10)}"


def is_upload(request: Request, filename: str | None) -> bool:
    """Tell whether the body is a file and not a JSON request. A JSON file is uploaded with a filename."""
    is_json = request.headers.get("content-type", "").lower().startswith("application/json")
    return filename is not None or not is_json


async def receive_files(
    request: Request, store: Store, filename: str | None, *, max_files: int
) -> ReceivedFiles:
    """Store a raw or multipart body. If this raises, nothing is left."""
    body = LimitedBody.of(request)
    body.allow_upload()
    received = ReceivedFiles(new_upload_location())
    kind, options = parse_options_header(request.headers.get("content-type"))
    if kind == b"multipart/form-data":
        contents = _FormReader(received, max_files).contents(request, options.get(b"boundary"))
    else:
        contents = _raw_contents(request, received, filename or "upload")
    head = bytearray()
    async for content in contents:
        head += content
        if len(head) >= HEAD_BYTES:
            break
    # Filling the disk would fail the jobs that are storing their results.
    if body.declared_bytes > store.free_bytes:
        raise StorageFull(
            f"the disk is too full for {body.declared_bytes:,} bytes: free some space and try again"
        )
    block_bytes = max(_LEAST_BLOCK_BYTES, body.most_bytes // _MOST_BLOCKS)
    async with body.upload_place():
        opening = writing(store.url(received.location), store.options, block_bytes=block_bytes)
        received.digest = await _write(opening, head, contents)
    return received


async def _write(
    opening: AbstractContextManager[BinaryIO], buffer: bytearray, rest: AsyncIterator[bytes]
) -> str:
    """Write what is in `buffer` and then the rest, and return the SHA-256 of it all."""
    digest, stack = sha256(), ExitStack()
    try:
        file = await run_in_threadpool(stack.enter_context, opening)

        def flush() -> None:
            digest.update(buffer)
            file.write(buffer)
            buffer.clear()

        async for content in rest:
            buffer += content
            if len(buffer) >= BUFFER_BYTES:
                await run_in_threadpool(flush)
        await run_in_threadpool(flush)
        await run_in_threadpool(stack.close)
    except BaseException as error:
        with CancelScope(shield=True), suppress(OSError):
            await run_in_threadpool(stack.__exit__, type(error), error, error.__traceback__)
        raise
    return digest.hexdigest()


def clean_filename(given: str) -> str:
    """Return the last part of a name, as printable text. It is never used as a path."""
    name = given.replace("\\", "/").rpartition("/")[2]
    return "".join(char if char.isprintable() else "\ufffd" for char in name)[-255:] or "upload"


async def _raw_contents(request: Request, received: ReceivedFiles, filename: str) -> AsyncIterator[bytes]:
    size = 0
    async for content in request.stream():
        size += len(content)
        yield content
    received.files.append(UploadedFile(clean_filename(filename), 0, size))


class _FormReader:
    """Streams a multipart body. Starlette's own parser would first spool every file to the API's disk."""

    def __init__(self, received: ReceivedFiles, max_files: int) -> None:
        self._received = received
        self._max_files = max_files
        self._contents: list[bytes] = []
        self._size = 0
        self._ended = False
        self._begin_part()

    async def contents(self, request: Request, boundary: bytes | None) -> AsyncIterator[bytes]:
        """Yield the files' bytes, noting in `received` where each lies."""
        if not boundary:
            raise InputError("the multipart body has no boundary in its Content-Type")
        try:
            parser = MultipartParser(
                boundary,
                {
                    "on_part_begin": self._begin_part,
                    "on_header_field": lambda data, start, end: self._header.extend(data[start:end]),
                    "on_header_value": lambda data, start, end: self._value.extend(data[start:end]),
                    "on_header_end": self._end_header,
                    "on_part_data": self._add_data,
                    "on_part_end": self._end_part,
                    "on_end": lambda: setattr(self, "_ended", True),
                },
            )
            async for chunk in request.stream():
                parser.write(chunk)
                yield b"".join(self._contents)
                self._contents.clear()
        except FormParserError as error:
            raise InputError(f"the multipart body is malformed: {error}") from error
        if not self._ended:
            raise InputError("the multipart body ends before its closing boundary")

    def _begin_part(self) -> None:
        self._header, self._value, self._text = bytearray(), bytearray(), bytearray()
        self._name = ""
        self._file: UploadedFile | None = None

    def _end_header(self) -> None:
        if self._header.lower() == b"content-disposition":
            _, options = parse_options_header(bytes(self._value))
            self._name = options.get(b"name", b"").decode(errors="replace")
            if b"filename" in options:
                self._file = UploadedFile(
                    clean_filename(options[b"filename"].decode(errors="replace")), self._size, 0
                )
        self._header, self._value = bytearray(), bytearray()

    def _add_data(self, data: bytes, start: int, end: int) -> None:
        if self._file is not None:
            self._contents.append(data[start:end])
            self._size += end - start
        elif len(self._text) + end - start > MAX_FIELD_BYTES:
            raise InputError(f"the part {self._name!r} has no filename, and is too long for an option")
        else:
            self._text += data[start:end]

    def _end_part(self) -> None:
        received = self._received
        if self._file is None:
            received.fields.append((self._name, self._text.decode(errors="replace")))
        elif self._name != "vertices":
            received.files.append(replace(self._file, size=self._size - self._file.offset))
        elif received.vertices is None:
            received.vertices = replace(self._file, size=self._size - self._file.offset)
        else:
            raise InputError("a request takes one table of vertices")
        if len(received.fields) > MAX_FIELDS:
            raise LimitError(f"a form takes at most {MAX_FIELDS} options")
        if len(received.files) > self._max_files:
            many = "send several to /v1/graphs/bulk" if self._max_files == 1 else "see CUTSET_MAX_BATCH_SIZE"
            raise LimitError(f"the request has more files than the {self._max_files:,} allowed: {many}")
