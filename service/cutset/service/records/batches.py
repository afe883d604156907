"""Batch records. A batch's state is worked out from its jobs, and from how its deleted jobs had ended."""

from collections.abc import Sequence
from typing import get_args

from sqlalchemy import Connection, case, exists, func, select

from cutset.api.batches import Batch, BatchSpec, BatchState
from cutset.api.common import Page
from cutset.api.jobs import ACTIVE, JobState
from cutset.service.admission import JobPlan
from cutset.service.records.common import AnyRow, Listing, fetch_one, fetch_page, new_id, now
from cutset.service.records.graphs import find_graphs
from cutset.service.records.jobs import WITH_GRAPH, Condition, Policy, create_jobs, delete_jobs
from cutset.service.records.tables import batches, jobs
from cutset.service.webhook_urls import shown_url


def _has(*states: str) -> Condition:
    return exists().where(jobs.c.batch == batches.c.id, jobs.c.state.in_(states))


_STATE = case(
    (_has("running", "cancelling"), "running"),
    (_has("queued"), case((_has("succeeded", "failed", "cancelled"), "running"), else_="queued")),
    (_has("failed") | (batches.c.deleted_state == "failed"), "failed"),
    (_has("cancelled") | (batches.c.deleted_state == "cancelled"), "cancelled"),
    else_="succeeded",
)
_WITH_STATE = select(batches, _STATE.label("state"))


def create_batch(connection: Connection, spec: BatchSpec, plans: Sequence[JobPlan], policy: Policy) -> str:
    found = find_graphs(connection, spec.graphs)
    batch = new_id("batch")
    columns = spec.model_dump(include={"name", "labels", "notify"})
    connection.execute(batches.insert(), {"id": batch, "created_at": now(), **columns})
    create_jobs(connection, [found[graph] for graph in spec.graphs], plans, spec, policy, batch=batch)
    return batch


def find_batch(connection: Connection, batch_id: str) -> AnyRow:
    return fetch_one(connection, _WITH_STATE.where(batches.c.id == batch_id), "batch", batch_id)


def batches_without_active_jobs(connection: Connection, ids: Sequence[str]) -> Sequence[AnyRow]:
    return connection.execute(_WITH_STATE.where(batches.c.id.in_(ids), ~_has(*ACTIVE))).all()


def list_batches(
    connection: Connection,
    listing: Listing,
    *,
    state: BatchState | None = None,
    name: str | None = None,
    method: str | None = None,
) -> Page[Batch]:
    query = _WITH_STATE if state is None else _WITH_STATE.where(_STATE.in_([state]))
    if method is not None:
        query = query.where(batches.c.id.in_(select(jobs.c.batch).where(jobs.c.method == method)))
    rows, token = fetch_page(connection, query, batches, listing, name=name)
    return Page(items=[as_batch(connection, row) for row in rows], next_page_token=token)


def batch_jobs(connection: Connection, batch_id: str) -> Sequence[AnyRow]:
    find_batch(connection, batch_id)
    return connection.execute(WITH_GRAPH.where(jobs.c.batch == batch_id).order_by(jobs.c.serial)).all()


def result_locations(connection: Connection, batch_id: str, only: Sequence[str] | None) -> dict[str, str]:
    """Return, in order, where each result of a batch is stored."""
    find_batch(connection, batch_id)
    which = jobs.c.batch == batch_id if only is None else jobs.c.id.in_(only)
    rows = connection.execute(select(*jobs.c["id", "batch", "location"]).where(which).order_by(jobs.c.serial))
    return {row.id: row.location for row in rows if row.location and row.batch == batch_id}


def delete_batch(connection: Connection, batch_id: str) -> list[str]:
    """Delete a batch and its jobs, and return the files that are now unused."""
    find_batch(connection, batch_id)
    unused = delete_jobs(connection, jobs.c.batch == batch_id)
    connection.execute(batches.delete().where(batches.c.id == batch_id))
    return unused


def as_batch(connection: Connection, row: AnyRow) -> Batch:
    counts = dict.fromkeys(get_args(JobState), 0)
    tally = select(jobs.c.state, func.count()).where(jobs.c.batch == row.id).group_by(jobs.c.state)
    counts.update((state, count) for state, count in connection.execute(tally))
    total = sum(counts.values())
    done = 1 - sum(counts[state] for state in ACTIVE) / max(total, 1)
    figures = {"jobs": total, "counts": counts, "done": done}
    return Batch.model_validate({**row._mapping, **figures, "notify": shown_url(row.notify)})
