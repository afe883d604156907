"""The order of runs for past times, under a clock that the test sets. No worker runs."""

from contextlib import closing
from datetime import timedelta

import pytest

from cutset.api.errors import Conflict
from cutset.api.schedules import Backfill
from cutset.core.errors import LimitError, ParameterError
from cutset.service.cron import Cron
from cutset.service.records import schedules as records
from cutset.service.records.common import Listing
from cutset.service.records.tables import graphs
from cutset.service.schedules.backfills import backfill, past_fire_times
from cutset.service.schedules.starting_runs import run_now
from tests.harness import only_on
from tests.service.schedules.test_starting_runs import START, Replica, at


class Backfilling(Replica):
    def backfill(self, schedule, first, last, moment=START):
        span = Backfill(**{"from": at(hours=first).isoformat(), "to": at(hours=last).isoformat()})
        with self.database.write() as connection:
            return backfill(connection, records.find_schedule(connection, schedule), span, moment)

    def work(self, moment, *states):
        """Start the next run and end it, once for each state."""
        for state in states:
            self.tick(moment)
            self.end_jobs(state)

    def latest(self, schedule):
        with self.database.read() as connection:
            job = records.latest_job(connection, schedule)
        return next(run.scheduled_at for run in self.runs(schedule) if run.job == job)


@pytest.fixture
def replica(settings):
    with closing(Backfilling(settings)) as opened:
        yield opened


def times(cron, zone, first, last=None):
    found = past_fire_times(Cron(cron, zone), Backfill(**{"from": first, "to": last}), at(days=2))
    return [f"{time:%m-%d %H:%M}" for time in found]


def test_a_range_is_in_the_schedule_s_zone_and_has_both_its_ends():
    assert times("@daily", "Asia/Tokyo", "2027-11-02", "2027/11/03") == ["11-01 15:00", "11-02 15:00"]
    assert times("@hourly", "Asia/Tokyo", "2027-11-02 09:00", "2027-11-02T01:00Z") == [
        "11-02 00:00",
        "11-02 01:00",
    ]
    assert len(times("@hourly", "America/New_York", "2027-11-07")) == 25
    assert times("30 2 * * *", "UTC", "2027-11-07", "2030-01-01") == ["11-07 02:30", "11-08 02:30"]


@pytest.mark.parametrize(
    ("first", "last", "message"),
    [
        ("2027-11-03", "2027-11-02", "is after `to`"),
        ("2028-01-01", None, "yet to come"),
        ("2027-11-02T03:00", None, "the next is 2027-11-03T00:00"),
        ("03/11/2027", None, "`from` must be a date"),
        ("2027-11-02", "9999-12-31", "`to` must be a date"),
    ],
)
def test_a_range_that_holds_no_run_is_refused(first, last, message):
    with pytest.raises(ParameterError, match=message):
        times("@daily", "UTC", first, last)


@only_on("sqlite-disk")
@pytest.mark.parametrize("policy", ["forbid", "allow", "replace"])
def test_runs_take_turns_and_a_timed_run_waits_behind_them(replica, policy):
    schedule = replica.create(concurrency_policy=policy)
    assert replica.backfill(schedule, -3, -1)[1:] == replica.backfill(schedule, -2, -1)
    replica.tick(START, at(hours=1), at(hours=1))
    assert replica.history(schedule) == [(-3, "queued"), (-2, "waiting"), (-1, "waiting"), (1, "waiting")]
    with replica.database.write() as connection, pytest.raises(Conflict, match="past times"):
        run_now(connection, replica.backend, records.find_schedule(connection, schedule), at(hours=1))
    replica.work(at(hours=1), "succeeded", "failed", "succeeded", "succeeded")
    assert replica.history(schedule) == [
        (-3, "succeeded"),
        (-2, "failed"),
        (-1, "succeeded"),
        (1, "succeeded"),
    ]


def test_a_backfill_outlasts_a_restart_and_can_be_cancelled(replica, settings):
    options = {"time_column": "ts", "window": "1d"}
    schedule = replica.create(source="/sources/{time}.csv", options=options, starting_deadline_seconds=5)
    replica.backfill(schedule, -4, -1)
    replica.work(START, "succeeded")
    with closing(Backfilling(settings)) as restarted:
        restarted.tick(START)
    with replica.database.write() as connection:
        records.cancel_runs(connection, schedule)
        read = [(row.source, row.options["until"]) for row in connection.execute(graphs.select())]
    replica.tick(START)
    assert [state for _, state in replica.history(schedule)] == ["succeeded", *["cancelled"] * 3]
    assert sorted(read) == [
        (f"/sources/20271106T0{hour}0000Z.csv", f"2027-11-06T0{hour}:00:00+00:00") for hour in (8, 9)
    ]


def test_the_history_is_paged_in_order_of_time(replica):
    schedule, listed, token = replica.create(), [], None
    replica.work(at(hours=1), "succeeded")
    for first, last in ((-2, -1), (-3, -2)):
        replica.backfill(schedule, first, last, at(hours=1))
        replica.work(at(hours=1), "succeeded", "succeeded")
    with replica.database.read() as connection:
        while token is not None or not listed:
            page = records.list_runs(connection, schedule, Listing(2, token and int(token)))
            listed, token = [*listed, *page.items], page.next_page_token
    assert [run.scheduled_at for run in listed] == [at(hours=hour) for hour in (1, -1, -2, -2, -3)]
    assert replica.latest(schedule) == at(hours=1)


def test_retention_keeps_the_latest_time_the_last_to_finish_and_the_failures(replica):
    schedule = replica.create(keep_runs=1)
    replica.work(at(hours=1), "succeeded")
    replica.backfill(schedule, -4, -1, at(hours=1))
    replica.work(at(hours=1), "succeeded", "failed", "succeeded", "succeeded")
    replica.tick(at(hours=1))
    assert replica.history(schedule) == [(-3, "failed"), (-1, "succeeded"), (1, "succeeded")]


@only_on("sqlite-disk")
def test_a_result_of_a_wrong_clock_does_not_stay_the_latest(replica):
    schedule = replica.create()
    replica.work(at(hours=20_000), "succeeded")
    replica.tick(at(minutes=30))
    replica.work(at(hours=1), "succeeded")
    assert replica.latest(schedule) == at(hours=1)


@only_on("sqlite-disk")
def test_too_many_runs_are_refused_whole(replica):
    schedule = replica.create("* * * * * *")
    with pytest.raises(LimitError, match="at most 10,000"):
        replica.backfill(schedule, -timedelta(days=3650) / timedelta(hours=1), 0)
    assert replica.runs(schedule) == []
