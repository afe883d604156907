"""/v1/jobs/{id}/result/plots and /v1/batches/{id}/plots/sweep"""

from collections import Counter
from typing import Annotated, Literal

from fastapi import APIRouter, Path, Query, Response
from fastapi.concurrency import run_in_threadpool

from cutset.api.common import Page
from cutset.api.errors import Conflict, NotFound
from cutset.api.results import Plot
from cutset.core.errors import InputError
from cutset.core.results.levels import check_level, count_levels, name_at
from cutset.core.results.summary import Summary
from cutset.io import StoredAssignments
from cutset.plots import KINDS, available_kinds, find_kind
from cutset.service.backend import Backend
from cutset.service.http.dependencies import UseBackend
from cutset.service.http.downloads import disposition, documented, result_filename
from cutset.service.http.result_indexes import open_assignments, with_tree
from cutset.service.http.routes.queries import Cut, Level
from cutset.service.records.batches import batch_jobs

router = APIRouter(tags=["plots"])

Format = Literal["svg", "png"]
_MEDIA_TYPES = {"svg": "image/svg+xml", "png": "image/png"}
_DOCUMENTED = documented(*_MEDIA_TYPES.values())
# A browser treats an SVG file that is opened by itself as a page of this site.
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; sandbox"


@router.get("/jobs/{job_id}/result/plots")
def list_plots(job_id: str, backend: UseBackend, level: Level = 1) -> Page[Plot]:
    """List the pictures that this result has."""
    stored = open_assignments(backend, job_id)
    kinds = available_kinds(_contents(stored, level), stored.summary.method)
    return Page(items=[Plot(kind=kind.name, description=kind.description) for kind in kinds])


@router.get("/jobs/{job_id}/result/plots/{kind}", response_class=Response, responses=_DOCUMENTED)
async def get_plot(
    job_id: str,
    kind: Annotated[str, Path(json_schema_extra={"enum": list(KINDS)})],
    backend: UseBackend,
    format: Format = "svg",
    level: Level = 1,
    k: Cut = None,
    names: Annotated[str | None, Query(description="The vertex attribute to show in place of ids.")] = None,
    positions: Annotated[
        str | None, Query(description="For `graph`: an attribute of points, or two attributes as `x,y`.")
    ] = None,
    colours: Annotated[
        str | None, Query(description="For `graph`: the attribute or the result's column to colour by.")
    ] = None,
) -> Response:
    """Get a picture of the result. One that its method does not have is a 404."""
    stored = await run_in_threadpool(open_assignments, backend, job_id)
    contents = _contents(stored, level)
    try:
        find_kind(kind).check(stored.summary.method, contents)
    except InputError as error:
        raise NotFound(str(error)) from None
    if k is not None:
        await run_in_threadpool(with_tree, backend, job_id, k)
    result = await run_in_threadpool(backend.result, job_id)
    given = {"names": names, "positions": positions, "colours": colours}
    marks = {role: name for role, name in given.items() if name}
    name = await run_in_threadpool(result_filename, backend, job_id, name_at(level, kind))
    return _image(await backend.workers.queries.draw(result, kind, format, level, k, marks), name, format)


@router.get("/batches/{batch_id}/plots/sweep", response_class=Response, responses=_DOCUMENTED)
async def get_sweep(
    batch_id: str,
    backend: UseBackend,
    format: Format = "svg",
    by: Annotated[
        str | None,
        Query(description="A parameter, `seed`, `method` or `graph`; by default, one that varies."),
    ] = None,
) -> Response:
    """Get modularity and the number of communities across the jobs that have succeeded so far."""
    summaries, graphs = await run_in_threadpool(_runs, backend, batch_id)
    content = await backend.workers.queries.draw_sweep(summaries, graphs, by, format)
    return _image(content, f"{batch_id}-sweep", format)


def _contents(stored: StoredAssignments, level: int) -> list[str]:
    """Return the columns and tables that a level's pictures can use. A method's own are about the top."""
    check_level(level, count_levels(stored.extra_columns))
    return [*stored.extra_columns, *stored.tables] if level == 1 else []


def _runs(backend: Backend, batch_id: str) -> tuple[list[Summary], list[str]]:
    """Return each succeeded job's summary, and a name for its graph that no other graph has."""
    with backend.database.read() as connection:
        jobs = [job for job in batch_jobs(connection, batch_id) if job.state == "succeeded"]
    if not jobs:
        raise Conflict(f"no job of {batch_id} has succeeded, so there is nothing to draw")
    uses = Counter({job.graph: job.graph_name for job in jobs}.values())
    graphs = [job.graph_name if uses[job.graph_name] == 1 else job.graph for job in jobs]
    return [Summary.model_validate(job.summary) for job in jobs], graphs


def _image(content: bytes, name: str, format: Format) -> Response:
    headers = {"Content-Security-Policy": _POLICY} | disposition(f"{name}.{format}", "inline")
    return Response(content, media_type=_MEDIA_TYPES[format], headers=headers)
