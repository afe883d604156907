"""The dispatcher's SQL: reading the heads of the queues, claiming work, and recording how it ended.

Every read is a seek in an index, so its cost does not depend on how many records there are. Every claim
raises the record's attempt number, and only that attempt may then write to it.

Of a group of jobs that share a task, one is running. The others stay queued, and are marked as claimed.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from sqlalchemy import Column, Connection, Table, bindparam, case, func, select

from cutset.core.errors import CutsetError
from cutset.service.records.common import AnyRow, AnySelect, chunks, now, update_each
from cutset.service.records.graphs import create_group_graphs, size_columns, unneeded_uploads
from cutset.service.records.jobs import CLAIMED, WITH_GRAPH, Condition, Policy, requeue_jobs
from cutset.service.records.tables import graphs, jobs
from cutset.workers.facade import (
    MAX_EXCUSED_CRASHES,
    Collateral,
    Crashed,
    Finished,
    HandedBack,
    ImportAttempt,
    Imported,
    Interrupted,
    JobAttempt,
    PreviewRefused,
    SplitIntoGroups,
    gave_up,
)

_RUNNABLE = (jobs.c.state == "queued") & (jobs.c.admitted == True) & (jobs.c.claimed == False)  # noqa: E712
_STARTED = jobs.c.state.in_(["running", "cancelling"])
_UNCLAIMED = (graphs.c.state == "importing") & (graphs.c.claimed == False)  # noqa: E712
_CLAIMED = (graphs.c.state == "importing") & (graphs.c.claimed == True)  # noqa: E712


def _round_robin_queries(column: Column[str], where: Condition) -> Sequence[AnySelect]:
    """Return the queries for a column's least value, for its next, and for its next up to a bound."""
    least = select(func.min(column)).where(where)
    following = least.where(column > bindparam("after"))
    return least, following, following.where(column <= bindparam("until"))


# Building a statement takes several times as long as running it, so those for every job are built once.
_IDS: Any = bindparam("ids", expanding=True)
_TOP_PRIORITY = select(jobs.c.priority).where(_RUNNABLE).order_by(jobs.c.priority.desc()).limit(1)
_AT_TOP_PRIORITY = _RUNNABLE & (jobs.c.priority == bindparam("top"))
_SHARES, _UPLOADS = (
    _round_robin_queries(jobs.c.share, _AT_TOP_PRIORITY),
    _round_robin_queries(graphs.c.upload, _UNCLAIMED),
)
_SHARE_SERIALS = (
    select(jobs.c.serial).where(_AT_TOP_PRIORITY, jobs.c.share == bindparam("turn")).order_by(jobs.c.serial)
)
_SHARE_HEAD = WITH_GRAPH.where(
    jobs.c.serial.in_(_SHARE_SERIALS.limit(bindparam("most")).correlate(None))
).order_by(jobs.c.serial)
_ATTEMPTS = select(
    *jobs.c["id", "attempt", "starts", "state", "claimed", "crashes", "excused_crashes", "retries"]
).where(jobs.c.id.in_(_IDS))
_IS_FIRST = jobs.c.id == bindparam("first")
_CLAIM = (
    jobs.update()
    .where(jobs.c.id.in_(_IDS))
    .values(
        state=case((_IS_FIRST, "running"), else_="queued"),
        claimed=~_IS_FIRST,
        attempt=jobs.c.attempt + 1,
        starts=jobs.c.starts + case((_IS_FIRST, 1), else_=0),
        progress=None,
        workers=0,
    )
    .returning(jobs.c.id, jobs.c.attempt)
)
_CANCELLING = select(jobs.c.id).where(jobs.c.state == "cancelling")


@dataclass(frozen=True)
class JobEnding:
    attempt: JobAttempt
    answer: Finished | CutsetError
    workers: int
    alone: bool
    """Whether it had its task to itself, and so may be to blame for a crash."""


@dataclass(frozen=True)
class ImportEnding:
    attempt: ImportAttempt
    answer: Imported | SplitIntoGroups | CutsetError
    alone: bool


def waiting_jobs(connection: Connection, after: str, limit: int) -> Iterator[Sequence[AnyRow]]:
    """Yield the first jobs of each share at the top priority, starting with the share after `after`."""
    if (top := connection.scalar(_TOP_PRIORITY)) is not None:
        for share in _round_robin(connection, _SHARES, after, top=top):
            yield connection.execute(_SHARE_HEAD, {"top": top, "turn": share, "most": limit}).all()


def waiting_imports(connection: Connection, after: str, limit: int) -> Iterator[Sequence[AnyRow]]:
    """Yield the first graphs of each upload, starting with the upload after `after`."""
    for upload in _round_robin(connection, _UPLOADS, after):
        query = select(graphs).where(_UNCLAIMED, graphs.c.upload == upload)
        yield connection.execute(query.order_by(graphs.c.serial).limit(limit)).all()


