"""A code beside the message of each failed graph, job and schedule run."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

_CODES_BY_MESSAGE = {
    "the graph % failed to import: %": "import_failed",
    "it ran past its timeout of %": "timed_out",
    "the worker ran out of memory": "out_of_memory",
    "the disk is full: %": "storage_full",
    "the storage failed: %": "storage_failed",
    "internal error: %": "internal_error",
    "% (tried once)": "worker_crashed",
    "% (tried % times)": "worker_crashed",
    "% is not under the roots in CUTSET%": "outside_roots",
    "% the operator has listed no roots in CUTSET%": "outside_roots",
    "there is no graph %": "not_found",
}
"""Earlier records have only a message. The first of these LIKE patterns that it matches gives its code."""


def upgrade() -> None:
    for name, state, message, otherwise in (
        ("graphs", "state", "error", "invalid_input"),
        ("jobs", "state", "error", "failed"),
        ("schedule_runs", "outcome", "reason", "failed"),
    ):
        # Alembic's batch mode may rebuild a SQLite table, which drops its label triggers. This does not.
        op.add_column(name, sa.Column("error_code", sa.String()))
        table = sa.table(name, sa.column(state), sa.column(message), sa.column("error_code"))
        cases = [(table.c[message].like(pattern), code) for pattern, code in _CODES_BY_MESSAGE.items()]
        failed = table.update().where(table.c[state] == "failed")
        op.execute(failed.values(error_code=sa.case(*cases, else_=otherwise)))
