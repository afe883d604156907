"""The method in every schedule's spec, and the further columns of a job's output."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.add_column("jobs", sa.Column("output_columns", sa.JSON(none_as_null=True)))
    # A schedule that named no method has run `leiden`, which was the default, and must go on doing so.
    schedules, connection = sa.table("schedules", sa.column("id"), sa.column("spec", sa.JSON)), op.get_bind()
    for schedule, spec in connection.execute(sa.select(schedules)).all():
        if "method" not in spec:
            named = {**spec, "method": "leiden"}
            connection.execute(schedules.update().where(schedules.c.id == schedule).values(spec=named))
