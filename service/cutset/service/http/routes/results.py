"""/v1/jobs/{id}/result"""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Any

import pyarrow as pa
from fastapi import APIRouter, Query, Response
from fastapi.concurrency import run_in_threadpool

from cutset.api.common import CountedPage, page_of
from cutset.api.errors import NotFound
from cutset.api.queries.vertices import MAX_IDS
from cutset.api.results import Assignment, Contents
from cutset.core.errors import ParameterError, unknown_name
from cutset.core.results.summary import Summary
from cutset.core.results.tables import membership_levels
from cutset.io import StoredAssignments
from cutset.io.store.parquet_file import StoredTable
from cutset.io.store.result_index import ExplainedCommunities
from cutset.io.store.stored_cut import RecutRows
from cutset.io.store.stored_result import find_vertices, open_table
from cutset.service.http.dependencies import Bom, Columns, Exact, PageToken, UseBackend
from cutset.service.http.downloads import DOCUMENTED, TableFormat, as_json, download, result_filename
from cutset.service.http.result_indexes import open_assignments, open_index, open_memberships
from cutset.service.records.jobs import succeeded_job

router = APIRouter(prefix="/jobs/{job_id}/result", tags=["results"])
RowsPerPage = Annotated[int, Query(ge=1, le=100_000, description="For JSON.")]
VertexIds = Annotated[
    list[str] | None, Query(max_length=MAX_IDS, description="Only the rows of this vertex; repeatable.")
]


@router.get("")
def get_summary(job_id: str, backend: UseBackend) -> Summary:
    """Get the result's figures. It is a 409 until the job has succeeded.

    This route and all below it also answer at `/v1/schedules/{schedule}/result`, for the latest result.
    """
    with backend.database.read() as connection:
        return Summary.model_validate(succeeded_job(connection, job_id).summary)


@router.get("/assignments", response_model=CountedPage[Assignment], responses=DOCUMENTED)
def get_assignments(
    job_id: str,
    backend: UseBackend,
    format: TableFormat = "json",
    exact: Exact = False,
    bom: Bom = False,
    column: Columns = None,
    page_size: RowsPerPage = 10_000,
    page_token: PageToken = None,
) -> Response:
    """Get each vertex's community: as one file, or as pages of JSON."""
    rows = open_assignments(backend, job_id).with_columns(column or (), counter=format != "json")
    return rows_response(
        rows, partial(result_filename, backend, job_id), format, exact, bom, page_size, page_token
    )


@router.get("/contents")
def get_contents(job_id: str, backend: UseBackend) -> Contents:
    """List the further columns and tables that the result has, and its graph's attributes."""
    stored = open_assignments(backend, job_id)
    on_request = list(membership_levels(stored.extra_columns))
    return Contents(
        columns=stored.extra_columns,
        attributes=list(stored.attributes),
        tables=stored.tables,
        tables_on_request=on_request,
    )


@router.get("/tables/{name}", response_model=CountedPage[dict[str, Any]], responses=DOCUMENTED)
async def get_table(
    job_id: str,
    name: str,
    backend: UseBackend,
    format: TableFormat = "json",
    exact: Exact = False,
    bom: Bom = False,
    id: VertexIds = None,
    page_size: RowsPerPage = 10_000,
    page_token: PageToken = None,
) -> Response:
    """Get a further table, such as annealing's `trace`, or an aligned run's `changes` and `moved`.

    Every result has `memberships` and `communities`, which a worker computes when they are first asked for.
    """
    table: StoredTable | ExplainedCommunities
    stored = await run_in_threadpool(open_assignments, backend, job_id)
    levels = membership_levels(stored.extra_columns)
    if name in stored.tables:
        table = await run_in_threadpool(lambda: open_table(*backend.result(job_id).locate(), name))
    elif name in levels:
        table = await open_memberships(backend, job_id, levels[name])
    elif name == "communities":
        table = await run_in_threadpool(ExplainedCommunities, await open_index(backend, job_id))
    else:
        raise NotFound(str(unknown_name("table", name, [*stored.tables, *levels, "communities"])))
    if id is not None and table.schema.names[0] != "vertex":
        raise ParameterError(f"`id` is for a table of vertices, and {name!r} is not one")

    def respond() -> Response:
        rows = (
            find_vertices(table, id, table.schema.names) if id and isinstance(table, StoredTable) else table
        )
        return rows_response(
            rows, partial(result_filename, backend, job_id, name), format, exact, bom, page_size, page_token
        )

    return await run_in_threadpool(respond)


def rows_response(
    rows: StoredAssignments | StoredTable | ExplainedCommunities | RecutRows | pa.Table,
    name: Callable[[], str],
    format: TableFormat,
    exact: bool,
    bom: bool,
    page_size: int,
    page_token: str | None,
) -> Response:
    """Respond with all rows as a file whose name `name` gives, or with one page of them as JSON."""
    if format != "json":
        return download(rows, name(), format, exact=exact, bom=bom)
    start = int(page_token or 0)
    return as_json(page_of(rows.slice(start, page_size), start, rows.num_rows))
