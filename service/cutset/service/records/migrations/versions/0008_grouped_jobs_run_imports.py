"""Jobs that wait in a group, crashes that spend no retry, a run's own import, and a batch's deleted jobs."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.add_column("jobs", sa.Column("claimed", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("jobs", sa.Column("starts", sa.Integer(), nullable=False, server_default="0"))
    op.execute("UPDATE jobs SET starts = attempt")
    op.drop_index("jobs_queue", "jobs")
    op.create_index("jobs_queue", "jobs", ["state", "admitted", "claimed", "priority", "share", "serial"])
    for table in ("jobs", "graphs"):
        op.add_column(table, sa.Column("excused_crashes", sa.Integer(), nullable=False, server_default="0"))
    op.add_column("graphs", sa.Column("for_job", sa.String()))
    op.add_column("batches", sa.Column("deleted_state", sa.String()))
