"""The run that a job is aligned to, and the community that a graph was cut from."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("jobs", sa.Column("align_to", sa.JSON()))
    op.add_column("jobs", sa.Column("align_to_job", sa.String()))
    op.create_index("jobs_by_align_to", "jobs", ["align_to_job"])
    op.add_column("graphs", sa.Column("parent", sa.JSON()))
