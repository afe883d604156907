"""/v1/comparisons"""

from dataclasses import replace
from typing import Annotated

from anyio import CancelScope
from fastapi import APIRouter, Query, Request
from fastapi.concurrency import run_in_threadpool
from pydantic import Field

from cutset.api.common import Name, Spec
from cutset.core.comparison import Comparison
from cutset.core.errors import InputError
from cutset.core.results.assignment import Side
from cutset.service.backend import Backend
from cutset.service.http.dependencies import UseBackend, parse_json, validated
from cutset.service.http.uploads import FILE_SCHEMA, is_upload, receive_files

router = APIRouter(prefix="/comparisons", tags=["comparisons"])

_SIDE = "Compare only this side of a bipartite graph."


class TwoResults(Spec):
    first: Name = Field(description="A job's id.")
    second: Name = Field(description="Another job's id.")
    side: Side | None = Field(None, description=_SIDE)


class ReferenceQuery(Spec):
    first: Name | None = Field(None, description="The job to compare an uploaded reference with.")
    side: Side | None = Field(None, description=_SIDE)
    filename: Name | None = Field(None, description="The raw body's name, which hints at its format.")


_BODIES = {
    "application/json": {"schema": TwoResults.model_json_schema()},
    "application/octet-stream": {"schema": FILE_SCHEMA},
    "multipart/form-data": {
        "schema": {"type": "object", "properties": {"file": FILE_SCHEMA}, "required": ["file"]}
    },
}


@router.post("", openapi_extra={"requestBody": {"required": True, "content": _BODIES}})
async def compare(
    request: Request, backend: UseBackend, query: Annotated[ReferenceQuery, Query()]
) -> Comparison:
    """Compare two results named in JSON, or the result `first` with an uploaded table. Nothing is kept."""
    if is_upload(request, query.filename):
        return await _with_reference(request, backend, query)
    fields = parse_json(await request.body())
    if not isinstance(fields, dict):
        raise InputError("a JSON body must be an object that names the jobs `first` and `second`")
    spec = validated(TwoResults, query.model_dump(exclude_none=True) | fields)
    first, second = [await run_in_threadpool(backend.result, job) for job in (spec.first, spec.second)]
    return await backend.workers.queries.compare(first, second, spec.side)


async def _with_reference(request: Request, backend: Backend, query: ReferenceQuery) -> Comparison:
    received = await receive_files(request, backend.store, query.filename, max_files=1)
    try:
        query = validated(ReferenceQuery, query.model_dump() | dict(received.fields))
        if query.first is None:
            raise InputError("name two jobs in a JSON body, or upload a reference and name a job as `first`")
        if len(received.files) != 1 or received.vertices is not None:
            raise InputError("the request must have one file: a table of vertex and community")
        first = await run_in_threadpool(backend.result, query.first)
        filename = query.filename or received.files[0].filename
        file, limits = replace(received.files[0], filename=filename), backend.settings.read_limits
        return await backend.workers.queries.compare_with_upload(
            first, received.location, file, limits, query.side
        )
    finally:
        with CancelScope(shield=True):
            await run_in_threadpool(backend.discard, [received.location])