def claim_jobs(connection: Connection, ids: Sequence[str]) -> dict[str, AnyRow]:
    """Start a new attempt at those that are still queued. Return its number."""
    rows = connection.execute(_ATTEMPTS, {"ids": list(ids)})
    queued = {row.id for row in rows if row.state == "queued" and not row.claimed}
    given = {
        "ids": list(queued),
        "first": next((job for job in ids if job in queued), ""),
        "started_at": now(),
    }
    return {row.id: row for row in connection.execute(_CLAIM, given)}


def claim_imports(connection: Connection, ids: Collection[str]) -> dict[str, int]:
    claim = graphs.update().where(graphs.c.id.in_(ids), ~graphs.c.claimed, graphs.c.finished_at.is_(None))
    claim = claim.values(claimed=True, attempt=graphs.c.attempt + 1)
    return {row.id: row.attempt for row in connection.execute(claim.returning(graphs.c.id, graphs.c.attempt))}


def result_location(connection: Connection, job_id: str) -> str:
    """Return where a result that an active job needs is. It cannot be deleted meanwhile."""
    return str(connection.execute(select(jobs.c.location).where(jobs.c.id == job_id)).scalar_one())


def cancelling_jobs(connection: Connection) -> set[str]:
    return set(connection.scalars(_CANCELLING))


def job_timeout(connection: Connection, job_id: str) -> float | None:
    timeout: float | None = connection.scalar(select(jobs.c.timeout).where(jobs.c.id == job_id))
    return timeout


def superseded_attempts(connection: Connection, attempts: Collection[str]) -> set[str]:
    """Return those attempts at jobs and imports whose records have gone, or no longer wait for them."""
    at_jobs = {name for name in attempts if name.startswith("job_")}
    at_imports = {name for name in attempts if name.startswith("graph_")}
    for chunk in chunks([name.partition(".")[0] for name in at_imports]):
        claimed = select(graphs.c.id, graphs.c.attempt).where(graphs.c.id.in_(chunk), graphs.c.claimed)
        at_imports -= {f"{row.id}.{row.attempt}" for row in connection.execute(claimed)}
    return at_imports | (at_jobs - _current_jobs(connection, at_jobs).keys())


def record_progress(connection: Connection, reports: Sequence[tuple[JobAttempt, dict[str, Any]]]) -> None:
    """Record the progress of jobs. One that was waiting in its group is running from now on."""
    current = _current_jobs(connection, (attempt.name for attempt, _ in reports))
    changes = [
        (
            row.id,
            values
            | ({"state": "running", "claimed": False, "starts": row.starts + 1} if row.claimed else {}),
        )
        for attempt, values in reports
        if (row := current.get(attempt.name))
    ]
    update_each(connection, jobs, changes)


def record_job_endings(connection: Connection, endings: Sequence[JobEnding]) -> list[str]:
    """Record how attempts ended, and return the files that are now unused. It is safe to repeat."""
    current = _current_jobs(connection, (ending.attempt.name for ending in endings))
    changes, unused = [], []
    for ending in endings:
        if row := current.get(ending.attempt.name):
            values = _job_ending(row, ending)
            if row.claimed and not isinstance(ending.answer, Interrupted | Crashed):
                values["starts"] = row.starts + 1
            changes.append(
                (row.id, {**values, "claimed": False, "progress": None, "workers": ending.workers})
            )
            if ending.alone and values["state"] != "queued":
                unused.append(ending.attempt.checkpoints)
    update_each(connection, jobs, changes)
    begun = (ending.attempt for ending in endings if not isinstance(ending.answer, HandedBack))
    return unused + _unreferenced(connection, jobs, {attempt.location: attempt.job_id for attempt in begun})


def record_import_endings(
    connection: Connection, endings: Sequence[ImportEnding], policy: Policy
) -> list[str]:
    """Record how imports ended, admit or fail the jobs that waited, and return the files now unused."""
    unused = []
    for chunk in chunks(endings):
        written = {ending.attempt.location: ending.attempt.graph_id for ending in chunk}
        query = select(
            *graphs.c["id", "attempt", "claimed", "crashes", "excused_crashes", "upload", "expires_at"]
        )
        rows = connection.execute(query.where(graphs.c.id.in_(written.values())))
        current = {f"{row.id}.{row.attempt}": row for row in rows if row.claimed}
        changes = [
            (row.id, {**_import_ending(row, ending, policy.retries), "claimed": False})
            for ending in chunk
            if (row := current.get(ending.attempt.name))
        ]
        update_each(connection, graphs, changes)
        for ending in chunk:
            if isinstance(ending.answer, SplitIntoGroups) and ending.attempt.name in current:
                create_group_graphs(connection, ending.attempt.graph_id, ending.answer)
        ended = [graph for graph, values in changes if "state" in values]
        waiting = connection.execute(WITH_GRAPH.where(jobs.c.graph.in_(ended)))
        requeue_jobs(connection, [job for job in waiting if job.state == "queued"], policy)
        unused += _unreferenced(connection, graphs, written)
        unused += unneeded_uploads(connection, (row.upload for row in current.values()))
    return unused


