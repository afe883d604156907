"""The base class of the client: it holds the transport, and makes requests and reads lists of any model."""

import os
from collections.abc import Iterator, Mapping
from datetime import date
from typing import Any, Literal, Self, TypedDict, TypeVar
from urllib.parse import quote

import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import BaseModel

from cutset.api.common import Page
from cutset.client.transport import Transport
from cutset.core.errors import ParameterError
from cutset.core.graph.sides import without_integer_columns
from cutset.io.write.destination import Destination, whole_or_nothing

Model = TypeVar("Model", bound=BaseModel)

DEFAULT_URL = "http://127.0.0.1:8000"
LONG_POLL_SECONDS = 30


class ListFilters(TypedDict, total=False):
    """What every list of records can be filtered and ordered by."""

    labels: Mapping[str, str]
    created_after: date | str
    created_before: date | str
    order: Literal["newest", "oldest"]


class SearchFilters(ListFilters, total=False):
    """The same for jobs, graphs, batches and schedules. `q` is part of a name, an id or a label's value."""

    q: str | None
    method: str | None


class Connection:
    def __init__(self, url: str | None = None, *, token: str | None = None, patience: float = 120) -> None:
        url = url or os.environ.get("CUTSET_URL") or DEFAULT_URL
        self.transport = Transport(url, token or os.environ.get("CUTSET_TOKEN"), patience)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.transport.close()

    def call(self, model: type[Model], method: str, *path: str, **options: Any) -> Model:
        """Make any request under /v1, such as `call(Job, "POST", "jobs", job_id, "cancel")`."""
        return model.model_validate_json(self.transport.request(method, url_path(*path), **options).content)

    def each(self, model: type[Model], *path: str, **filters: Any) -> Iterator[Model]:
        """Yield every item of a list, such as `each(Job, "jobs", state="failed")`."""
        params = {"page_size": 1000, **label_pairs(filters)}
        while True:
            page = self.call(Page[model], "GET", *path, params=params)  # type: ignore[valid-type]
            yield from page.items
            if page.next_page_token is None:
                return
            params["page_token"] = page.next_page_token

    def delete(self, *path: str, **params: Any) -> None:
        self.transport.request("DELETE", url_path(*path), params=params)

    def _get_bytes(self, *path: str, **params: Any) -> bytes:
        return self.transport.request("GET", url_path(*path), params=params).content

    def _get_table(self, *path: str, **params: Any) -> pa.Table:
        return without_integer_columns(read_table(self._get_bytes(*path, format="parquet", **params)))

    def _download(self, destination: Destination, *path: str, **params: Any) -> None:
        with (
            self.transport.stream("GET", url_path(*path), params=params) as response,
            whole_or_nothing(destination) as file,
        ):
            for chunk in response.iter_bytes():
                file.write(chunk)


def group_values(group: Any) -> list[str] | None:
    """Return a group's value, or a tuple of one for each column, as the service takes them."""
    if group is None:
        return None
    values = group if isinstance(group, tuple | list) else [group]
    return [pa.scalar(value).cast(pa.string()).as_py() or "" for value in values]


def url_path(*parts: str) -> str:
    for part in parts:
        # Any of these would send the request to another route.
        if not isinstance(part, str) or part in ("", ".", "..") or "/" in part:
            raise ParameterError(f"expected an id, or a name with no slash, not {part!r}")
    return "/".join(["/v1", *(quote(part, safe="") for part in parts)])


def label_pairs(params: Mapping[str, Any]) -> dict[str, Any]:
    """Return query parameters with any mapping `labels` written as the API's repeated `label`."""
    rest = dict(params)
    if labels := rest.pop("labels", None):
        rest["label"] = [f"{key}={value}" for key, value in labels.items()]
    return rest


def read_table(content: bytes) -> pa.Table:
    file = pq.ParquetFile(pa.BufferReader(content), pre_buffer=False)
    return file.read(use_threads=False).replace_schema_metadata()
