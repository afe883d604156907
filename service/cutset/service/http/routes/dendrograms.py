"""/v1/jobs/{id}/result/dendrogram"""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Depends, Path, Response
from fastapi.concurrency import run_in_threadpool

from cutset.api.common import Page
from cutset.api.results import Assignment
from cutset.core.dendrogram.tree import check_count, summary_at
from cutset.core.results.summary import Summary
from cutset.io.store.stored_cut import RecutRows
from cutset.io.store.stored_result import open_table
from cutset.io.write.dendrograms import TreeFormat
from cutset.service.http.dependencies import Bom, Columns, Exact, PageToken, UseBackend
from cutset.service.http.downloads import DOCUMENTED, MEDIA_TYPES, TableFormat, documented, result_filename
from cutset.service.http.recuts import cut_labels
from cutset.service.http.result_indexes import open_assignments, with_tree
from cutset.service.http.routes.exports import written_by_worker
from cutset.service.http.routes.results import RowsPerPage, rows_response
from cutset.workers.facade import StoredResult

router = APIRouter(prefix="/jobs/{job_id}/result/dendrogram", tags=["dendrograms"])

_FILES: dict[TreeFormat, tuple[str, str]] = {
    "linkage": ("json", "application/json"),
    "newick": ("nwk", "text/plain; charset=utf-8"),
    "levels": ("csv", MEDIA_TYPES["csv"]),
}


def _with_tree(job_id: str, backend: UseBackend) -> StoredResult:
    return with_tree(backend, job_id)


UseResult = Annotated[StoredResult, Depends(_with_tree)]
CommunityCount = Annotated[int, Path(ge=1, description="Exactly this many communities.")]


@router.get("", responses=documented(*(kind for _, kind in _FILES.values())))
async def export_dendrogram(
    job_id: str, stored: UseResult, backend: UseBackend, format: TreeFormat = "linkage"
) -> Response:
    """Get the tree: SciPy's `linkage` matrix and its `leaves`, Newick, or the scores of all `levels`."""
    suffix, media_type = _FILES[format]
    write = partial(backend.workers.queries.export_dendrogram, stored, format)
    name = await run_in_threadpool(result_filename, backend, job_id, "dendrogram")
    return await written_by_worker(backend, write, f"{name}.{suffix}", media_type)


@router.get("/{k}")
def get_summary(job_id: str, k: CommunityCount, stored: UseResult, backend: UseBackend) -> Summary:
    """Get the figures that the job would have given with this k. Nothing is run again or changed."""
    check_count(k, stored.graph.size.vertices)
    level = open_table(*stored.locate(), "levels").slice(k - 1, 1)
    return summary_at(open_assignments(backend, job_id).summary, level)


@router.get("/{k}/assignments", response_model=Page[Assignment], responses=DOCUMENTED)
async def get_assignments(
    job_id: str,
    k: CommunityCount,
    stored: UseResult,
    backend: UseBackend,
    format: TableFormat = "json",
    exact: Exact = False,
    bom: Bom = False,
    column: Columns = None,
    page_size: RowsPerPage = 10_000,
    page_token: PageToken = None,
) -> Response:
    """Get each vertex's community at this k: as one file, or as pages of JSON."""
    check_count(k, stored.graph.size.vertices)
    labels = await cut_labels(backend, stored, k)

    def respond() -> Response:
        rows = RecutRows(open_assignments(backend, job_id).with_columns(column or ()), labels)
        name = partial(result_filename, backend, job_id, f"{k}-communities")
        return rows_response(rows, name, format, exact, bom, page_size, page_token)

    return await run_in_threadpool(respond)
