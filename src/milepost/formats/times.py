"""Text and Arrow's time types to dates and timestamps, in the years 1 to 9999."""

from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from msgspec import Struct

from milepost.formats.arrays import Integers, filled_values, from_values, present
from milepost.formats.arrow_types import TIMESTAMP
from milepost.formats.date_text import Readings, order_votes, read_dates
from milepost.formats.faults import Faults, mark
from milepost.formats.zones import DAY, to_instants

FIRST_DAY, LAST_DAY = -719_162, 2_932_896
_EARLIEST, _LATEST = FIRST_DAY * DAY, (LAST_DAY + 1) * DAY - 1
_OUT_OF_RANGE = "is outside the years 1 to 9999"
_HAS_TIME = "has a time of day, which a date cannot hold"

_DATE = pa.date32()
_MICROSECONDS = {"s": 1_000_000, "ms": 1_000, "us": 1}
_cast = pc.get_function("cast").call
_TO_DATE, _TO_CLOCK, _TO_INSTANT = map(pc.CastOptions.safe, (_DATE, pa.timestamp("us"), TIMESTAMP))


class DateStyle(Struct, frozen=True):
    timezone: str
    formats: tuple[str, ...] = ()
    day_first: bool | None = None


def to_timestamps(column: pa.Array, style: DateStyle, faults: Faults) -> pa.Array:
    if pa.types.is_string(column.type):
        standard = _read_iso(column, style)
        if standard is None:
            clock, offset, zoned, _ = _read_any(column, style, faults, "a time such as 2026-03-31T14:30:00Z")
            instants = clock - offset
            instants[~zoned] = to_instants(clock[~zoned], style.timezone)
            return from_values(_within(instants, _EARLIEST, _LATEST, faults), TIMESTAMP, column)
        column = standard
    microseconds, zoned_type = _microseconds(column, faults)
    if not zoned_type and style.timezone != "UTC":
        microseconds = _within(to_instants(microseconds, style.timezone), _EARLIEST, _LATEST, faults)
    return from_values(microseconds, TIMESTAMP, column)


def to_dates(column: pa.Array, style: DateStyle, faults: Faults) -> pa.Array:
    standard = _read_iso(column, style) if pa.types.is_string(column.type) else column
    if standard is None or (standard is not column and getattr(standard.type, "tz", None)):
        # In text, the date is the one written, whatever the offset.
        clock = _read_any(column, style, faults, "a date such as 2026-03-31")[0]
        microseconds, zoned = _within(clock, _EARLIEST, _LATEST, faults), False
    else:
        microseconds, zoned = _microseconds(standard, faults)
    days = microseconds // DAY
    if zoned:
        days += to_instants(days * DAY, style.timezone) != microseconds
        days = _within(days, FIRST_DAY, LAST_DAY, faults)
    midnights = to_instants(days * DAY, style.timezone) if zoned else days * DAY
    if (inexact := midnights != microseconds).any():
        mark(faults, inexact & present(column), _HAS_TIME)
    return from_values(days.astype(np.int32), _DATE, column)


def _read_iso(text: pa.Array, style: DateStyle) -> pa.Array | None:
    """Arrow's own parser, for a column all in one form of ISO 8601. It is slow to fail, so one value picks the form."""
    if style.formats:
        return None
    first = int(present(text).argmax()) if text.null_count else 0
    sample = (text[first].as_py() if len(text) else None) or "0000-00-00"
    if sample[4:5] != "-":
        return None
    zoned = sample[-1] == "Z" or "+" in sample or "-" in sample[10:]
    with suppress(pa.ArrowInvalid):
        # Nanoseconds cover only some centuries, and are cut to microseconds afterwards.
        if sample[20:27].isdigit() and len(sample) > 26 and pc.all(pc.starts_with(text, "20")).as_py():
            return text.cast(pa.timestamp("ns", "UTC" if zoned else None))
        return _cast([text], _TO_INSTANT if zoned else _TO_DATE if len(sample) == 10 else _TO_CLOCK)
    return None


def _read_any(text: pa.Array, style: DateStyle, faults: Faults, expected: str) -> Readings:
    readings = read_dates(text, style.formats, style.day_first)
    bad = ~readings.valid & present(text)
    if style.formats:
        mark(faults, bad, f"is not a date in the format {' or '.join(style.formats)}")
    elif bad.any():
        if style.day_first is not None:
            order = "day" if style.day_first else "month"
            mark(
                faults,
                bad & order_votes(text)[style.day_first],
                f"is not a date with the {order} first, as the others are",
            )
        mark(faults, bad, f"is not {expected}")
    return readings


def _microseconds(column: pa.Array, faults: Faults) -> tuple[Integers, bool]:
    """Since 1970, and whether they are instants rather than times on a clock."""
    source = column.type
    if not pa.types.is_timestamp(source):
        days = source == _DATE
        counts = filled_values(column, np.int32).astype(np.int64) if days else filled_values(column, np.int64)
        factor, zoned = DAY if days else 1_000, False
    elif source.unit == "ns":
        return filled_values(column, np.int64) // 1_000, source.tz is not None
    else:
        counts, factor, zoned = filled_values(column, np.int64), _MICROSECONDS[source.unit], source.tz is not None
    counts = _within(counts, _EARLIEST // factor, _LATEST // factor, faults)
    return counts if factor == 1 else counts * factor, zoned


def _within(values: Integers, low: int, high: int, faults: Faults) -> Integers:
    if not len(values) or (low <= values[values.argmin()] and values[values.argmax()] <= high):
        return values
    outside = (values < low) | (values > high)
    mark(faults, outside, _OUT_OF_RANGE)
    return np.where(outside, 0, values)
