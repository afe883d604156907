"""The database's tables. A change here needs a revision in `migrations`, and a test checks that."""

import re
from datetime import UTC, datetime
from typing import Any

from pydantic_core import to_jsonable_python
from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    DateTime,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    String,
    Table,
    TypeDecorator,
    text,
)

metadata = MetaData()
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


class Text(TypeDecorator[str]):
    """Text from users and their files, with the characters that a database would refuse replaced."""

    impl = String
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Any) -> str | None:
        return value and _UNSTORABLE.sub("\ufffd", value)


class UtcDateTime(TypeDecorator[datetime]):
    """A time, stored as UTC, since SQLite drops offsets."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Any) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Any) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


class QueriedJson(TypeDecorator[Any]):
    """JSON that SQL looks into. PostgreSQL stores a NUL in JSON, but then fails every query of that value."""

    impl = JSON(none_as_null=True)
    cache_ok = True

    def process_bind_param(self, value: Any, dialect: Any) -> Any:
        return _storable(to_jsonable_python(value))


def _storable(value: Any) -> Any:
    if isinstance(value, dict):
        return {_storable(key): _storable(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_storable, value))
    return _UNSTORABLE.sub("\ufffd", value) if isinstance(value, str) else value


Json = JSON(none_as_null=True)
_EXPIRES = text("expires_at IS NOT NULL")


def record_columns() -> tuple[Column[Any], ...]:
    """Return the columns that every listed resource has. `serial` orders lists and queues."""
    return (
        Column("serial", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
        Column("id", Text, nullable=False, unique=True),
        Column("labels", QueriedJson, nullable=False),
        Column("created_at", UtcDateTime, nullable=False),
    )


def sparse_index(name: str, *columns: str) -> Index:
    """Return an index of only the rows whose first column is set, so that the others cost it nothing."""
    is_set = text(f"{columns[0]} IS NOT NULL")
    return Index(name, *columns, sqlite_where=is_set, postgresql_where=is_set)


deployment = Table(
    "deployment",
    metadata,
    Column("id", Text, primary_key=True),
    Column("dispatcher", Text),
    Column("lease_ends", Double, nullable=False),
)
"""One row: the name that ties this database to its storage, and which replica dispatches."""

graphs = Table(
    "graphs",
    metadata,
    *record_columns(),
    Column("name", Text, nullable=False),
    Column("state", Text, nullable=False),
    Column("error", Text),
    Column("error_code", Text),
    Column("filename", Text),
    Column("source", Text),
    Column("parent", Json),
    Column("options", Json, nullable=False),
    # Where the request's files are stored, end to end; empty for a source.
    Column("upload", Text, nullable=False),
    Column("upload_offset", BigInteger),
    Column("bytes", BigInteger),
    Column("vertex_table", Json),
    Column("claimed", Boolean, nullable=False, default=False),
    Column("attempt", Integer, nullable=False, default=0),
    Column("crashes", Integer, nullable=False, default=0),
    Column("excused_crashes", Integer, nullable=False, default=0),
    # The job of the schedule's run that it is imported for, whose timeout and cancel apply to the import.
    Column("for_job", Text),
    Column("location", Text),
    Column("vertices", BigInteger),
    Column("edges", BigInteger),
    Column("kind", Text),
    Column("weighted", Boolean),
    Column("signed", Boolean),
    # The further fields of its `GraphSize`, which only estimates use.
    Column("size_details", Json),
    Column("report", QueriedJson),
    Column("finished_at", UtcDateTime),
    # Only a preview has these two. It loses them when it is kept.
    Column("expires_at", UtcDateTime),
    Column("first_rows", Json),
    Index("graphs_by_expiry", "expires_at", sqlite_where=_EXPIRES, postgresql_where=_EXPIRES),
    # A table with `group_by` has the first, and the graph of each of its groups the other two.
    Column("groups", Integer),
    Column("from_table", Text),
    Column("group_values", Json),
    sparse_index("graphs_by_table", "from_table", "serial"),
    Index("graphs_by_name", "name", "serial"),
    Index("graphs_by_state", "state", "serial"),
    Index("graphs_queue", "state", "claimed", "upload", "serial"),
)

batches = Table(
    "batches",
    metadata,
    *record_columns(),
    Column("name", Text),
    # "failed" if a job that failed has been deleted, or else "cancelled" if a cancelled one has.
    Column("deleted_state", Text),
    Column("output", Text),
    # Set while its dataset is still to be written. A retry raises it, so a write under way does not count.
    Column("output_due", Integer),
    # The jobs that had finished by this time are in the dataset.
    Column("written_until", UtcDateTime),
    Column("error", Text),
    Column("error_code", Text),
    sparse_index("batches_by_output_due", "output_due"),
    Column("notify", Text),
)

partitions = Table(
    "partitions",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("rows", BigInteger, nullable=False),
    Column("unpacked_bytes", BigInteger, nullable=False),
    Column("content", LargeBinary, nullable=False),
)
"""Each `InlinePartition` that a job names as `initial_partition` or `align_to_partition`."""

jobs = Table(
    "jobs",
    metadata,
    *record_columns(),
    Column("graph", Text, ForeignKey("graphs.id"), nullable=False),
    Column("batch", Text, ForeignKey("batches.id")),
    # The group that it is queued in: its batch, or "" outside any. At equal priority, groups take turns.
    Column("share", Text, nullable=False),
    Column("method", Text, nullable=False),
    Column("params", Json, nullable=False),
    Column("seed", BigInteger, nullable=False),
    Column("initial_partition", Text),
    Column("initial_job", Text),
    Column("align_to_partition", Text),
    Column("align_to_job", Text),
    Column("priority", Integer, nullable=False),
    Column("timeout", Double),
    Column("retries", Integer, nullable=False),
    Column("force", Boolean, nullable=False),
    Column("output", Text),
    Column("state", Text, nullable=False),
    Column("error", Text),
    Column("error_code", Text),
    # Whether its graph is ready and it has passed its estimate.
    Column("admitted", Boolean, nullable=False),
    # Whether `shards` in its parameters was chosen for the workers, and not given.
    Column("shards_chosen", Boolean),
    Column("estimated_memory_bytes", BigInteger),
    Column("estimated_seconds", Double),
    # Whether it is queued on a worker, behind other jobs of its group.
    Column("claimed", Boolean, nullable=False, default=False),
    # How often it has been claimed, which names its files, and how often it then began, which users see.
    Column("attempt", Integer, nullable=False, default=0),
    Column("starts", Integer, nullable=False, default=0),
    # The crashes that have spent a retry, and those that other work may have caused.
    Column("crashes", Integer, nullable=False, default=0),
    Column("excused_crashes", Integer, nullable=False, default=0),
    Column("progress", Json),
    Column("workers", Integer, nullable=False, default=0),
    Column("reused_tasks", Integer, nullable=False, default=0),
    Column("location", Text),
    Column("summary", Json),
    Column("started_at", UtcDateTime),
    Column("finished_at", UtcDateTime),
    # No foreign key: jobs outlive their schedule.
    Column("schedule", Text),
    Column("output_columns", Json),
    # Null for the jobs of a batch or a schedule, which has the webhook.
    Column("notify", Text),
    # That of its run, which orders a schedule's jobs by their times.
    Column("position", BigInteger),
    # For a run at a past time: the results whose stable ids it must agree with. See `JobPlan`.
    Column("later_job", Text),
    Column("counter_job", Text),
    # Unless it is accepted, it fails if its graph has lost more than this share of so many vertices.
    Column("earlier_vertices", BigInteger),
    Column("max_vertex_loss", Double),
    Column("accepted", Boolean),
    # In a dataset, the path of the partition that belongs to its run.
    Column("output_run", Text),
    # The values of its group, joined.
    Column("group_key", Text),
    # Set for a job that stands for all of a table's groups: the graphs up to this serial have their own.
    Column("groups_after", BigInteger),
    # For such a job, the earlier batches whose groups are their `initial` and `align_to`.
    Column("earlier_batches", Json),
    sparse_index("jobs_for_groups", "groups_after", "state"),
    sparse_index("group_jobs_by_position", "group_key", "schedule", "state", "position"),
    sparse_index("group_jobs_by_finish", "group_key", "schedule", "state", "finished_at"),
    sparse_index("jobs_by_position", "schedule", "state", "position"),
    sparse_index("jobs_by_finish", "schedule", "state", "finished_at"),
    sparse_index("jobs_by_later", "later_job"),
    sparse_index("jobs_by_counter", "counter_job"),
    Index("jobs_by_schedule", "schedule", "state", "serial"),
    Index("jobs_queue", "state", "admitted", "claimed", "priority", "share", "serial"),
    Index("jobs_by_state", "state", "serial"),
    Index("jobs_by_graph", "graph", "serial"),
    Index("jobs_by_batch", "batch", "serial"),
    Index("jobs_by_batch_state", "batch", "state", "serial"),
    Index("jobs_by_method", "method", "serial"),
    Index("jobs_by_initial", "initial_job"),
    Index("jobs_by_align_to", "align_to_job"),
    Index("jobs_by_initial_partition", "initial_partition"),
    Index("jobs_by_align_to_partition", "align_to_partition"),
)

label_index = Table(
    "label_index",
    metadata,
    Column("kind", Text, primary_key=True),
    Column("serial", BigInteger, primary_key=True),
    Column("key", Text, primary_key=True),
    Column("value", Text, nullable=False),
    Index("records_by_label", "kind", "key", "value", "serial", unique=True),
)
"""A row for each label of each record, whose table is `kind`. Only the database's triggers write to it."""

