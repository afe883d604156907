"""Job records, as users create, see and change them. The dispatcher's side is in `queue`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from sqlalchemy import ColumnElement, Connection, bindparam, func, select

from cutset.api.common import Page
from cutset.api.errors import Conflict, ImportFailed, QueueFull
from cutset.api.jobs import ACTIVE, Job, JobSettings, JobState, Progress
from cutset.core.errors import CutsetError, InputError, ParameterError, Stopped
from cutset.core.methods.registry import find_method
from cutset.core.results.summary import Summary
from cutset.service.admission import EarlierSize, JobPlan, admit, check_vertex_loss
from cutset.service.records.common import AnyRow, Listing, fetch_one, fetch_page, new_id, now, update_each
from cutset.service.records.graphs import graph_size, is_table, keep_graphs
from cutset.service.records.partitions import delete_unused_partitions, partition_size, store_partitions
from cutset.service.records.tables import batches, graphs, jobs
from cutset.service.webhook_urls import shown_url

Condition = ColumnElement[bool]

WITH_GRAPH = select(
    jobs,
    graphs.c.name.label("graph_name"),
    graphs.c.state.label("graph_state"),
    graphs.c.error.label("graph_error"),
    graphs.c.location.label("graph_location"),
    graphs.c.report["warnings"].label("warnings"),
    graphs.c.report["column_choice"].as_string().label("column_choice"),
    *(graphs.c.report[name].as_integer().label(name) for name in ("components", "largest_component")),
    *graphs.c["vertices", "edges", "kind", "weighted", "signed", "size_details", "group_values"],
).join_from(jobs, graphs)
"""A job with what is known of its graph."""
CLAIMED = (jobs.c.state == "queued") & (jobs.c.admitted == True) & (jobs.c.claimed == True)  # noqa: E712
"""The jobs that are queued on a worker, behind others of their group."""
_ONE_JOB = WITH_GRAPH.where(jobs.c.id == bindparam("job"))
_QUEUED = select(jobs.c.serial).where(jobs.c.state == "queued").limit(1)
_FIRST_QUEUED, _LAST_QUEUED = _QUEUED.order_by(jobs.c.serial), _QUEUED.order_by(jobs.c.serial.desc())

_WAITING: dict[str, Any] = {
    "state": "queued",
    "error": None,
    "error_code": None,
    "admitted": False,
    "estimated_memory_bytes": None,
    "estimated_seconds": None,
    "finished_at": None,
}


@dataclass(frozen=True)
class Policy:
    """What the operator and the cluster allow."""

    max_queue_length: int
    retries: int
    memory_bytes: float | None


def create_jobs(
    connection: Connection,
    targets: Sequence[AnyRow],
    plans: Sequence[JobPlan],
    settings: JobSettings,
    policy: Policy,
    *,
    batch: str | None = None,
    output: str | None = None,
    output_columns: Sequence[str] = (),
    notify: str | None = None,
    refuse: bool = False,
    **further: Any,
) -> list[str]:
    """Queue each plan on each graph. A job that cannot run is recorded as failed, or raises if `refuse`.

    `further` are more columns. On a table with `group_by`, a job stands for those that its groups will get.
    """
    has_tables = any(map(is_table, targets))
    if has_tables and batch is None:
        raise ParameterError("a table with group_by gives a job for each group, so it takes a batch")
    if not has_tables and any(plan.earlier_batches for plan in plans):
        raise ParameterError("only the groups of a table with group_by can follow an earlier batch")
    if has_tables and any(plan.partitions or plan.earlier_jobs for plan in plans):
        raise ParameterError("with group_by, initial and align_to take the id of an earlier batch")
    _check_queue_length(connection, len(targets) * len(plans), policy)
    plans, earlier_sizes = _following_earlier_runs(connection, plans), _earlier_sizes(connection)
    store_partitions(connection, (given for plan in plans for given in plan.partitions))
    shared = {
        **settings.model_dump(include={"priority", "timeout", "force", "labels"}),
        "retries": policy.retries if settings.retries is None else settings.retries,
        "batch": batch,
        "share": batch or "",
        "output": output,
        "output_columns": list(output_columns) or None,
        "notify": notify,
        **further,
        "created_at": now(),
    }
    planned = [
        {
            "method": plan.method.name,
            "params": plan.params.model_dump(mode="json"),
            "seed": plan.seed,
            "shards_chosen": False,
            "earlier_batches": dict(plan.earlier_batches) or None,
            **following_columns(plan),
        }
        for plan in plans
    ]
    rows = []
    for graph in targets:
        of_groups = {"groups_after": 0 if is_table(graph) else None}
        for plan, columns in zip(plans, planned, strict=True):
            job, earlier = {"id": new_id("job"), "graph": graph.id, **columns}, earlier_sizes(columns)
            try:
                check_vertex_loss(job | shared, graph.vertices)
                state = _queued_columns(
                    graph, graph.state, graph.name, graph.error, plan, settings.force, policy, earlier
                )
            except InputError as refusal:
                if refuse:
                    raise
                state = _failed_columns(refusal)
            rows.append({**job, **of_groups, **shared, **state})
    connection.execute(jobs.insert(), rows)
    keep_graphs(connection, targets, settings.labels)
    return [row["id"] for row in rows]


def following_columns(plan: JobPlan) -> dict[str, Any]:
    """Return the columns that say which other results a job follows."""
    named = "initial_job", "align_to_job", "later_job", "counter_job", "earlier_vertices", "max_vertex_loss"
    return {
        "initial_partition": plan.initial and plan.initial.digest,
        "align_to_partition": plan.align_to and plan.align_to.digest,
        **{name: getattr(plan, name) for name in named},
    }


def requeue_jobs(connection: Connection, rows: Sequence[AnyRow], policy: Policy, **values: Any) -> None:
    """Repeat the admission of rows of `WITH_GRAPH`: queue each job, or fail it with the reason."""
    changes, earlier_sizes = [], _earlier_sizes(connection)
    for row in rows:
        # The workers may have changed since its shards were chosen.
        params = {**row.params, "shards": None} if row.shards_chosen else row.params
        afresh = {"params": params, "shards_chosen": False} if row.shards_chosen else {}
        try:
            check_vertex_loss(row._mapping, row.vertices)
            method, earlier = find_method(row.method), earlier_sizes(row._mapping)
            plan = JobPlan(method, method.resolve(params), row.seed)
            state = _queued_columns(
                row, row.graph_state, row.graph_name, row.graph_error, plan, row.force, policy, earlier
            )
        except CutsetError as error:
            state = _failed_columns(error)
        changes.append((row.id, {**afresh, **state, **values}))
    update_each(connection, jobs, changes)


def find_job(connection: Connection, job_id: str) -> AnyRow:
    return fetch_one(connection, _ONE_JOB, "job", job_id, job=job_id)


def succeeded_job(connection: Connection, job_id: str) -> AnyRow:
    job = find_job(connection, job_id)
    if job.state != "succeeded":
        cause = f"it is {job.state}" if job.error is None else f"it failed: {job.error}"
        raise Conflict(f"{job_id} has no result: {cause}")
    return job


def list_jobs(
    connection: Connection,
    listing: Listing,
    *,
    state: JobState | None = None,
    graph: str | None = None,
    batch: str | None = None,
    method: str | None = None,
    schedule: str | None = None,
    group: str | None = None,
) -> Page[Job]:
    filters = {"state": state, "graph": graph, "batch": batch, "method": method, "schedule": schedule}
    rows, token = fetch_page(connection, WITH_GRAPH, jobs, listing, **filters, group_key=group)
    return Page(items=[as_job(row) for row in rows], next_page_token=token)


def fail_job(connection: Connection, job_id: str, error: CutsetError) -> None:
    """End a job that is still queued, for a reason that its admission did not cover."""
    connection.execute(jobs.update().where(jobs.c.id == job_id).values(_failed_columns(error)))


def cancel_jobs(connection: Connection, which: Condition) -> None:
    """Cancel queued jobs at once. Those that a worker has are cancelling until their tasks have stopped."""
    update = jobs.update().where(which)
    connection.execute(update.where(CLAIMED).values(state="cancelling", claimed=False))
    connection.execute(update.where(jobs.c.state == "queued").values(state="cancelled", finished_at=now()))
    connection.execute(update.where(jobs.c.state == "running").values(state="cancelling"))
    needed = select(jobs.c.id).where(jobs.c.graph == graphs.c.id, jobs.c.state.in_(ACTIVE)).exists()
    stopped = {"state": "failed", "error": "its run was cancelled", "error_code": Stopped.code}
    connection.execute(
        graphs.update()
        .where(_imported_for(which), graphs.c.state == "importing", ~needed)
        .values(**stopped, claimed=False, finished_at=now())
    )


def retry_jobs(connection: Connection, which: Condition, policy: Policy) -> None:
    """Queue failed and cancelled jobs again, under the same ids. A run's import that failed starts again."""
    which &= jobs.c.state.in_(["failed", "cancelled"])
    connection.execute(
        graphs.update()
        .where(_imported_for(which), graphs.c.state == "failed")
        .values(
            state="importing", error=None, error_code=None, finished_at=None, crashes=0, excused_crashes=0
        )
    )
    rows = connection.execute(WITH_GRAPH.where(which)).all()
    write_output_again(connection, batches.c.id.in_(select(jobs.c.batch).where(which)))
    _check_queue_length(connection, len(rows), policy)
    requeue_jobs(connection, rows, policy, crashes=0, excused_crashes=0, started_at=None, workers=0)


