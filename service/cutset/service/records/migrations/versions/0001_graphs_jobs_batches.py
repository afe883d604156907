"""Graphs, jobs, batches, idempotency keys and the dispatcher's lease."""

from uuid import uuid4

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "batches",
        sa.Column("serial", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("labels", sa.JSON(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("name", sa.String()),
        sa.PrimaryKeyConstraint("serial"),
        sa.UniqueConstraint("id"),
    )
    deployment = op.create_table(
        "deployment",
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("dispatcher", sa.String()),
        sa.Column("lease_ends", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "graphs",
        sa.Column("serial", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("labels", sa.JSON(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("state", sa.String(), nullable=False),
        sa.Column("error", sa.String()),
        sa.Column("filename", sa.String()),
        sa.Column("source", sa.String()),
        sa.Column("options", sa.JSON(), nullable=False),
        sa.Column("upload", sa.String(), nullable=False),
        sa.Column("upload_offset", sa.BigInteger()),
        sa.Column("bytes", sa.BigInteger()),
        sa.Column("vertex_table", sa.JSON()),
        sa.Column("claimed", sa.Boolean(), nullable=False),
        sa.Column("attempt", sa.Integer(), nullable=False),
        sa.Column("crashes", sa.Integer(), nullable=False),
        sa.Column("location", sa.String()),
        sa.Column("vertices", sa.BigInteger()),
        sa.Column("edges", sa.BigInteger()),
        sa.Column("kind", sa.String()),
        sa.Column("weighted", sa.Boolean()),
        sa.Column("report", sa.JSON()),
        sa.Column("finished_at", sa.DateTime()),
        sa.PrimaryKeyConstraint("serial"),
        sa.UniqueConstraint("id"),
    )
    op.create_index("graphs_by_name", "graphs", ["name", "serial"])
    op.create_index("graphs_by_state", "graphs", ["state", "serial"])
    op.create_index("graphs_queue", "graphs", ["state", "claimed", "upload", "serial"])
    op.create_table(
        "idempotency_keys",
        sa.Column("route", sa.String(), nullable=False),
        sa.Column("key", sa.String(), nullable=False),
        sa.Column("fingerprint", sa.String(), nullable=False),
        sa.Column("created", sa.JSON(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("route", "key"),
    )
    op.create_index("ix_idempotency_keys_created_at", "idempotency_keys", ["created_at"])
    op.create_table(
        "jobs",
        sa.Column("serial", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("labels", sa.JSON(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("graph", sa.String(), nullable=False),
        sa.Column("batch", sa.String()),
        sa.Column("share", sa.String(), nullable=False),
        sa.Column("method", sa.String(), nullable=False),
        sa.Column("params", sa.JSON(), nullable=False),
        sa.Column("seed", sa.BigInteger(), nullable=False),
        sa.Column("initial", sa.JSON()),
        sa.Column("initial_job", sa.String()),
        sa.Column("priority", sa.Integer(), nullable=False),
        sa.Column("timeout", sa.Double()),
        sa.Column("retries", sa.Integer(), nullable=False),
        sa.Column("force", sa.Boolean(), nullable=False),
        sa.Column("output", sa.String()),
        sa.Column("state", sa.String(), nullable=False),
        sa.Column("error", sa.String()),
        sa.Column("admitted", sa.Boolean(), nullable=False),
        sa.Column("estimated_memory_bytes", sa.BigInteger()),
        sa.Column("estimated_seconds", sa.Double()),
        sa.Column("attempt", sa.Integer(), nullable=False),
        sa.Column("crashes", sa.Integer(), nullable=False),
        sa.Column("progress", sa.JSON()),
        sa.Column("workers", sa.Integer(), nullable=False),
        sa.Column("reused_tasks", sa.Integer(), nullable=False),
        sa.Column("location", sa.String()),
        sa.Column("summary", sa.JSON()),
        sa.Column("started_at", sa.DateTime()),
        sa.Column("finished_at", sa.DateTime()),
        sa.ForeignKeyConstraint(
            ["batch"],
            ["batches.id"],
        ),
        sa.ForeignKeyConstraint(
            ["graph"],
            ["graphs.id"],
        ),
        sa.PrimaryKeyConstraint("serial"),
        sa.UniqueConstraint("id"),
    )
    op.create_index("jobs_by_batch", "jobs", ["batch", "serial"])
    op.create_index("jobs_by_batch_state", "jobs", ["batch", "state", "serial"])
    op.create_index("jobs_by_graph", "jobs", ["graph", "serial"])
    op.create_index("jobs_by_initial", "jobs", ["initial_job"])
    op.create_index("jobs_by_method", "jobs", ["method", "serial"])
    op.create_index("jobs_by_state", "jobs", ["state", "serial"])
    op.create_index("jobs_queue", "jobs", ["state", "admitted", "priority", "share", "serial"])
    op.bulk_insert(deployment, [{"id": uuid4().hex, "lease_ends": 0}])
