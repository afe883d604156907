"""Tables as response bodies, a row group at a time."""

import io
import re
from collections.abc import Iterator
from itertools import chain
from typing import Any, Literal
from unicodedata import category, normalize
from urllib.parse import quote

from fastapi.responses import JSONResponse, Response, StreamingResponse

from cutset.api.common import to_json
from cutset.io import csv_chunks
from cutset.io.write.assignments import BatchSource, write_batches
from cutset.service.backend import Backend
from cutset.service.records.jobs import succeeded_job

MEDIA_TYPES = {
    "parquet": "application/vnd.apache.parquet",
    "csv": "text/csv; charset=utf-8",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}
FileFormat = Literal["parquet", "csv", "xlsx"]
TableFormat = Literal[FileFormat, "json"]
MAX_STEM_BYTES = 160
"""File systems allow 255 for the whole name."""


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
    rows: BatchSource, name: str, format: FileFormat, *, exact: bool, bom: bool = False
) -> StreamingResponse:
    """Respond with a table as a file."""
    chunks = (
        (chunk for chunk, _ in csv_chunks(rows, exact=exact, bom=bom))
        if format == "csv"
        else _written_chunks(rows, format)
    )
    return attachment(chunks, f"{name}.{format}", MEDIA_TYPES[format])


def attachment(chunks: Iterator[bytes], filename: str, media_type: str) -> StreamingResponse:
    """Respond with a file. Its name may be a user's text."""
    # Taking the first chunk before the headers go out lets an early failure be reported with its status.
    body = chain([next(chunks)], chunks)
    return StreamingResponse(body, media_type=media_type, headers=disposition(filename))


def disposition(filename: str, kind: Literal["attachment", "inline"] = "attachment") -> dict[str, str]:
    """Return the header that names a file, as RFC 6266 has it: in ASCII, and if need be also in UTF-8."""
    kept = (letter if letter in "._" or category(letter)[0] in "LMN" else "-" for letter in filename)
    own = re.sub("-+", "-", "".join(kept)).lstrip(".-")
    plain = normalize("NFKD", own).encode("ascii", "ignore").decode()
    safe = re.sub(r"[^\w.]+", "-", plain).lstrip(".-")
    extended = "" if own.isascii() else f"; filename*=UTF-8''{quote(own)}"
    return {"Content-Disposition": f'{kind}; filename="{safe}"{extended}'}


def file_stem(graph_name: str) -> str:
    """Return what a graph's downloads are named after: its name without the endings of its own file.

    >>> file_stem("email-Eu-core.txt.gz"), file_stem("orders 2026.10")
    ('email-Eu-core', 'orders 2026.10')
    """
    stem = re.sub(r"(?<=.)(\.[A-Za-z][A-Za-z0-9]{0,7}){1,2}$", "", graph_name)
    return stem.encode()[:MAX_STEM_BYTES].decode(errors="ignore")


def result_filename(backend: Backend, job_id: str, content: str = "communities") -> str:
    """Return the name of a download from a job's result, without its ending."""
    with backend.database.read() as connection:
        return f"{file_stem(succeeded_job(connection, job_id).graph_name)}-{content}"


def as_json(content: Any) -> Response:
    """Respond with plain values, which for thousands of rows is far quicker than through a model."""
    return Response(to_json(content), media_type=JSONResponse.media_type)


def _written_chunks(rows: BatchSource, format: str) -> Iterator[bytes]:
    buffer = _ChunkBuffer()
    for _ in write_batches(rows, buffer, format):
        yield buffer.take()
    yield buffer.take()