def write_output_again(connection: Connection, which: Condition) -> None:
    """Have those of these batches that have a dataset write it, once their jobs have ended."""
    due = {"output_due": func.coalesce(batches.c.output_due, 0) + 1, "error": None, "error_code": None}
    connection.execute(batches.update().where(which, batches.c.output.is_not(None)).values(due))


def delete_jobs(connection: Connection, which: Condition) -> list[str]:
    """Delete jobs that have ended, and return the files that are now unused."""
    unfinished = select(jobs.c.id, jobs.c.state).where(which, jobs.c.state.in_(ACTIVE))
    if active := connection.execute(unfinished.limit(1)).first():
        raise Conflict(f"{active.id} is {active.state}: cancel it, or wait for it to end")
    writing = batches.c.output_due.is_not(None), batches.c.id.in_(select(jobs.c.batch).where(which))
    if batch := connection.scalar(select(batches.c.id).where(*writing).limit(1)):
        raise Conflict(f"{batch} has yet to write its output: wait for it to end")
    other = jobs.alias()
    deleting = select(jobs.c.id).where(which)
    for earlier, need in (
        (other.c.initial_job, "starts from"),
        (other.c.align_to_job, "is aligned to"),
        (other.c.later_job, "takes stable ids from"),
        (other.c.counter_job, "takes stable ids from"),
    ):
        dependent = select(other.c.id, earlier).where(earlier.in_(deleting), other.c.state.in_(ACTIVE))
        if blocking := connection.execute(dependent.limit(1)).first():
            raise Conflict(f"{blocking.id} has yet to finish, and {need} the result of {blocking[1]}")
    for state in ("cancelled", "failed"):
        losing = batches.c.id.in_(select(jobs.c.batch).where(which, jobs.c.state == state))
        not_failed = batches.c.deleted_state.is_distinct_from("failed")
        connection.execute(batches.update().where(losing, not_failed).values(deleted_state=state))
    named = jobs.c["location", "initial_partition", "align_to_partition"]
    deleted = connection.execute(jobs.delete().where(which).returning(*named)).all()
    delete_unused_partitions(connection, (digest for _, *digests in deleted for digest in digests if digest))
    return [job.location for job in deleted if job.location]


