"""/v1/graphs"""

from collections.abc import Sequence
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from pydantic import Field
from sqlalchemy import select

from cutset.api.common import Name, Page, Spec
from cutset.api.errors import Conflict
from cutset.api.graphs import Graph, GraphState, Preview, SourceSpec
from cutset.api.methods import MethodName
from cutset.core.errors import CutsetError, InputError
from cutset.io import ReadOptions
from cutset.service.backend import Backend
from cutset.service.http.dependencies import (
    IdempotencyKey,
    LabelPair,
    Searching,
    UseBackend,
    Wait,
    parse_json,
    poll,
    split_labels,
    validated,
)
from cutset.service.http.fingerprints import idempotent_request
from cutset.service.http.uploads import FILE_SCHEMA, ReceivedFiles, clean_filename, is_upload, receive_files
from cutset.service.records import graphs as records
from cutset.service.records.common import AnyRow
from cutset.service.records.idempotency import IdempotentRequest, create_once
from cutset.service.records.jobs import delete_jobs
from cutset.service.records.tables import graphs, jobs
from cutset.workers.facade import Upload, UploadedFile

router = APIRouter(prefix="/graphs", tags=["graphs"])


class BulkQuery(Spec, ReadOptions):
    label: list[LabelPair] = Field([], max_length=64, description="KEY=VALUE; repeatable.")
    preview: Preview = False


class UploadQuery(BulkQuery):
    filename: Name | None = Field(None, description="The raw body's name, which hints at its format.")
    name: Name | None = Field(None, description="By default, the file's name.")
    wait: float = Field(0, ge=0, le=3600, description="Wait up to this many seconds for the import.")


def _form(files: dict[str, Any]) -> dict[str, Any]:
    parts = {"file": files, "vertices": {**FILE_SCHEMA, "description": "A table of vertices."}}
    return {"multipart/form-data": {"schema": {"type": "object", "properties": parts, "required": ["file"]}}}


_SINGLE_BODIES = {
    **_form(FILE_SCHEMA),
    "application/octet-stream": {"schema": FILE_SCHEMA},
    "application/json": {"schema": SourceSpec.model_json_schema()},
}
_BULK_BODIES = _form({"type": "array", "items": FILE_SCHEMA})


@router.post(
    "", status_code=201, openapi_extra={"requestBody": {"required": True, "content": _SINGLE_BODIES}}
)
async def create_graph(
    request: Request,
    response: Response,
    backend: UseBackend,
    query: Annotated[UploadQuery, Query()],
    idempotency_key: IdempotencyKey = None,
) -> Graph:
    """Upload a file, as the raw body or multipart, or name a `source` in JSON. A worker imports it."""
    if not is_upload(request, query.filename):
        graph = await run_in_threadpool(_record_source, backend, await request.body(), query, idempotency_key)
    else:
        received = await receive_files(request, backend.store, query.filename, max_files=1)
        (graph,) = await run_in_threadpool(_record_upload, backend, received, query, idempotency_key)
    response.headers["Location"] = f"/v1/graphs/{graph.id}"
    return await get_graph(graph.id, backend, query.wait) if query.wait else graph


@router.post(
    "/bulk", status_code=201, openapi_extra={"requestBody": {"required": True, "content": _BULK_BODIES}}
)
async def create_graphs(
    request: Request,
    backend: UseBackend,
    query: Annotated[BulkQuery, Query()],
    idempotency_key: IdempotencyKey = None,
) -> Page[Graph]:
    """Upload many files in one multipart request. Each becomes a graph, in the same order."""
    received = await receive_files(request, backend.store, None, max_files=backend.settings.max_batch_size)
    return Page(items=await run_in_threadpool(_record_upload, backend, received, query, idempotency_key))


@router.get("")
def list_graphs(
    backend: UseBackend,
    listing: Searching,
    state: GraphState | None = None,
    name: Name | None = None,
    batch: Name | None = None,
    method: Annotated[MethodName | None, Query(description="Only those with a job of it.")] = None,
    table: Annotated[Name | None, Query(description="Only the groups of the table with this id.")] = None,
) -> Page[Graph]:
    """List graphs, but not previews."""
    with backend.database.read() as connection:
        return records.list_graphs(
            connection, listing, state=state, name=name, batch=batch, method=method, table=table
        )


