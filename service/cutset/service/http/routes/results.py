"""/v1/jobs/{id}/result"""

from typing import Annotated, Any

import pyarrow as pa
from fastapi import APIRouter, Query, Response

from cutset.api.common import CountedPage, page_of
from cutset.api.errors import NotFound
from cutset.api.results import Assignment, Contents
from cutset.core.errors import unknown_name
from cutset.core.results.summary import Summary
from cutset.io import StoredAssignments
from cutset.io.store.parquet_file import StoredTable
from cutset.io.store.stored_result import open_table
from cutset.service.http.dependencies import Columns, Exact, PageToken, UseBackend
from cutset.service.http.downloads import DOCUMENTED, TableFormat, as_json, download
from cutset.service.http.result_indexes import open_assignments
from cutset.service.records.jobs import succeeded_job

router = APIRouter(prefix="/jobs/{job_id}/result", tags=["results"])
RowsPerPage = Annotated[int, Query(ge=1, le=100_000, description="For JSON.")]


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
    column: Columns = None,
    page_size: RowsPerPage = 10_000,
    page_token: PageToken = None,
) -> Response:
    """Get each vertex's community: as one file, or as pages of JSON."""
    rows = open_assignments(backend, job_id).with_columns(column or (), counter=format != "json")
    return _rows_response(rows, job_id, format, exact, page_size, page_token)


@router.get("/contents")
def get_contents(job_id: str, backend: UseBackend) -> Contents:
    """List the further columns and tables that the result has."""
    stored = open_assignments(backend, job_id)
    return Contents(columns=stored.extra_columns, tables=stored.tables)


@router.get("/tables/{name}", response_model=CountedPage[dict[str, Any]], responses=DOCUMENTED)
def get_table(
    job_id: str,
    name: str,
    backend: UseBackend,
    format: TableFormat = "json",
    exact: Exact = False,
    page_size: RowsPerPage = 10_000,
    page_token: PageToken = None,
) -> Response:
    """Get a further table, such as annealing's `trace`, or an aligned run's `changes` and `moved`."""
    if name not in (tables := open_assignments(backend, job_id).tables):
        raise NotFound(str(unknown_name("table", name, tables)))
    rows = open_table(*backend.result(job_id).locate(), name)
    return _rows_response(rows, f"{job_id}-{name}", format, exact, page_size, page_token)


def _rows_response(
    rows: StoredAssignments | StoredTable | pa.Table,
    name: str,
    format: TableFormat,
    exact: bool,
    page_size: int,
    page_token: str | None,
) -> Response:
    """Respond with all rows as a file called `name`, or with one page of them as JSON."""
    if format != "json":
        return download(rows, name, format, exact=exact)
    start = int(page_token or 0)
    return as_json(page_of(rows.slice(start, page_size), start, rows.num_rows))