def as_job(row: AnyRow) -> Job:
    progress: Any = None
    if row.state == "queued":
        progress = Progress(phase="queued" if row.admitted else "importing the graph")
    elif row.state in ACTIVE:
        progress = row.progress or Progress(phase="starting")
    lists = {
        "group": row.group_values,
        "warnings": row.warnings or [],
        "output_columns": row.output_columns or [],
    }
    begun = {"attempt": row.starts, "started_at": row.started_at if row.starts else None}
    shown = {"progress": progress, "notify": shown_url(row.notify), "accepted": bool(row.accepted)}
    return Job.model_validate({**row._mapping, **shown, **lists, **begun})


def scale_figures(summary: Mapping[str, Any]) -> dict[str, Any]:
    """Return the resolution, chosen or given, and `significant` of a recorded summary, which may be empty."""
    known = summary.get("params", {}) | summary.get("details", {})
    return {name: known.get(name) for name in ("resolution", "significant")}


def _imported_for(which: Condition) -> Condition:
    """Select the graphs that batches and schedules' runs import for these jobs."""
    return graphs.c.id.in_(
        select(jobs.c.graph).where(which, func.coalesce(jobs.c.schedule, jobs.c.batch).is_not(None))
    ) & graphs.c.for_job.is_not(None)


def _following_earlier_runs(connection: Connection, plans: Sequence[JobPlan]) -> list[JobPlan]:
    """Put what each plan takes over from an earlier run into its parameters, which then repeat the job."""
    named = {plan.follows for plan in plans if isinstance(plan.follows, str)}
    recorded = {job: succeeded_job(connection, job).summary for job in named}
    summaries = {job: summary and Summary.model_validate(summary) for job, summary in recorded.items()}
    return [
        plan.following(summaries[plan.follows] if isinstance(plan.follows, str) else plan.follows)
        for plan in plans
    ]