@router.get("/{graph}")
async def get_graph(graph: str, backend: UseBackend, wait: Wait = 0) -> Graph:
    """Get a graph by its id, or the newest of a name."""
    row = await poll(
        backend,
        lambda connection: records.find_graph(connection, graph),
        lambda found: bool(found.state != "importing"),
        wait,
    )
    return records.as_graph(row)


@router.post("/{graph}/keep")
def keep_graph(graph: str, backend: UseBackend) -> Graph:
    """Make an ordinary graph of a preview, as a job on it does. Any other graph stays as it is."""
    with backend.database.write() as connection:
        records.keep_graphs(connection, [records.find_graph(connection, graph)], {})
        return records.as_graph(records.find_graph(connection, graph))


@router.delete("/{graph}", status_code=204)
def delete_graph(
    graph: str,
    backend: UseBackend,
    cascade: Annotated[bool, Query(description="Delete its jobs and their results too.")] = False,
) -> None:
    with backend.database.write() as connection:
        row = records.find_graph(connection, graph)
        own = (graphs.c.id == row.id) | (graphs.c.from_table == row.id)
        its_jobs = jobs.c.graph.in_(select(graphs.c.id).where(own))
        if not cascade and (using := connection.scalar(select(jobs.c.id).where(its_jobs).limit(1))):
            raise Conflict(f"the graph has jobs, such as {using}: delete them first, or set cascade=true")
        unused = delete_jobs(connection, its_jobs) + records.delete_graph(connection, row)
    backend.discard(unused)


def _record_source(backend: Backend, body: bytes, query: UploadQuery, key: str | None) -> Graph:
    fields = parse_json(body)
    if not isinstance(fields, dict) or "source" not in fields:
        raise InputError("a JSON body must name a `source`; to upload a JSON file, give its `filename`")
    given = query.model_dump(exclude_defaults=True, exclude={"wait", "label"})
    spec = validated(SourceSpec, {**given, "labels": dict(split_labels(query.label)), **fields})
    backend.check_source(spec.source)
    (row,) = _record(
        backend, idempotent_request("graphs", key, spec), [spec.source], spec, spec.name, spec.labels
    )
    return records.as_graph(row)


def _record_upload(
    backend: Backend, received: ReceivedFiles, query: BulkQuery, key: str | None
) -> list[Graph]:
    try:
        if received.fields:
            labels = [*query.label, *(value for name, value in received.fields if name == "label")]
            given = {**query.model_dump(exclude_defaults=True), **dict(received.fields), "label": labels}
            query = validated(type(query), given)
        files, name = received.files, None
        if not files:
            raise InputError("the request has no file")
        if isinstance(query, UploadQuery):
            (file,), name = files, query.name
            files = [UploadedFile(clean_filename(query.filename or file.filename), file.offset, file.size)]
            if not file.size:
                raise InputError("the file is empty")
        origins = [Upload(received.location, file, received.vertices) for file in files]
        idempotent = query, files, received.vertices, received.digest
        tags = dict(split_labels(query.label))
        rows = _record(backend, idempotent_request("graphs", key, *idempotent), origins, query, name, tags)
    except (CutsetError, RequestValidationError):
        # After any other error the commit may have succeeded, so the upload is left to the janitor.
        backend.discard([received.location])
        raise
    if rows[0].upload != received.location:
        backend.discard([received.location])
    return [records.as_graph(row) for row in rows]


def _record(
    backend: Backend,
    idempotent: IdempotentRequest,
    origins: Sequence[Upload | str],
    options: BulkQuery | SourceSpec,
    name: str | None,
    labels: dict[str, str],
) -> list[AnyRow]:
    limit = backend.settings.max_queue_length
    with backend.database.write() as connection:
        ids = create_once(
            connection,
            idempotent,
            lambda: records.create_graphs(
                connection,
                origins,
                options,
                name=name,
                labels=labels,
                max_queue_length=limit,
                preview=options.preview,
            ),
        )
        found = records.find_graphs(connection, ids)
    return [found[graph] for graph in ids]
