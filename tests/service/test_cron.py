"""When cron expressions fire, through changes of the clocks."""

import random
from datetime import UTC, datetime, timedelta
from itertools import islice, takewhile
from zoneinfo import ZoneInfo

import pytest

from cutset.core.errors import ParameterError
from cutset.service.cron import Cron


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


def times(expression, zone, after, count):
    return [
        f"{time:%m-%d %H:%M:%S}" for time in islice(Cron(expression, zone).times_after(utc(after)), count)
    ]


@pytest.mark.parametrize("expression", ["30 1 * * *", "0 30 1 * * *"])
def test_a_fixed_time_fires_once_when_clocks_go_back(expression):
    # New York has 01:30 at both 05:30 and 06:30 UTC on this day.
    assert times(expression, "America/New_York", "2027-11-07 00:00", 2) == [
        "11-07 05:30:00",
        "11-08 06:30:00",
    ]
    assert times(expression, "America/New_York", "2027-11-07 06:10", 1) == ["11-08 06:30:00"]


def test_times_in_a_skipped_hour_fire_once_at_its_end():
    assert times("0,30 2 * * *", "Europe/Paris", "2027-03-27 12:00", 2) == [
        "03-28 01:00:00",
        "03-29 00:00:00",
    ]


@pytest.mark.parametrize("start", ["2027-03-27 22:00", "2027-10-30 22:00"])
def test_an_interval_follows_real_time_through_both_changes(start):
    found = list(islice(Cron("*/20 * * * *", "Europe/Paris").times_after(utc(start)), 20))
    assert found == [utc(start) + timedelta(minutes=20 * step) for step in range(1, 21)]


@pytest.mark.parametrize(
    "zone", ["America/Santiago", "America/Havana", "Australia/Lord_Howe", "Asia/Kathmandu"]
)
@pytest.mark.parametrize("expression", ["@daily", "15 2 * * *", "45 1 * * *"])
def test_a_daily_time_fires_on_each_day_of_a_year(zone, expression):
    cron, local = Cron(expression, zone), ZoneInfo(zone)
    time, days = datetime(2026, 12, 31, 23, 59, tzinfo=local), []
    for _ in range(365):
        time = cron.next_after(time)
        days.append(time.astimezone(local).timetuple().tm_yday)
    assert days == list(range(1, 366))


@pytest.mark.parametrize(
    ("expression", "days"),
    [("0 0 */2 * 1", ["01-11", "01-25", "02-01"]), ("0 0 1-31/2 * 1", ["01-03", "01-04", "01-05"])],
)
def test_the_day_and_the_weekday_must_both_match_only_after_a_star(expression, days):
    # 4 January 2027 is a Monday.
    assert [time[:5] for time in times(expression, "UTC", "2027-01-02", 3)] == days


def test_the_latest_time_is_the_last_that_stepping_finds():
    draw = random.Random(1)
    for expression in ["*/7 * * * *", "30 1,2 * * *", "5,50 */10 1 * * *", "0 9 * * MON-FRI"] * 10:
        cron = Cron(expression, "America/New_York")
        first = cron.next_after(utc("2027-11-04 00:00") + timedelta(days=draw.uniform(0, 4)))
        end = first + timedelta(days=draw.uniform(0, 2) ** 2)
        stepped = [first, *takewhile(end.__ge__, cron.times_after(first))]
        assert cron.latest(first, end) == stepped[-1]


@pytest.mark.parametrize(
    ("expression", "zone", "cause"),
    [
        ("61 * * * *", "UTC", "bad minute"),
        ("* * *", "UTC", "MINUTE HOUR"),
        ("0 0 30 2 *", "UTC", "bad day-of-month"),
        ("0 0 */20 * 1#2", "UTC", "never fires"),
        ("@daily", "Mars/Olympus", "unknown time zone"),
        ("@daily", "localtime", "unknown time zone"),
    ],
)
def test_a_bad_expression_or_zone_is_named(expression, zone, cause):
    with pytest.raises(ParameterError, match=cause):
        Cron(expression, zone).next_after(utc("2027-01-01"))
