"""Reading a column of timestamps, dates, Unix times or text as microseconds since 1970 in UTC."""

from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cutset.io.read.syntax.times import microseconds, parse_time
from cutset.io.text.arrays import is_text

DAY = 86_400_000_000
_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_UNIX_SECONDS = (10**8, 73 * 10**8)
"""From 1973 to 2201. Within these years, a number's size tells its unit."""
_DATE_NUMBERS = (19000101, 22001231)
_DATE_LENGTH = len("2026-12-10")
_WRITTEN_TYPES = [pa.timestamp(unit, zone) for unit in ("us", "ns") for zone in (None, "UTC")]


def is_time_type(kind: pa.DataType) -> bool:
    return bool(pa.types.is_timestamp(kind) or pa.types.is_date(kind))


def read_times(cells: pa.Array, date_shift: int = 0) -> pa.Array:
    """Return int64 times, with null for a cell that is none. A date is its midnight plus `date_shift`."""
    if pa.types.is_timestamp(cells.type):
        return _from_ticks(cells.view(pa.int64()), _PER_SECOND[cells.type.unit])
    if pa.types.is_date(cells.type):
        days = cells.cast(pa.date32(), safe=False).view(pa.int32()).cast(pa.int64())
        return pc.add(pc.multiply(days, DAY), date_shift)
    return _from_text(cells, date_shift) if is_text(cells.type) else _from_numbers(cells, date_shift)


def _from_ticks(ticks: pa.Array, per_second: int) -> pa.Array:
    if per_second == 10**6:
        return ticks
    return pc.multiply(ticks, 10**6 // per_second) if per_second < 10**6 else pc.divide(ticks, 1000)


def _from_numbers(cells: pa.Array, date_shift: int) -> pa.Array:
    """Read Unix times in any unit, and dates such as 20261210. Zero often stands for a time long ago."""
    kind = pa.int64() if pa.types.is_integer(cells.type) else pa.float64()
    numbers = cells.cast(kind, safe=False).fill_null(-1).to_numpy()
    times, known = np.zeros(len(numbers), np.int64), numbers == 0
    for per_second in _PER_SECOND.values():
        fits = (numbers >= _UNIX_SECONDS[0] * per_second) & (numbers < _UNIX_SECONDS[1] * per_second)
        if fits.any():
            ticks = numbers[fits]
            times[fits] = ticks * (10**6 // per_second) if per_second <= 10**6 else ticks // 1000
            known |= fits
    if (are_dates := (numbers >= _DATE_NUMBERS[0]) & (numbers <= _DATE_NUMBERS[1])).any():
        distinct, places = np.unique(numbers[are_dates].astype(np.int64), return_inverse=True)
        written = pa.array([f"{day // 10000}-{day // 100 % 100:02}-{day % 100:02}" for day in distinct])
        dates = _parse_each(written).take(places)
        times[are_dates] = dates.fill_null(0).to_numpy() + date_shift
        known[are_dates] = dates.is_valid().to_numpy(zero_copy_only=False)
    return pa.array(times, mask=None if known.all() else ~known)


def _from_text(cells: pa.Array, date_shift: int) -> pa.Array:
    # A cast is slow to fail on a whole block, so the first cells choose which to try.
    first = cells.drop_null()[:8]
    for kind in (pa.int64(), pa.float64()):
        with suppress(pa.ArrowInvalid):
            first.cast(kind)
            return _from_numbers(cells.cast(kind), date_shift)
    for kind in _WRITTEN_TYPES:
        with suppress(pa.ArrowInvalid):
            first.cast(kind)
            return _shift_dates(read_times(cells.cast(kind)), cells, date_shift)
    numbers = pc.if_else(pc.match_substring_regex(cells, r"^\d{1,19}(\.\d*)?$"), cells, None)
    written = _shift_dates(_parse_each(cells), cells, date_shift)
    return pc.coalesce(written, _from_numbers(numbers.cast(pa.float64()), date_shift))


def _shift_dates(times: pa.Array, cells: pa.Array, date_shift: int) -> pa.Array:
    are_dates = pc.equal(pc.binary_length(cells), _DATE_LENGTH)
    return pc.if_else(are_dates, pc.add(times, date_shift), times) if are_dates.true_count else times


def _parse_each(cells: pa.Array) -> pa.Array:
    """Parse text that Arrow cannot, such as times of which only some have an offset."""
    encoded = cells.dictionary_encode()
    times = map(parse_time, encoded.dictionary.to_pylist())
    return pa.array([time and microseconds(time) for time in times], pa.int64()).take(encoded.indices)
