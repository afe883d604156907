"""Tables as response bodies, a row group at a time."""

import io
from collections.abc import Iterator
from itertools import chain
from typing import Any, Literal

from fastapi.responses import JSONResponse, Response, StreamingResponse

from cutset.api.common import to_json
from cutset.io import csv_chunks
from cutset.io.write.assignments import BatchSource, write_parquet_batches

MEDIA_TYPES = {"parquet": "application/vnd.apache.parquet", "csv": "text/csv; charset=utf-8"}
TableFormat = Literal["parquet", "csv", "json"]


def documented(*media_types: str) -> dict[int | str, dict[str, Any]]:
    """Return a route's `responses`, which tell OpenAPI what it answers with in place of JSON."""
    return {200: {"content": {kind: {} for kind in media_types}}}


DOCUMENTED = documented(*MEDIA_TYPES.values())


class _ChunkBuffer(io.RawIOBase):
    """A writable file in memory. `take` returns and forgets what has been written so far."""

    def __init__(self) -> None:
        self._pieces: list[bytes] = []

    def writable(self) -> bool:
        return True

    def write(self, content: Any) -> int:
        self._pieces.append(bytes(content))
        return len(self._pieces[-1])

    def take(self) -> bytes:
        pieces, self._pieces = self._pieces, []
        return b"".join(pieces)


def download(
    rows: BatchSource, name: str, format: Literal["parquet", "csv"], *, exact: bool
) -> StreamingResponse:
    """Respond with a table as a file. `name` goes into a header, so it must not be a user's text."""
    chunks = (
        _parquet_chunks(rows)
        if format == "parquet"
        else (chunk for chunk, _ in csv_chunks(rows, exact=exact))
    )
    return attachment(chunks, f"{name}.{format}", MEDIA_TYPES[format])


def attachment(chunks: Iterator[bytes], filename: str, media_type: str) -> StreamingResponse:
    # Taking the first chunk before the headers go out lets an early failure be reported with its status.
    body = chain([next(chunks)], chunks)
    headers = {"Content-Disposition": f'attachment; filename="{filename}"'}
    return StreamingResponse(body, media_type=media_type, headers=headers)


def as_json(content: Any) -> Response:
    """Respond with plain values, which for thousands of rows is far quicker than through a model."""
    return Response(to_json(content), media_type=JSONResponse.media_type)


def _parquet_chunks(rows: BatchSource) -> Iterator[bytes]:
    buffer = _ChunkBuffer()
    for _ in write_parquet_batches(rows, buffer):
        yield buffer.take()
    yield buffer.take()
