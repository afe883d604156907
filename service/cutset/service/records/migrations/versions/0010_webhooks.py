"""Webhooks, the triggers that note what may have ended, and each schedule's running totals."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"

_NOTE = "INSERT INTO possible_endings SELECT {} WHERE {} ON CONFLICT DO NOTHING;"
_JOB_ENDED = (
    "NEW.state IN ('succeeded', 'failed', 'cancelled') "
    "AND coalesce(NEW.notify, NEW.schedule, NEW.batch) IS NOT NULL"
)
_NOTE_JOB = _NOTE.format(
    "coalesce(NEW.batch, NEW.id)",
    "coalesce(NEW.notify, NEW.schedule, (SELECT notify FROM batches WHERE id = NEW.batch)) IS NOT NULL",
)
_RUN_WAS_TRIED = "(NEW.outcome IS NULL OR NEW.outcome IN ('failed', 'skipped'))"
_NOTE_RECORD = _NOTE.format("NEW.id", "true")
_RUNS = (
    "FROM schedule_runs LEFT JOIN jobs ON jobs.id = schedule_runs.job "
    "WHERE schedule_runs.schedule = schedules.id AND coalesce(jobs.state, schedule_runs.outcome) ="
)


def upgrade() -> None:
    op.add_column("jobs", sa.Column("notify", sa.String()))
    op.add_column("batches", sa.Column("notify", sa.String()))
    _add_totals()
    _add_webhooks()
    op.create_table("possible_endings", sa.Column("record", sa.String(), primary_key=True))
    op.create_index("runs_by_job", "schedule_runs", ["job"])
    _trigger("jobs_ended", "UPDATE OF state ON jobs", _NOTE_JOB, when=_JOB_ENDED)
    _trigger("jobs_added_ended", "INSERT ON jobs", _NOTE_JOB, when=_JOB_ENDED)
    _trigger("batches_added", "INSERT ON batches", _NOTE_RECORD)
    _trigger("schedule_runs_added", "INSERT ON schedule_runs", _NOTE_RECORD, when=_RUN_WAS_TRIED)
    changed = f"{_RUN_WAS_TRIED} AND OLD.outcome <> coalesce(NEW.outcome, '')"
    _trigger("schedule_runs_tried", "UPDATE OF outcome ON schedule_runs", _NOTE_RECORD, when=changed)


def _add_totals() -> None:
    op.add_column("schedules", sa.Column("last_success_at", sa.DateTime()))
    op.add_column("schedules", sa.Column("failures", sa.BigInteger(), nullable=False, server_default="0"))
    op.add_column("schedules", sa.Column("skips", sa.BigInteger(), nullable=False, server_default="0"))
    op.add_column("schedules", sa.Column("skip_reported_at", sa.DateTime()))
    op.execute(
        f"UPDATE schedules SET last_success_at = (SELECT max(jobs.finished_at) {_RUNS} 'succeeded'), "
        f"failures = (SELECT count(*) {_RUNS} 'failed'), "
        f"skips = (SELECT coalesce(sum(fire_times), 0) {_RUNS} 'skipped')"
    )


def _add_webhooks() -> None:
    serial = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
    op.create_table(
        "webhooks",
        sa.Column("serial", serial, primary_key=True),
        sa.Column("id", sa.String(), nullable=False, unique=True),
        sa.Column("labels", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("job", sa.String()),
        sa.Column("batch", sa.String()),
        sa.Column("schedule", sa.String()),
        sa.Column("url", sa.String(), nullable=False),
        sa.Column("origin", sa.String(), nullable=False),
        sa.Column("body", sa.LargeBinary(), nullable=False),
        sa.Column("state", sa.String(), nullable=False),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("error", sa.String()),
        sa.Column("next_attempt_at", sa.DateTime()),
        sa.Column("finished_at", sa.DateTime()),
    )
    op.create_index("webhooks_due", "webhooks", ["state", "origin", "next_attempt_at"])
    for column in ("job", "batch", "schedule"):
        op.create_index(f"webhooks_by_{column}", "webhooks", [column, "serial"])
    op.create_index("webhooks_by_end", "webhooks", ["finished_at"])
    each = "json_each" if op.get_bind().dialect.name == "sqlite" else "json_each_text"
    add = f"INSERT INTO label_index SELECT 'webhooks', NEW.serial, key, value FROM {each}(NEW.labels);"
    _trigger("webhooks_labels_added", "INSERT ON webhooks", add)
    remove = "DELETE FROM label_index WHERE kind = 'webhooks' AND serial = OLD.serial;"
    _trigger("webhooks_labels_removed", "DELETE ON webhooks", remove)
    op.create_table(
        "webhook_secrets",
        sa.Column("serial", serial, primary_key=True),
        sa.Column("origin", sa.String(), nullable=False),
        sa.Column("secret", sa.String(), nullable=False),
        sa.Column("expires_at", sa.DateTime()),
    )


def _trigger(name: str, event: str, body: str, *, when: str = "true") -> None:
    trigger = f"CREATE TRIGGER {name} AFTER {event} FOR EACH ROW WHEN ({when})"
    if op.get_bind().dialect.name == "sqlite":
        op.execute(f"{trigger} BEGIN {body} END")
    else:
        code = f"$$ BEGIN {body} RETURN NULL; END $$"
        op.execute(f"CREATE FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql AS {code}")
        op.execute(f"{trigger} EXECUTE FUNCTION {name}()")
