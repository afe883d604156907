"""Batch records. A batch's state is worked out from its jobs, and from how its deleted jobs had ended."""

from collections.abc import Sequence
from typing import Any, get_args

from sqlalchemy import Connection, case, exists, func, select

from cutset.api.batches import Batch, BatchSpec, BatchState
from cutset.api.common import Page
from cutset.api.errors import Conflict
from cutset.api.graphs import SourceOptions
from cutset.api.jobs import ACTIVE, JobState
from cutset.core.errors import ParameterError
from cutset.io.group_keys import described
from cutset.io.write.dataset import is_dataset
from cutset.service.admission import JobPlan
from cutset.service.records.common import AnyRow, Listing, fetch_one, fetch_page, new_id, now
from cutset.service.records.graphs import check_grouped_by, create_graphs, find_graphs, is_table
from cutset.service.records.jobs import WITH_GRAPH, Condition, Policy, create_jobs, delete_jobs
from cutset.service.records.tables import batches, graphs, jobs
from cutset.service.webhook_urls import shown_url


def _has(*states: str) -> Condition:
    # With its own name for the table, it can be part of a query that has other jobs.
    own = jobs.alias()
    return exists().where(own.c.batch == batches.c.id, own.c.state.in_(states))


BATCH_STATE = case(
    (_has("running", "cancelling"), "running"),
    (_has("queued"), case((_has("succeeded", "failed", "cancelled"), "running"), else_="queued")),
    (batches.c.output_due.is_not(None), "running"),
    (_has("failed") | (batches.c.deleted_state == "failed") | batches.c.error.is_not(None), "failed"),
    (_has("cancelled") | (batches.c.deleted_state == "cancelled"), "cancelled"),
    else_="succeeded",
)
_WITH_STATE = select(batches, BATCH_STATE.label("state"))
WITHOUT_ACTIVE_JOBS = ~_has(*ACTIVE)


def create_batch(connection: Connection, spec: BatchSpec, plans: Sequence[JobPlan], policy: Policy) -> str:
    names = spec.graphs
    if spec.source is not None:
        options, limit = (spec.options or SourceOptions()).with_groups(spec.group_by), policy.max_queue_length
        names = create_graphs(
            connection, [spec.source], options, name=None, labels=spec.labels, max_queue_length=limit
        )
    found = find_graphs(connection, names)
    targets = [found[graph] for graph in names]
    _check_targets(connection, spec, targets, plans)
    batch = new_batch(connection, spec.name, spec.labels, spec.output, notify=spec.notify)
    output: dict[str, Any] = {"output": spec.output, "output_columns": spec.output_columns}
    job, *_ = create_jobs(connection, targets, plans, spec, policy, batch=batch, **output)
    if spec.source is not None:
        connection.execute(graphs.update().where(graphs.c.id == names[0]).values(for_job=job))
    return batch


def new_batch(
    connection: Connection,
    name: str | None,
    labels: dict[str, str],
    output: str | None,
    *,
    notify: str | None,
) -> str:
    if output is not None and not is_dataset(output):
        raise ParameterError(f"the results of several jobs go to a folder, and {output} names a file")
    own = {"name": name, "labels": labels, "notify": notify, "output": output, "output_due": output and 1}
    connection.execute(batches.insert(), {"id": (batch := new_id("batch")), "created_at": now(), **own})
    return batch


def _check_targets(
    connection: Connection, spec: BatchSpec, targets: Sequence[AnyRow], plans: Sequence[JobPlan]
) -> None:
    for graph in targets:
        check_grouped_by(graph, spec.group_by)
    for earlier in {batch for plan in plans for batch in plan.earlier_batches.values()}:
        if find_batch(connection, earlier).state in ACTIVE:
            raise Conflict(f"{earlier} has not ended, so its groups cannot be followed yet")
    is_mixed = len(targets) > 1 and any(map(is_table, targets))
    if is_mixed and (spec.output or any(plan.earlier_batches for plan in plans)):
        raise ParameterError(
            "with an `output` or an earlier batch, a table with group_by must be the only graph"
        )
    if spec.output and len({graph.name for graph in targets}) < len(targets):
        raise ParameterError("a dataset has a partition for each graph's name, so no two may have the same")


def find_batch(connection: Connection, batch_id: str) -> AnyRow:
    return fetch_one(connection, _WITH_STATE.where(batches.c.id == batch_id), "batch", batch_id)


def batches_without_active_jobs(connection: Connection, ids: Sequence[str]) -> Sequence[AnyRow]:
    return connection.execute(_WITH_STATE.where(batches.c.id.in_(ids), WITHOUT_ACTIVE_JOBS)).all()


def list_batches(
    connection: Connection,
    listing: Listing,
    *,
    state: BatchState | None = None,
    name: str | None = None,
    method: str | None = None,
) -> Page[Batch]:
    query = _WITH_STATE if state is None else _WITH_STATE.where(BATCH_STATE.in_([state]))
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


def batch_failure(connection: Connection, batch_id: str) -> tuple[str | None, str | None]:
    """Return why a batch has failed, and the code of that error."""
    batch = connection.execute(select(batches).where(batches.c.id == batch_id)).one()
    failed = WITH_GRAPH.where(jobs.c.batch == batch_id, jobs.c.state == "failed")
    if batch.error or not (first := connection.execute(failed.order_by(jobs.c.serial).limit(1)).first()):
        return batch.error, batch.error_code
    if first.groups_after is not None:
        return first.error, first.error_code
    counts = _counts(connection, batch_id)
    which = f"the first, {described(first.group_values)}" if first.group_values else "the first"
    return (
        f"{counts['failed']:,} of {sum(counts.values()):,} jobs failed; {which}: {first.error}",
        first.error_code,
    )


def _counts(connection: Connection, batch_id: str) -> dict[str, int]:
    tally = select(jobs.c.state, func.count()).where(jobs.c.batch == batch_id).group_by(jobs.c.state)
    return dict.fromkeys(get_args(JobState), 0) | dict(connection.execute(tally).all())


def as_batch(connection: Connection, row: AnyRow) -> Batch:
    counts = _counts(connection, row.id)
    total = sum(counts.values())
    done = 1 - sum(counts[state] for state in ACTIVE) / max(total, 1)
    figures = {"jobs": total, "counts": counts, "done": done}
    return Batch.model_validate({**row._mapping, **figures, "notify": shown_url(row.notify)})
