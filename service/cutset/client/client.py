"""The client."""

import os
import tarfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import Any, Self, TypeVar
from urllib.parse import quote

import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import BaseModel

from cutset.client.multipart import multipart
from cutset.client.transport import Transport
from cutset.io import ReadOptions
from cutset.service.models import ACTIVE, Batch, Graph, Job, Page

Model = TypeVar("Model", bound=BaseModel)

DEFAULT_URL = "http://127.0.0.1:8000"
LONG_POLL_SECONDS = 30


class Client:
    """A connection to a service. `url` and `token` default to `CUTSET_URL` and `CUTSET_TOKEN`.

    A request that fails for a passing reason (a restart, a full queue) is repeated for `patience` seconds.
    Every other failure is a `ServiceError` with the service's own words.
    """

    def __init__(self, url: str | None = None, *, token: str | None = None, patience: float = 120) -> None:
        url = url or os.environ.get("CUTSET_URL") or DEFAULT_URL
        self.transport = Transport(url, token or os.environ.get("CUTSET_TOKEN"), patience)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.transport.close()

    def call(self, model: type[Model], method: str, *path: str, **options: Any) -> Model:
        """Make any request under /v1, such as `call(Job, "POST", "jobs", job_id, "cancel")`."""
        return model.model_validate_json(self.transport.request(method, _path(*path), **options).content)

    def each(self, model: type[Model], *path: str, **filters: Any) -> Iterator[Model]:
        """Yield every item of a list, such as `each(Job, "jobs", state="failed")`."""
        params = {"page_size": 1000, **filters}
        while True:
            page = self.call(Page[model], "GET", *path, params=params)  # type: ignore[valid-type]
            yield from page.items
            if page.next_page_token is None:
                return
            params["page_token"] = page.next_page_token

    def delete(self, *path: str, **params: Any) -> None:
        self.transport.request("DELETE", _path(*path), params=params)

    def upload(
        self,
        files: Sequence[Path],
        options: ReadOptions | None = None,
        *,
        vertices: Path | None = None,
        on_sent: Callable[[int], None] = lambda sent: None,
    ) -> list[Graph]:
        """Upload files in one request, and return their graphs, which may still be importing."""
        parts = [("file", path) for path in files] + ([("vertices", vertices)] if vertices else [])
        params = {} if options is None else options.model_dump(exclude_defaults=True)
        return self.call(
            Page[Graph], "POST", "graphs", "bulk", params=params, body=lambda: multipart(parts, on_sent)
        ).items

    def submit(self, graph: str, **spec: Any) -> Job:
        """Queue a job. The keywords are the fields of `JobSpec`."""
        return self.call(Job, "POST", "jobs", json={"graph": graph, **spec})

    def submit_batch(self, graphs: Sequence[str], **spec: Any) -> Batch:
        """Queue a batch. The keywords are the fields of `BatchSpec`."""
        return self.call(Batch, "POST", "batches", json={"graphs": list(graphs), **spec})

    def job(self, job_id: str, *, wait: float = 0) -> Job:
        return self.call(Job, "GET", "jobs", job_id, params={"wait": wait})

    def batch(self, batch_id: str, *, wait: float = 0) -> Batch:
        return self.call(Batch, "GET", "batches", batch_id, params={"wait": wait})

    def wait(self, job_id: str) -> Job:
        """Return a job once it has ended."""
        while (job := self.job(job_id, wait=LONG_POLL_SECONDS)).state in ACTIVE:
            pass
        return job

    def assignments(self, job_id: str) -> pa.Table:
        """Return a job's table of `vertex` and `community`."""
        path = _path("jobs", job_id, "result", "assignments")
        return _read_table(self.transport.request("GET", path, params={"format": "parquet"}).content)

    def batch_assignments(self, batch_id: str) -> Iterator[tuple[str, pa.Table]]:
        """Yield the id and the assignments of each job of a batch that has succeeded, from one request."""
        with SpooledTemporaryFile(2**26) as archive:
            with self.transport.stream("GET", _path("batches", batch_id, "assignments")) as response:
                for chunk in response.iter_bytes():
                    archive.write(chunk)
            archive.seek(0)
            with tarfile.open(fileobj=archive) as members:
                for member in members:
                    if file := members.extractfile(member):
                        yield member.name.removesuffix(".parquet"), _read_table(file.read())


def _path(*parts: str) -> str:
    return "/".join(["/v1", *(quote(part, safe="") for part in parts)])


def _read_table(content: bytes) -> pa.Table:
    file = pq.ParquetFile(pa.BufferReader(content), pre_buffer=False)
    return file.read(["vertex", "community", "side"], use_threads=False).replace_schema_metadata()
