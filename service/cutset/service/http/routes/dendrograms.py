"""/v1/jobs/{id}/result/dendrogram"""

from typing import Annotated

from fastapi import APIRouter, Depends, Path, Response
from fastapi.concurrency import run_in_threadpool

from cutset.api.common import Page, page_of
from cutset.api.results import Assignment
from cutset.core.results.summary import Summary
from cutset.io.write.dendrograms import TreeFormat
from cutset.service.http.dependencies import Exact, PageToken, UseBackend
from cutset.service.http.downloads import (
    DOCUMENTED,
    MEDIA_TYPES,
    TableFormat,
    as_json,
    attachment,
    documented,
    download,
)
from cutset.service.http.routes.results import RowsPerPage
from cutset.workers.facade import StoredResult

router = APIRouter(prefix="/jobs/{job_id}/result/dendrogram", tags=["dendrograms"])

_FILES: dict[TreeFormat, tuple[str, str]] = {
    "linkage": ("json", "application/json"),
    "newick": ("nwk", "text/plain; charset=utf-8"),
    "levels": ("csv", MEDIA_TYPES["csv"]),
}


def _stored(job_id: str, backend: UseBackend) -> StoredResult:
    return backend.result(job_id)


UseResult = Annotated[StoredResult, Depends(_stored)]
CommunityCount = Annotated[int, Path(ge=1, description="Exactly this many communities.")]


@router.get("", responses=documented(*(kind for _, kind in _FILES.values())))
async def export_dendrogram(
    job_id: str, stored: UseResult, backend: UseBackend, format: TreeFormat = "linkage"
) -> Response:
    """Get the tree: SciPy's `linkage` matrix and its `leaves`, Newick, or the scores of all `levels`."""
    content = await backend.workers.queries.export_dendrogram(stored, format)
    suffix, media_type = _FILES[format]
    return attachment(iter([content]), f"{job_id}.{suffix}", media_type)


@router.get("/{k}")
async def get_summary(k: CommunityCount, stored: UseResult, backend: UseBackend) -> Summary:
    """Get the figures that the job would have given with this k. Nothing is run again or changed."""
    return await backend.workers.queries.recut_summary(stored, k)


@router.get("/{k}/assignments", response_model=Page[Assignment], responses=DOCUMENTED)
async def get_assignments(
    job_id: str,
    k: CommunityCount,
    stored: UseResult,
    backend: UseBackend,
    format: TableFormat = "json",
    exact: Exact = False,
    page_size: RowsPerPage = 10_000,
    page_token: PageToken = None,
) -> Response:
    """Get each vertex's community at this k: as one file, or as pages of JSON."""
    if format != "json":
        rows = await backend.workers.queries.recut_rows(stored, k)
        return await run_in_threadpool(download, rows, f"{job_id}-{k}", format, exact=exact)
    start = int(page_token or 0)
    rows = await backend.workers.queries.recut_rows(stored, k, start, page_size)
    return await run_in_threadpool(lambda: as_json(page_of(rows, start, stored.graph.size.vertices)))
