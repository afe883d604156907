"""/v1/graphs/{id}/export and /v1/jobs/{id}/result/export"""

from collections.abc import Awaitable, Callable, Iterator
from functools import partial
from typing import Literal

from fastapi import APIRouter
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse

from cutset.service.backend import Backend
from cutset.service.http.dependencies import UseBackend, read
from cutset.service.http.downloads import attachment, documented, file_stem, result_filename
from cutset.service.http.uploads import new_upload_location
from cutset.service.records.graphs import graph_size, ready_graph
from cutset.workers.facade import StoredGraph, StoredResult

router = APIRouter(tags=["exports"])
Format = Literal["graphml", "gexf"]

MEDIA_TYPES = {"graphml": "application/graphml+xml", "gexf": "application/gexf+xml"}
_BLOCK_BYTES = 2**20
_DOCUMENTED = documented(*MEDIA_TYPES.values())


@router.get("/graphs/{graph}/export", response_class=StreamingResponse, responses=_DOCUMENTED)
async def export_graph(graph: str, backend: UseBackend, format: Format = "graphml") -> StreamingResponse:
    """Get the graph with its vertices' attributes, for Gephi or Cytoscape."""
    row = await read(backend, partial(ready_graph, reference=graph))
    stored = StoredGraph(backend.store, row.location, graph_size(row))
    return await _export(backend, stored, None, file_stem(row.name), format)


@router.get("/jobs/{job_id}/result/export", response_class=StreamingResponse, responses=_DOCUMENTED)
async def export_result(job_id: str, backend: UseBackend, format: Format = "graphml") -> StreamingResponse:
    """Get the graph with each vertex's community, for Gephi or Cytoscape."""
    result = await run_in_threadpool(backend.result, job_id)
    name = await run_in_threadpool(result_filename, backend, job_id)
    return await _export(backend, result.graph, result, name, format)


async def _export(
    backend: Backend, graph: StoredGraph, result: StoredResult | None, name: str, format: Format
) -> StreamingResponse:
    write = partial(backend.workers.queries.export_graph, graph, result, format)
    return await written_by_worker(backend, write, f"{name}.{format}", MEDIA_TYPES[format])


async def written_by_worker(
    backend: Backend, write: Callable[[str], Awaitable[None]], filename: str, media_type: str
) -> StreamingResponse:
    """Respond with the file that `write` puts at a location in the storage, and then remove it."""
    # The file is named like an upload, so that the janitor removes it if this request cannot.
    location = new_upload_location()
    await write(location)
    return await run_in_threadpool(attachment, _read_once(backend, location), filename, media_type)


def _read_once(backend: Backend, location: str) -> Iterator[bytes]:
    filesystem, path = backend.store.locate(location)
    try:
        with filesystem.open(path, "rb") as file:
            yield from iter(partial(file.read, _BLOCK_BYTES), b"")
    finally:
        backend.store.discard([location])
