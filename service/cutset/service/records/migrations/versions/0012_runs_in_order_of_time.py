"""The place in time of each run and its job, the results around it, and the guard against lost vertices."""

from datetime import datetime, timedelta

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    op.add_column("schedule_runs", sa.Column("position", sa.BigInteger()))
    op.add_column("jobs", sa.Column("position", sa.BigInteger()))
    op.add_column("jobs", sa.Column("later_job", sa.String()))
    op.add_column("jobs", sa.Column("counter_job", sa.String()))
    op.add_column("jobs", sa.Column("earlier_vertices", sa.BigInteger()))
    op.add_column("jobs", sa.Column("max_vertex_loss", sa.Double()))
    op.add_column("jobs", sa.Column("accepted", sa.Boolean()))
    _place_runs()
    op.create_index("runs_by_position", "schedule_runs", ["schedule", "position"])
    op.create_index("runs_by_outcome", "schedule_runs", ["outcome", "schedule", "position"])
    for name, columns in {
        "jobs_by_position": ["schedule", "state", "position"],
        "jobs_by_finish": ["schedule", "state", "finished_at"],
        "jobs_by_later": ["later_job"],
        "jobs_by_counter": ["counter_job"],
    }.items():
        is_set = sa.text(f"{columns[0]} IS NOT NULL")
        op.create_index(name, "jobs", columns, sqlite_where=is_set, postgresql_where=is_set)


def _place_runs() -> None:
    """Place each run at its time, but keep the order in which the runs were made."""
    connection = op.get_bind()
    runs = sa.table(
        "schedule_runs",
        *map(sa.column, ("serial", "schedule", "job", "position")),
        sa.column("scheduled_at", sa.DateTime),
    )
    jobs = sa.table("jobs", sa.column("id"), sa.column("position"))
    last: dict[str, int] = {}
    places = []
    for run in connection.execute(sa.select(runs).order_by(runs.c.serial)).all():
        own = (run.scheduled_at - datetime(1970, 1, 1)) // timedelta(milliseconds=1) * 1000
        last[run.schedule] = max(own, last.get(run.schedule, 0) + 1000)
        places.append({"run": run.serial, "its_job": run.job, "place": last[run.schedule]})
    placed = {"position": sa.bindparam("place", type_=sa.BigInteger)}
    if places:
        connection.execute(runs.update().where(runs.c.serial == sa.bindparam("run")).values(placed), places)
    if started := [place for place in places if place["its_job"]]:
        connection.execute(jobs.update().where(jobs.c.id == sa.bindparam("its_job")).values(placed), started)
