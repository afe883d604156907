"""/v1/jobs/{id}/result"""

from typing import Annotated, Literal

import pyarrow as pa
from fastapi import APIRouter, Query, Response
from fastapi.responses import JSONResponse
from pydantic_core import to_json

from cutset.core.errors import ParameterError
from cutset.core.result import Summary
from cutset.io import StoredAssignments
from cutset.service.downloads import DOCUMENTED, download
from cutset.service.models import Assignment, Page
from cutset.service.records.jobs import succeeded_job
from cutset.service.routes.common import Exact, PageToken, UseBackend

router = APIRouter(prefix="/jobs/{job_id}/result", tags=["results"])
RowsPerPage = Annotated[int, Query(ge=1, le=100_000, description="For JSON.")]


@router.get("")
def get_summary(job_id: str, backend: UseBackend) -> Summary:
    """Get the result's figures. It is a 409 until the job has succeeded."""
    with backend.database.read() as connection:
        return Summary.model_validate(succeeded_job(connection, job_id).summary)


@router.get("/assignments", response_model=Page[Assignment], responses=DOCUMENTED)
def get_assignments(
    job_id: str,
    backend: UseBackend,
    format: Literal["parquet", "csv", "json"] = "json",
    exact: Exact = False,
    column: Annotated[
        list[str] | None, Query(description="A further value per vertex that the method gives; repeatable.")
    ] = None,
    page_size: RowsPerPage = 10_000,
    page_token: PageToken = None,
) -> Response:
    """Get each vertex's community: as one file, or as pages of JSON."""
    rows = StoredAssignments(*backend.result(job_id).locate(), extra=list(dict.fromkeys(column or ())))
    return assignments_response(rows, job_id, format, exact, page_size, page_token)


def assignments_response(
    rows: StoredAssignments | pa.Table,
    name: str,
    format: Literal["parquet", "csv", "json"],
    exact: bool,
    page_size: int,
    page_token: str | None,
) -> Response:
    """Respond with all rows as a file called `name`, or with one page of them as JSON."""
    if format != "json":
        if format == "csv" and any(pa.types.is_nested(kind) for kind in rows.schema.types):
            raise ParameterError("a column with several values per vertex needs format=parquet or json")
        return download(rows, name, format, exact=exact)
    start = int(page_token or 0)
    token = str(start + page_size) if start + page_size < rows.num_rows else None
    page = {"items": rows.slice(start, page_size).to_pylist(), "next_page_token": token}
    return Response(to_json(page, inf_nan_mode="null"), media_type=JSONResponse.media_type)
