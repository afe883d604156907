"""Schedules, their history, and tokens."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def _identity() -> list[Any]:
    return [
        sa.Column("serial", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), primary_key=True),
        sa.Column("id", sa.String(), nullable=False, unique=True),
        sa.Column("labels", sa.JSON(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
    ]


def upgrade() -> None:
    op.create_table(
        "schedules",
        *_identity(),
        sa.Column("name", sa.String(), unique=True),
        sa.Column("spec", sa.JSON(), nullable=False),
        sa.Column("next_run_at", sa.DateTime()),
        sa.Column("fired_until", sa.DateTime()),
        sa.Column("untidy", sa.Boolean(), nullable=False),
    )
    op.create_table(
        "schedule_runs",
        *_identity(),
        sa.Column("schedule", sa.String(), sa.ForeignKey("schedules.id"), nullable=False),
        sa.Column("trigger", sa.String(), nullable=False),
        sa.Column("scheduled_at", sa.DateTime(), nullable=False),
        sa.Column("last_scheduled_at", sa.DateTime(), nullable=False),
        sa.Column("fire_times", sa.Integer(), nullable=False),
        sa.Column("job", sa.String()),
        sa.Column("imported", sa.String()),
        sa.Column("outcome", sa.String()),
        sa.Column("reason", sa.String()),
    )
    op.create_index("runs_by_schedule", "schedule_runs", ["schedule", "serial"])
    op.create_index("runs_by_time", "schedule_runs", ["schedule", "scheduled_at"])
    op.add_column("jobs", sa.Column("schedule", sa.String()))
    op.create_index("jobs_by_schedule", "jobs", ["schedule", "state", "serial"])
    op.create_table(
        "tokens",
        sa.Column("id", sa.String(), primary_key=True),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("access", sa.String(), nullable=False),
        sa.Column("digest", sa.String(), nullable=False, unique=True),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("expires_at", sa.DateTime()),
        sa.Column("revoked_at", sa.DateTime()),
    )