def recover(connection: Connection, own: Collection[str]) -> list[str]:
    """Requeue the attempts that another dispatcher left, which are all but `own`, and return their names."""
    abandoned, changes = [], []
    query = select(jobs.c.id, jobs.c.attempt, jobs.c.state)
    for job in connection.execute(query.where(_STARTED).union_all(query.where(CLAIMED))).all():
        if (attempt := f"{job.id}.{job.attempt}") not in own:
            abandoned.append(attempt)
            ended = {"state": "cancelled", "finished_at": now()}
            changes.append(
                (job.id, ended if job.state == "cancelling" else {"state": "queued", "claimed": False})
            )
    update_each(connection, jobs, changes)
    claimed = connection.execute(select(graphs.c.id, graphs.c.attempt).where(_CLAIMED))
    imports = {graph.id: name for graph in claimed if (name := f"{graph.id}.{graph.attempt}") not in own}
    update_each(connection, graphs, ((graph, {"claimed": False}) for graph in imports))
    return [*abandoned, *imports.values()]


def _round_robin(
    connection: Connection, queries: Sequence[AnySelect], after: str, **given: Any
) -> Iterator[str]:
    """Yield the distinct values of the queries' column, from above `after` and wrapping round once."""
    least, following, bounded = queries
    value: str | None = after
    while (value := connection.scalar(following, {**given, "after": value})) is not None:
        yield value
    value = connection.scalar(least, given)
    while value is not None:
        yield value
        value = connection.scalar(bounded, {**given, "after": value, "until": after})


def _unreferenced(connection: Connection, table: Table, written: dict[str, str]) -> list[str]:
    """Return the locations that no record refers to. `written` maps each to the record it was meant for."""
    named = {
        location
        for chunk in chunks(written.values())
        for location in connection.scalars(_locations(table), {"ids": chunk})
    }
    return [location for location in written if location not in named]


@cache
def _locations(table: Table) -> AnySelect:
    return select(table.c.location).where(table.c.id.in_(_IDS))


def _current_jobs(connection: Connection, attempts: Iterable[str]) -> dict[str, AnyRow]:
    """Return, by attempt, the records that are being run."""
    return {
        f"{row.id}.{row.attempt}": row
        for chunk in chunks(attempt.partition(".")[0] for attempt in attempts)
        for row in connection.execute(_ATTEMPTS, {"ids": chunk})
        if row.claimed or row.state in ("running", "cancelling")
    }


def _job_ending(row: AnyRow, ending: JobEnding) -> dict[str, Any]:
    answer = ending.answer
    if row.state == "cancelling":
        return {"state": "cancelled", "finished_at": now()}
    if isinstance(answer, CutsetError):
        return {"state": "queued", **_failure(answer, row, row.retries, alone=ending.alone)}
    return {
        "state": "succeeded",
        "finished_at": now(),
        "location": ending.attempt.location,
        "summary": answer.summary,
        "reused_tasks": answer.reused_tasks,
    }


def _import_ending(row: AnyRow, ending: ImportEnding, retries: int) -> dict[str, Any]:
    answer = ending.answer
    # A preview may have been kept since its import began.
    seen: dict[str, Any] = {}
    if row.expires_at is not None and isinstance(answer, Imported | SplitIntoGroups | PreviewRefused):
        seen["first_rows"] = answer.first_rows
    if isinstance(answer, CutsetError):
        return _failure(answer, row, retries, alone=ending.alone) | seen
    if isinstance(answer, SplitIntoGroups):
        split = {"location": ending.attempt.location, "groups": len(answer.groups), **seen}
        return {"state": "grouped", "finished_at": now(), **split}
    stored = {"location": ending.attempt.location, "report": answer.report, **seen}
    return {"state": "ready", "finished_at": now(), **stored, **size_columns(answer.size)}


def _failure(error: CutsetError, row: AnyRow, retries: int, *, alone: bool) -> dict[str, Any]:
    """Return the columns for an attempt with no answer. They leave out `state` if it is to run again."""
    if isinstance(error, Interrupted):
        return {}
    if isinstance(error, Crashed):
        if not alone or (isinstance(error, Collateral) and row.excused_crashes < MAX_EXCUSED_CRASHES):
            return {"excused_crashes": row.excused_crashes + 1}
        if row.crashes < retries:
            return {"crashes": row.crashes + 1}
        error = gave_up(error, row.crashes + 1)
    return {"state": "failed", "error": str(error), "error_code": error.code, "finished_at": now()}