idempotency_keys = Table(
    "idempotency_keys",
    metadata,
    Column("route", Text, primary_key=True),
    Column("key", Text, primary_key=True),
    Column("fingerprint", Text, nullable=False),
    Column("created", Json, nullable=False),
    Column("created_at", UtcDateTime, nullable=False, index=True),
)

schedules = Table(
    "schedules",
    metadata,
    *record_columns(),
    Column("name", Text, unique=True),
    Column("spec", Json, nullable=False),
    # Null while it is suspended.
    Column("next_run_at", UtcDateTime),
    # The latest fire time that has been dealt with.
    Column("fired_until", UtcDateTime),
    # Whether it may have runs beyond `keep_runs` that are still to be deleted.
    Column("untidy", Boolean, nullable=False),
    # Totals of its runs, which outlast the runs that retention deletes.
    Column("last_success_at", UtcDateTime),
    Column("failures", BigInteger, nullable=False, server_default="0"),
    Column("skips", BigInteger, nullable=False, server_default="0"),
    # When its webhook was last told of a skipped run.
    Column("skip_reported_at", UtcDateTime),
)

schedule_runs = Table(
    "schedule_runs",
    metadata,
    *record_columns(),
    Column("schedule", Text, ForeignKey("schedules.id"), nullable=False),
    Column("trigger", Text, nullable=False),
    Column("scheduled_at", UtcDateTime, nullable=False),
    Column("last_scheduled_at", UtcDateTime, nullable=False),
    Column("fire_times", Integer, nullable=False),
    # No foreign keys: the history outlives a run's job, and the graph that it imported.
    Column("job", Text),
    Column("batch", Text),
    Column("imported", Text),
    # For a run with no job: waiting, cancelled, skipped or failed, and why.
    Column("outcome", Text),
    Column("reason", Text),
    Column("error_code", Text),
    # Its place in order of time, as `schedules.positions` explains.
    Column("position", BigInteger),
    Index("runs_by_position", "schedule", "position"),
    Index("runs_by_outcome", "outcome", "schedule", "position"),
    Index("runs_by_schedule", "schedule", "serial"),
    Index("runs_by_time", "schedule", "scheduled_at"),
    Index("runs_by_job", "job"),
    sparse_index("runs_by_batch", "batch"),
)

