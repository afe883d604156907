"""Tables that are split into groups, the jobs of those groups, and a batch's dataset."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"

_COLUMNS: dict[str, dict[str, Any]] = {
    "graphs": {"groups": sa.Integer, "from_table": sa.String, "group_values": sa.JSON},
    "batches": {
        **dict.fromkeys(("output", "error", "error_code"), sa.String),
        "output_due": sa.Integer,
        "written_until": sa.DateTime,
    },
    "jobs": {
        **dict.fromkeys(("output_run", "group_key"), sa.String),
        "groups_after": sa.BigInteger,
        "earlier_batches": sa.JSON,
    },
    "schedule_runs": {"batch": sa.String},
}
_INDEXES = {
    "graphs_by_table": ("graphs", "from_table", "serial"),
    "batches_by_output_due": ("batches", "output_due"),
    "jobs_for_groups": ("jobs", "groups_after", "state"),
    "group_jobs_by_position": ("jobs", "group_key", "schedule", "state", "position"),
    "group_jobs_by_finish": ("jobs", "group_key", "schedule", "state", "finished_at"),
    "runs_by_batch": ("schedule_runs", "batch"),
}


def upgrade() -> None:
    for table, columns in _COLUMNS.items():
        for name, kind in columns.items():
            op.add_column(table, sa.Column(name, kind))
    for name, (table, *keys) in _INDEXES.items():
        is_set = sa.text(f"{keys[0]} IS NOT NULL")
        op.create_index(name, table, keys, sqlite_where=is_set, postgresql_where=is_set)
