"""PostgreSQL as operators run it: behind a pooler, and with other defaults."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psycopg
import pytest
from sqlalchemy import make_url, select

from cutset.core.errors import CutsetError
from cutset.service.operations.backup import back_up
from cutset.service.records.database import Database
from cutset.service.records.tables import deployment
from cutset.service.settings import Settings
from tests.harness import only_on, required


def changed(url, **parts):
    return make_url(url).set(**parts).render_as_string(hide_password=False)


def pooled(settings):
    return changed(required("CUTSET_TEST_PGBOUNCER"), database=make_url(settings["database_url"]).database)


@only_on("postgresql-s3")
def test_a_service_works_behind_pgbouncer_in_transaction_mode(launcher, settings, tmp_path):
    url = pooled(settings)
    service = launcher.serve(workers=1, database_url=url)
    graph = service.upload()
    with ThreadPoolExecutor(8) as threads:
        jobs = list(threads.map(lambda seed: service.run(graph, method="leiden", seed=seed), range(30)))
    assert {job["summary"]["communities"] for job in jobs} == {2}
    assert back_up(Settings(**settings | {"database_url": url}), tmp_path / "backup").counts["jobs"] == 30
    # Whoever gets a pooled session next finds it as it was.
    with psycopg.connect(url, autocommit=True, prepare_threshold=None) as other:
        for _ in range(8):
            assert other.execute("SHOW idle_in_transaction_session_timeout").fetchone() == ("0",)


@only_on("postgresql-s3")
@pytest.mark.parametrize("level", ["repeatable read", "serializable"])
def test_writers_take_turns_whatever_the_default_isolation(settings, level):
    with psycopg.connect(settings["database_url"], autocommit=True) as admin:
        admin.execute(f"ALTER DATABASE {admin.info.dbname} SET default_transaction_isolation = '{level}'")

    def count_up(_):
        with closing(Database.open(Settings(**settings | {"database_url": pooled(settings)}))) as database:
            for _ in range(20):
                with database.write() as connection:
                    count = (connection.scalar(select(deployment.c.lease_ends)) or 0) + 1
                    connection.execute(deployment.update().values(lease_ends=count))
        return count

    with ThreadPoolExecutor(3) as threads:
        assert max(threads.map(count_up, range(3))) == 60


@only_on("postgresql-s3")
@pytest.mark.parametrize("encoding", ["LATIN1", "SQL_ASCII"])
def test_a_database_that_is_not_utf8_is_refused(settings, encoding):
    with psycopg.connect(settings["database_url"], autocommit=True) as admin:
        name = f"{admin.info.dbname}_other"
        admin.execute(f"CREATE DATABASE {name} ENCODING '{encoding}' LOCALE 'C' TEMPLATE template0")
        try:
            with pytest.raises(CutsetError, match=f"is in {encoding}.*UTF8"):
                Database.open(Settings(database_url=changed(settings["database_url"], database=name)))
        finally:
            admin.execute(f"DROP DATABASE {name} WITH (FORCE)")
