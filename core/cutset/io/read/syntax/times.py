"""Parsing one time or one length of time, as the options `until` and `window` give them."""

import re
from datetime import UTC, date, datetime, timedelta, tzinfo

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MICROSECOND = timedelta(microseconds=1)
_TIME = re.compile(
    r"(\d{4})[-/](\d\d)[-/](\d\d)"
    r"(?:[T ](\d\d:\d\d(?::\d\d(?:[.,]\d+)?)?) ?(Z|UTC|GMT|([+-]\d\d(?::?\d\d)?)(?: UTC)?)?)?",
    re.ASCII | re.IGNORECASE,
)
_LENGTH = re.compile(r" *(\d{1,12}(?:\.\d{1,6})?) *([a-zA-Z]+)", re.ASCII)
_UNIT_SECONDS = {
    name: seconds
    for seconds, names in {
        1: "s sec second seconds",
        60: "m min minute minutes",
        3600: "h H hour hours",
        86400: "d D day days",
        7 * 86400: "w W week weeks",
    }.items()
    for name in names.split()
}
_LONGEST_SECONDS = 1000 * 366 * 86400


def parse_time(text: str, zone: tzinfo = UTC) -> datetime | None:
    """Return a date or a time that is written with its year first, or else None. No offset means `zone`."""
    if (found := _TIME.fullmatch(text.strip())) is None:
        return None
    year, month, day, clock, own_zone, offset = found.groups()
    try:
        time = datetime.fromisoformat(f"{year}-{month}-{day}T{clock or '00:00'}{offset or 'Z'}")
    except ValueError:
        return None
    return time if own_zone else time.replace(tzinfo=zone)


def parse_until(text: str) -> datetime:
    if (time := parse_time(text)) is None or not 1100 < time.year < 9999:
        raise ValueError("must be a date or a time, such as 2026-12-10 or 2026-12-10T02:30+01:00")
    return time


def parse_window(text: str) -> timedelta:
    terms = _LENGTH.findall(text)
    if not terms or _LENGTH.sub("", text).strip() or any(unit not in _UNIT_SECONDS for _, unit in terms):
        raise ValueError("must be a length of time in s, m, h, d or w, such as 30d or 1h30m")
    seconds = sum(float(count) * _UNIT_SECONDS[unit] for count, unit in terms)
    if not 0 < seconds <= _LONGEST_SECONDS:
        raise ValueError("must be longer than zero, and at most 1,000 years")
    return timedelta(seconds=seconds)


def written(value: date | timedelta) -> str:
    """Return one of Python's dates, times or lengths of time as the options take it."""
    if isinstance(value, timedelta):
        return f"{value.total_seconds():f}".removesuffix(".000000") + "s"
    return value.isoformat()


def microseconds(time: datetime) -> int:
    return (time - EPOCH) // MICROSECOND
