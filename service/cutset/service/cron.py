"""When a cron expression fires, in UTC.

Clock changes follow Debian's cron. A fixed time of day fires once: the first time round in a repeated hour,
and at the end of a skipped one. With `*` at the start of the minute or the hour, it follows real time.

So do days. Either the day or the weekday must match, but both must if one of them starts with `*`.
"""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError

from cutset.core.errors import ParameterError

MACROS = {
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
    "@monthly": "0 0 1 * *",
    "@weekly": "0 0 * * 0",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@hourly": "0 * * * *",
}
_zones = cache(available_timezones)


class Cron:
    def __init__(self, expression: str, time_zone: str) -> None:
        # "localtime" is refused because it would mean a different zone on each replica.
        if time_zone not in _zones() or time_zone == "localtime":
            raise ParameterError(f"unknown time zone {time_zone!r}: give a name such as Europe/Paris or UTC")
        self.zone = ZoneInfo(time_zone)
        self._expression = expression
        fields = MACROS.get(expression.strip().lower(), expression).split()
        if len(fields) not in (5, 6):
            raise ParameterError(
                f"the cron expression {expression!r} must be `MINUTE HOUR DAY MONTH WEEKDAY`, perhaps after "
                f"`SECOND`, or one of {', '.join(MACROS)}"
            )
        try:
            parsed = CronSim(" ".join(fields), datetime.now(UTC))
        except CronSimError as error:
            raise ParameterError(f"the cron expression {expression!r} has a {str(error).lower()}") from None
        self._seconds = sorted(parsed.seconds)
        self.times_a_day = len(parsed.seconds) * len(parsed.minutes) * len(parsed.hours)
        """On a day that it fires at all."""
        # Given seconds, cronsim would fire a fixed time twice in a repeated hour.
        self._minutes = " ".join(fields[-5:])

    def times_after(self, moment: datetime) -> Iterator[datetime]:
        """Yield the fire times after `moment`, in rising order."""
        moment = moment.astimezone(UTC)
        for minute in CronSim(self._minutes, (moment - timedelta(minutes=1)).astimezone(self.zone)):
            start = minute.astimezone(UTC)
            for second in self._seconds:
                # In a repeated hour, cronsim also returns times that have passed.
                if (time := start + timedelta(seconds=second)) > moment:
                    yield (moment := time)

    def next_after(self, moment: datetime) -> datetime:
        if (time := next(self.times_after(moment), None)) is None:
            raise ParameterError(f"the cron expression {self._expression!r} never fires")
        return time

    def latest(self, first: datetime, end: datetime) -> datetime:
        """Return the last fire time up to `end`, given the fire time `first` that is not after it."""
        # This is a binary search, so it is about as quick after a year's downtime as after a minute's.
        while (following := self.next_after(first)) <= end:
            middle = following + (end - following) / 2
            found = self.next_after(middle)
            first, end = (found, end) if found <= end else (following, middle)
        return first