possible_endings = Table("possible_endings", metadata, Column("record", Text, primary_key=True))
"""The jobs, batches and runs that `service.endings` looks at before a commit. Triggers add to it."""

webhooks = Table(
    "webhooks",
    metadata,
    *record_columns(),
    # No foreign keys: a message is still sent when what it is about has been deleted.
    Column("job", Text),
    Column("batch", Text),
    Column("schedule", Text),
    Column("url", Text, nullable=False),
    Column("origin", Text, nullable=False),
    Column("body", LargeBinary, nullable=False),
    Column("state", Text, nullable=False),
    Column("attempts", Integer, nullable=False),
    Column("error", Text),
    # Null unless it is pending.
    Column("next_attempt_at", UtcDateTime),
    Column("finished_at", UtcDateTime),
    Index("webhooks_due", "state", "origin", "next_attempt_at"),
    Index("webhooks_by_job", "job", "serial"),
    Index("webhooks_by_batch", "batch", "serial"),
    Index("webhooks_by_schedule", "schedule", "serial"),
    Index("webhooks_by_end", "finished_at"),
)

webhook_secrets = Table(
    "webhook_secrets",
    metadata,
    Column("serial", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    Column("origin", Text, nullable=False),
    Column("secret", Text, nullable=False),
    # Null until it is replaced.
    Column("expires_at", UtcDateTime),
)

tokens = Table(
    "tokens",
    metadata,
    Column("id", Text, primary_key=True),
    Column("name", Text, nullable=False),
    Column("access", Text, nullable=False),
    Column("digest", Text, nullable=False, unique=True),
    Column("created_at", UtcDateTime, nullable=False),
    Column("expires_at", UtcDateTime),
    Column("revoked_at", UtcDateTime),
)
