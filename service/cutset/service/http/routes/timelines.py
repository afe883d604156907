"""/v1/schedules/{id}/timeline/{stable_id}"""

from typing import Annotated, Literal

import pyarrow.compute as pc
from fastapi import APIRouter, Path, Query
from fastapi.concurrency import run_in_threadpool
from sqlalchemy import Connection

from cutset.api.common import Page
from cutset.api.errors import Conflict, NotFound
from cutset.api.schedules import ScheduleRun, TimelineEntry
from cutset.core.results.levels import STABLE_ID, count_levels, name_at
from cutset.core.results.result import NEXT_STABLE_ID
from cutset.io.store.result_index import ResultIndex
from cutset.io.store.stored_result import open_table
from cutset.service.backend import Backend
from cutset.service.http.dependencies import OneGroup, PageToken, UseBackend, read
from cutset.service.http.result_indexes import open_assignments, open_index
from cutset.service.http.routes.queries import Level
from cutset.service.records import schedules as records
from cutset.service.records.common import Listing

router = APIRouter(prefix="/schedules", tags=["schedules"])


@router.get("/{schedule}/timeline/{stable_id}")
async def get_timeline(
    schedule: str,
    stable_id: Annotated[int, Path(ge=0, le=2**53)],
    backend: UseBackend,
    group: OneGroup,
    page_size: Annotated[int, Query(ge=1, le=100)] = 25,
    page_token: PageToken = None,
    order: Literal["newest", "oldest"] = "newest",
    level: Level = 1,
) -> Page[TimelineEntry]:
    """Follow one community: its figures, and what happened to it, in each run that has stable ids.

    A run with fewer levels than `level` answers from its lowest, as it does when the next run is aligned.
    """
    listing = Listing(page_size, None if page_token is None else int(page_token), order == "oldest")

    def find_runs(connection: Connection) -> tuple[str | None, Page[ScheduleRun]]:
        row = records.find_schedule(connection, schedule)
        last = records.last_finished(connection, records.results_of(row.id, group).where(records.ALIGNED))
        if last is None and (group is not None or row.spec.get("group_by")):
            raise records.without_result(connection, row, group)
        return last, records.list_aligned_runs(connection, row.id, listing, group)

    last, runs = await read(backend, find_runs)
    if last is None:
        raise Conflict(f"the schedule {schedule!r} has no result with stable ids")
    if stable_id >= (unused := await run_in_threadpool(_first_unused_id, backend, last)):
        raise NotFound(f"there is no stable id {stable_id}: those given out so far are 0 to {unused - 1:,}")
    entries = []
    # Runs are read one at a time, since building a missing index loads its whole graph on a worker.
    for run in runs.items:
        try:
            columns = (await run_in_threadpool(open_assignments, backend, str(run.job))).extra_columns
            own = min(level, count_levels(columns))
            if name_at(own, STABLE_ID) in columns:
                index = await open_index(backend, str(run.job), own)
                entries.append(await run_in_threadpool(_entry, backend, run, index, stable_id, own))
        except NotFound:
            continue  # Retention has deleted it meanwhile.
    return Page(items=entries, next_page_token=runs.next_page_token)


def _first_unused_id(backend: Backend, job_id: str) -> int:
    return int(open_assignments(backend, job_id).slice(0, 1)[NEXT_STABLE_ID][0].as_py())


def _entry(
    backend: Backend, run: ScheduleRun, index: ResultIndex, stable_id: int, level: int
) -> TimelineEntry:
    location = backend.result(str(run.job)).locate()
    bounds = {STABLE_ID: (stable_id, stable_id)}
    rows, _ = index.select(sort="size", descending=True, bounds=bounds, after=None, length=1)
    moved = {"before": 0, "after": 0}
    for block in open_table(*location, name_at(level, "moved")).scan(list(moved)):
        for end in moved:
            moved[end] += int((block[end].to_numpy() == stable_id).sum())
    events = []
    for block in open_table(*location, name_at(level, "changes")).scan():
        involved = set[int]()
        for end in ("before", "after"):
            lists = block[end].combine_chunks()
            involved.update(pc.list_parent_indices(lists).to_numpy()[lists.flatten().to_numpy() == stable_id])
        events += [block.slice(row, 1).to_pylist()[0] for row in sorted(involved)]
    return TimelineEntry(
        scheduled_at=run.scheduled_at,
        job=str(run.job),
        resolution=run.resolution,
        significant=run.significant,
        figures=next(iter(index.records(rows)), None),
        moved_in=moved["after"],
        moved_out=moved["before"],
        events=events,
    )
