"""/v1/jobs/{id}/result/vertices, /communities and so on: a route for each query of `cutset.api.queries`."""

from collections.abc import Iterator
from functools import cached_property
from inspect import Parameter, Signature, getdoc
from typing import Annotated, Any

from fastapi import APIRouter, Path, Query, Response
from fastapi.concurrency import run_in_threadpool

from cutset.api.queries import QUERIES
from cutset.api.queries.query import K_DESCRIPTION, LEVEL_DESCRIPTION, ResultQuery
from cutset.core.results.levels import MAX_LEVELS
from cutset.io import StoredAssignments
from cutset.io.store.edge_index import EdgeIndex
from cutset.io.store.result_index import ResultIndex
from cutset.io.store.search_index import SearchIndex
from cutset.io.stored_graph import GraphFiles
from cutset.service.backend import Backend
from cutset.service.http.dependencies import UseBackend, validated
from cutset.service.http.downloads import as_json
from cutset.service.http.result_indexes import (
    open_assignments,
    open_cut,
    open_edge_index,
    open_index,
    open_search_index,
)

router = APIRouter(prefix="/jobs/{job_id}/result", tags=["results"])

Level = Annotated[int, Query(ge=1, le=MAX_LEVELS, description=LEVEL_DESCRIPTION)]
"""The parameter `level`, for the routes about a result that are not made from a query."""
Cut = Annotated[int | None, Query(ge=1, description=K_DESCRIPTION)]


class _Readers:
    """The `ResultReaders` of one request. The assignments and the graph are opened on first use."""

    index: ResultIndex
    edges: EdgeIndex
    search: SearchIndex

    def __init__(self, backend: Backend, job_id: str) -> None:
        self._backend, self._job_id = backend, job_id

    async def prepare(self, query: ResultQuery) -> None:
        """Open the files that a worker may first have to write."""
        backend, job_id = self._backend, self._job_id
        if query.k is not None:
            self.assignments = await open_cut(backend, job_id, query.k)
        if "index" in query.indexes:
            self.index = await open_index(backend, job_id, query.level, query.k)
        if "edges" in query.indexes:
            self.edges = await open_edge_index(backend, job_id, query.level, query.k)
        if "search" in query.indexes:
            self.search = await open_search_index(backend, job_id)

    @cached_property
    def assignments(self) -> StoredAssignments:
        return open_assignments(self._backend, self._job_id)

    @cached_property
    def graph(self) -> GraphFiles:
        return GraphFiles(*self._backend.store.locate(self._backend.result(self._job_id).graph.location))


def add_query_route(router: APIRouter, kind: type[ResultQuery]) -> None:
    async def respond(job_id: str, backend: Backend, **given: Any) -> Response:
        query = given["body"] if kind.http_method == "POST" else validated(kind, given)
        readers = _Readers(backend, job_id)
        await readers.prepare(query)
        return await run_in_threadpool(lambda: as_json(query.run(readers)))

    # FastAPI reads a route's parameters from its signature.
    respond.__signature__ = Signature(list(_parameters(kind)))  # type: ignore[attr-defined]
    router.add_api_route(
        kind.path,
        respond,
        methods=[kind.http_method],
        name=kind.operation,
        description=getdoc(kind),
        response_model=kind.answer,
    )


def _parameters(kind: type[ResultQuery]) -> Iterator[Parameter]:
    yield Parameter("job_id", Parameter.KEYWORD_ONLY, annotation=str)
    yield Parameter("backend", Parameter.KEYWORD_ONLY, annotation=UseBackend)
    if kind.http_method == "POST":
        yield Parameter("body", Parameter.KEYWORD_ONLY, annotation=kind)
        return
    for name, field in kind.model_fields.items():
        place = Path if f"{{{name}}}" in kind.path else Query
        annotation = Annotated[field.rebuild_annotation(), place(description=field.description)]  # type: ignore[valid-type]
        default = Parameter.empty if field.is_required() else field.default
        yield Parameter(name, Parameter.KEYWORD_ONLY, annotation=annotation, default=default)


for query_kind in QUERIES:
    add_query_route(router, query_kind)