def _earlier_sizes(connection: Connection) -> Callable[[Mapping[Any, Any]], list[EarlierSize]]:
    """Return a function from a job's columns to the sizes of its partitions. It looks each up only once."""

    @cache
    def of_result(job: str) -> EarlierSize:
        size = graph_size(succeeded_job(connection, job))
        return EarlierSize(size.vertices, size.id_bytes, stored=True)

    @cache
    def of_inline(digest: str) -> EarlierSize:
        return partition_size(connection, digest)

    @cache
    def of_dormant(job: str) -> list[EarlierSize]:
        size = (succeeded_job(connection, job).summary or {}).get("dormant")
        return [EarlierSize(size["rows"], size["id_bytes"], stored=True, further=True)] if size else []

    def of_job(job: Mapping[Any, Any]) -> list[EarlierSize]:
        sizes = [
            size_of(name)
            for kind, size_of in (("job", of_result), ("partition", of_inline))
            for role in ("initial", "align_to")
            if (name := job[f"{role}_{kind}"])
        ]
        if job["align_to_job"]:
            sizes += of_dormant(job["align_to_job"])
        if job["later_job"]:
            sizes.append(of_result(job["later_job"])._replace(further=True))
        return sizes

    return of_job


def _check_queue_length(connection: Connection, more: int, policy: Policy) -> None:
    limit = policy.max_queue_length
    if more > limit:
        raise InputError(f"{more:,} jobs are more than the queue can ever hold: its limit is {limit:,}")
    # The range of serial numbers is a cheap upper bound, so the queue is counted only when it may be full.
    first, last = connection.scalar(_FIRST_QUEUED) or 0, connection.scalar(_LAST_QUEUED) or -1
    if last - first + 1 + more > limit:
        waiting = connection.execute(select(func.count()).where(jobs.c.state == "queued")).scalar_one()
        if waiting + more > limit:
            raise QueueFull(f"the queue is full: it has {waiting:,} jobs, and its limit is {limit:,}")


def _queued_columns(
    size_row: AnyRow,
    graph_state: str,
    graph_name: str,
    graph_error: str | None,
    plan: JobPlan,
    force: bool,
    policy: Policy,
    earlier: Sequence[EarlierSize],
) -> dict[str, Any]:
    """Return the columns that put a job in the queue, or raise the reason that it cannot run."""
    if graph_state in ("importing", "grouped"):
        return _WAITING
    if graph_state == "failed":
        raise ImportFailed(f"the graph {graph_name!r} failed to import: {graph_error}")
    return _WAITING | admit(
        plan.method,
        plan.params,
        graph_size(size_row),
        force=force,
        memory_bytes=policy.memory_bytes,
        earlier=earlier,
    )


def _failed_columns(error: CutsetError) -> dict[str, Any]:
    return _WAITING | {"state": "failed", "error": str(error), "error_code": error.code, "finished_at": now()}
