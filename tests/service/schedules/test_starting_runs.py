"""Schedules under a clock that the test sets. No worker runs, so jobs stay as the test leaves them."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime, timedelta
from threading import Barrier

import pytest

from cutset.api.schedules import ScheduleSpec
from cutset.core.errors import ParameterError
from cutset.service.backend import Backend
from cutset.service.records import schedules as records
from cutset.service.records.common import Listing
from cutset.service.records.jobs import cancel_jobs
from cutset.service.records.tables import graphs, jobs
from cutset.service.schedules.loop import ScheduleLoop
from cutset.service.schedules.run_jobs import check_spec
from cutset.service.settings import Settings
from tests.harness import only_on

START = datetime(2027, 11, 6, 12, tzinfo=UTC)


def at(**span):
    return START + timedelta(**span)


class Replica:
    def __init__(self, settings, **more):
        self.backend = Backend.open(Settings(**{**settings, "source_roots": "/sources", **more}))
        self.database, self.close = self.backend.database, self.backend.close

    def create(self, cron="@hourly", **spec):
        spec = ScheduleSpec(**{"source": "/sources/a.csv", "concurrency_policy": "allow", **spec}, cron=cron)
        with self.database.write() as connection:
            return records.create_schedule(connection, spec, START, limit=10)

    def change(self, schedule, moment, **changes):
        with self.database.write() as connection:
            row = records.find_schedule(connection, schedule)
            records.change_schedule(connection, row, ScheduleSpec(**{**row.spec, **changes}), moment)

    def tick(self, *moments):
        for moment in moments:
            ScheduleLoop(self.backend, lambda _, moment=moment: moment).step()

    def runs(self, schedule):
        with self.database.read() as connection:
            return records.list_runs(connection, schedule, Listing(1000, oldest_first=True)).items

    def history(self, schedule):
        return [((run.scheduled_at - START) / timedelta(hours=1), run.state) for run in self.runs(schedule)]

    def end_jobs(self, state):
        with self.database.write() as connection:
            connection.execute(jobs.update().where(jobs.c.state == "queued").values(state=state))

    def count(self, table):
        with self.database.read() as connection:
            return len(connection.execute(table.select()).all())


@pytest.fixture
def replica(settings):
    with closing(Replica(settings)) as opened:
        yield opened


def test_a_run_reads_the_source_and_the_window_of_its_fire_time(replica):
    options = {"time_column": "ts", "window": "30d"}
    replica.create("30 2 * * *", time_zone="Asia/Tokyo", source="/sources/{date}/*.csv", options=options)
    replica.tick(at(hours=9))
    with replica.database.read() as connection:
        (graph,) = connection.execute(graphs.select())
    assert graph.source == "/sources/2027-11-07/*.csv"
    assert graph.options == {**options, "until": "2027-11-07T02:30:00+09:00"}


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({"source": "/sources/{day}.csv"}, "a source may hold"),
        ({"source": "/sources/*.csv", "output": "/sources/{date}.csv"}, "written over the source"),
        ({"source": "/sources/a.csv", "options": {"time_column": "t", "until": "2027-01-01"}}, "no `until`"),
    ],
)
def test_a_source_that_could_not_be_read_each_night_is_refused(spec, message, replica):
    with replica.database.read() as connection, pytest.raises(ParameterError, match=message):
        check_spec(connection, replica.backend, ScheduleSpec(cron="@daily", **spec))


def test_two_replicas_fire_each_time_once(replica, settings):
    schedule, together = replica.create(), Barrier(2)

    def work(one):
        for hour in range(1, 21):
            together.wait(60)
            one.tick(at(hours=hour))

    with closing(Replica(settings)) as other, ThreadPoolExecutor(2) as threads:
        list(threads.map(work, [replica, other]))
    assert replica.history(schedule) == [(hour, "queued") for hour in range(1, 21)]
    assert replica.count(jobs) == replica.count(graphs) == 20


def test_after_downtime_only_the_latest_time_starts(replica):
    schedule = replica.create()
    replica.tick(at(hours=1), at(hours=50, minutes=20), at(hours=50, minutes=21))
    assert replica.history(schedule) == [(1, "queued"), (2, "skipped"), (50, "queued")]
    missed = replica.runs(schedule)[1]
    assert (missed.fire_times, missed.last_scheduled_at) == (48, at(hours=49))


@only_on("sqlite-disk")
def test_a_start_past_the_deadline_is_skipped(replica):
    schedule = replica.create(starting_deadline_seconds=60)
    replica.tick(at(hours=1, seconds=60), at(hours=2, seconds=61), at(hours=3))
    assert replica.history(schedule) == [(1, "queued"), (2, "skipped"), (3, "queued")]
    assert "61 s late" in replica.runs(schedule)[1].reason


@only_on("sqlite-disk")
def test_the_repeated_hour_fires_once(replica):
    schedule = replica.create("30 1 * * *", time_zone="America/New_York")
    replica.tick(*(at(minutes=minute) for minute in range(0, 48 * 60, 10)))
    assert replica.history(schedule) == [(17.5, "queued"), (42.5, "queued")]


@only_on("sqlite-disk")
def test_a_clock_that_is_set_back_repeats_nothing(replica):
    schedule = replica.create()
    replica.tick(at(hours=1), at(hours=2), at(minutes=30))
    replica.change(schedule, at(minutes=30), cron="0 */1 * * *")
    replica.tick(at(hours=1), at(hours=2), at(hours=3))
    assert replica.history(schedule) == [(1, "queued"), (2, "queued"), (3, "queued")]


def test_a_clock_that_was_years_ahead_neither_stalls_nor_repeats(replica):
    schedule = replica.create()
    replica.tick(at(hours=1), at(hours=20_000), at(minutes=30), at(hours=1), at(hours=2))
    assert replica.history(schedule) == [(1, "queued"), (2, "skipped"), (20_000, "queued"), (2, "queued")]


@only_on("sqlite-disk")
def test_concurrency_policies(replica):
    forbid, replace = (replica.create(concurrency_policy=policy) for policy in ("forbid", "replace"))
    replica.tick(at(hours=1), at(hours=2))
    replica.end_jobs("succeeded")
    replica.tick(at(hours=3))
    assert replica.history(forbid) == [(1, "succeeded"), (2, "skipped"), (3, "queued")]
    assert replica.history(replace) == [(1, "cancelled"), (2, "succeeded"), (3, "queued")]


@only_on("sqlite-disk")
def test_times_that_pass_in_suspension_do_not_run(replica):
    schedule = replica.create(suspend=True)
    replica.tick(at(hours=2))
    replica.change(schedule, at(hours=2, minutes=30), suspend=False)
    replica.tick(at(hours=2, minutes=31), at(hours=3))
    assert replica.history(schedule) == [(3, "queued")]


def test_a_run_that_cannot_start_is_recorded_and_leaves_nothing(replica):
    lost = replica.create(params={"initial": "job_gone"})
    replica.tick(at(hours=1))
    (run,) = replica.runs(lost)
    assert (run.state, run.reason, replica.count(graphs)) == ("failed", "there is no job 'job_gone'", 0)


@only_on("sqlite-disk")
def test_a_full_queue_delays_a_run(settings):
    with closing(Replica(settings, max_queue_length=2)) as replica:
        schedule = replica.create()
        replica.tick(at(hours=1), at(hours=2), at(hours=3))
        assert len(replica.runs(schedule)) == 2
        with replica.database.write() as connection:
            cancel_jobs(connection, jobs.c.schedule == schedule)
            connection.execute(graphs.update().values(state="failed"))
        replica.tick(at(hours=3, minutes=5))
        assert replica.history(schedule)[2:] == [(3, "queued")]


def test_retention_is_asked_for_and_spares_the_latest_result(replica):
    kept, pruned = replica.create(), replica.create(keep_runs=2)
    for hour, state in enumerate(["succeeded", "succeeded", "failed", "failed", "failed"], 1):
        replica.tick(at(hours=hour))
        replica.end_jobs(state)
    replica.tick(at(hours=5))
    assert replica.history(pruned) == [(2, "succeeded"), (4, "failed"), (5, "failed")]
    assert len(replica.runs(kept)) == 5
    assert replica.count(jobs) == replica.count(graphs) == 8
