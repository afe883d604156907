"""The revisions of the database's layout, on an empty database and on one that has records."""

from contextlib import closing
from datetime import datetime

import pyarrow as pa
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from cutset.service.records import graphs, jobs, schedules, tables
from cutset.service.records.common import Listing
from cutset.service.records.database import Database, database_url
from cutset.service.settings import Settings

GRAPH_ERRORS = {
    None: None,
    "a.csv, line 3: the weight -1 is negative": "invalid_input",
    "'/a.csv' is not under the roots in CUTSET_SOURCE_ROOTS: /in": "outside_roots",
    "the disk is full: free some space and try again": "storage_full",
}
JOB_ERRORS = {
    None: None,
    "the graph 'a.csv' failed to import: its worker died (tried 4 times)": "import_failed",
    "it ran past its timeout of 2 s": "timed_out",
    "its worker died (tried once)": "worker_crashed",
    "the storage failed: no route (tried 4 times)": "storage_failed",
    "coclustering needs a bipartite graph": "failed",
}


def test_the_migrations_build_the_tables(settings):
    with closing(Database.open(Settings(**settings))) as database, database.read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), tables.metadata) == []


def insert(connection, name, **values):
    """Add a row to a table as the database has it now, with a blank in each column that needs a value."""
    table = sa.Table(name, sa.MetaData(), autoload_with=connection)
    blanks = {sa.JSON: {}, sa.DateTime: datetime(2020, 1, 1), sa.Boolean: False, sa.String: "", sa.Integer: 0}
    needed = {
        column.name: next(blank for kind, blank in blanks.items() if isinstance(column.type, kind))
        for column in table.c
        if not column.nullable and column.name != "serial"
    }
    connection.execute(table.insert(), needed | values)


def test_records_from_before_error_codes_get_one_and_labels_stay_indexed(settings):
    with closing(Database(database_url(Settings(**settings)))) as database:
        database.migrate("0004")
        with database.write() as connection:
            for number, error in enumerate(GRAPH_ERRORS):
                state = "failed" if error else "importing"
                insert(connection, "graphs", id=f"g{number}", state=state, error=error)
            for number, error in enumerate(JOB_ERRORS):
                state = "failed" if error else "cancelled"
                insert(connection, "jobs", id=f"j{number}", graph="g0", state=state, error=error)
            insert(connection, "schedules", id="s")
            run = {"schedule": "s", "trigger": "cron", "fire_times": 3}
            insert(connection, "schedule_runs", id="r0", outcome="skipped", reason="it was late", **run)
            insert(
                connection, "schedule_runs", id="r1", outcome="failed", reason="there is no graph 'a'", **run
            )
            insert(connection, "schedule_runs", id="r2", job="j2", **run)
        database.migrate()
        with database.write() as connection:
            oldest = Listing(oldest_first=True)
            for listed, expected in ((graphs.list_graphs, GRAPH_ERRORS), (jobs.list_jobs, JOB_ERRORS)):
                assert {item.error: item.error_code for item in listed(connection, oldest).items} == expected
            runs = schedules.list_runs(connection, "s", oldest).items
            assert [item.error_code for item in runs] == [None, "not_found", "timed_out"]
            totals = sa.select(*tables.schedules.c["last_success_at", "failures", "skips"])
            assert connection.execute(totals).one() == (None, 2, 3)

            def indexed():
                return sorted(connection.scalars(sa.select(tables.label_index.c.kind)))

            insert(connection, "graphs", id="new", labels={"a": "b"})
            for table, record in ((tables.jobs, "j0"), (tables.schedule_runs, "r0")):
                connection.execute(table.update().where(table.c.id == record).values(labels={"a": "b"}))
            assert indexed() == ["graphs", "jobs", "schedule_runs"]
            connection.execute(tables.jobs.delete())
            assert indexed() == ["graphs", "schedule_runs"]


def test_the_copies_of_an_inline_partition_become_one_record(settings):
    lists = {"vertex": ["a", "b"], "community": ["0", None]}
    with closing(Database(database_url(Settings(**settings)))) as database:
        database.migrate("0007")
        with database.write() as connection:
            insert(connection, "graphs", id="g")
            insert(connection, "jobs", id="j0", graph="g", initial=lists, align_to=lists)
            insert(connection, "jobs", id="j1", graph="g", initial=lists | {"stable_id": [2**70, 1]})
            insert(connection, "jobs", id="j2", graph="g")
        database.migrate()
        with database.read() as connection:
            (record,) = connection.execute(tables.partitions.select())
            named = sa.select(*tables.jobs.c["initial_partition", "align_to_partition"]).order_by("id")
            assert connection.execute(named).all() == [
                (record.digest,) * 2,
                (record.digest, None),
                (None, None),
            ]
    assert pa.ipc.open_stream(record.content).read_all().to_pydict() == lists
