"""Dates and times in any known spelling, taken apart on whole arrays."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from milepost.formats.arrays import (
    TEXT,
    Integers,
    filled_values,
    from_mask,
    matches,
    present,
    text_lengths,
    whole_numbers,
)
from milepost.formats.date_patterns import DAY_FIRST, MONTH_FIRST, MONTHS, UNAMBIGUOUS, format_pattern
from milepost.formats.faults import Mask
from milepost.formats.zones import DAY

_SECOND = 1_000_000
_FIRST_SHORT_YEAR = 69


class Readings(NamedTuple):
    clock: Integers
    """Microseconds, as written."""

    offset: Integers
    zoned: Mask
    valid: Mask


def read_dates(text: pa.Array, formats: tuple[str, ...], day_first: bool | None) -> Readings:
    """Each value by the first of `formats` that makes it a date. One that looks like none of them may need none."""
    encoded = text.dictionary_encode()
    distinct = encoded.dictionary
    size = len(distinct) + 1  # the last place stands for null
    found = Readings(np.zeros(size, np.int64), np.zeros(size, np.int64), np.zeros(size, bool), np.zeros(size, bool))
    unclaimed = np.ones(len(distinct), bool)

    def attempt(pattern: str, candidates: Mask) -> None:
        if not candidates.any():
            return
        parts = pc.extract_regex(distinct.filter(from_mask(candidates)), pattern)
        rows = np.flatnonzero(candidates)[present(parts)]
        unclaimed[rows] = False
        for whole, some in zip(found, _assemble(parts.drop_null()), strict=True):
            whole[rows] = some

    for date_format in formats:
        attempt(format_pattern(date_format), ~found.valid[:-1])
    if day_first is not None:
        attempt(DAY_FIRST if day_first else MONTH_FIRST, unclaimed)
    for pattern in UNAMBIGUOUS:
        attempt(pattern, unclaimed)
    places = np.where(present(text), filled_values(encoded.indices, np.int32), size - 1)
    return Readings._make(part[places] for part in found)


def order_votes(text: pa.Array) -> tuple[Mask, Mask, Mask]:
    """The values that are dates only with the day first, only with the month first, and different dates either way."""
    numeric = matches(text, r"^\D*\d\d?[-/.] ?\d\d?[-/.]")
    votes = np.zeros((3, len(text)), bool)
    if numeric.any():
        some = text.filter(from_mask(numeric))
        day, month = read_dates(some, (), True), read_dates(some, (), False)
        either = day.valid & month.valid & (day.clock != month.clock)
        votes[:, numeric] = day.valid & ~month.valid, month.valid & ~day.valid, either
    return votes[0], votes[1], votes[2]


def _assemble(groups: pa.StructArray) -> Readings:
    absent = pa.repeat(pa.scalar("", TEXT), len(groups))
    parts = dict(zip(groups.type.names, groups.flatten(), strict=True))

    def number(name: str) -> Integers:
        return whole_numbers(parts[name]) if name in parts else np.zeros(len(groups), np.int64)

    def written(name: str) -> Mask:
        return text_lengths(parts.get(name, absent)) > 0

    year, day, hour, minute, second = map(number, ("year", "day", "hour", "minute", "second"))
    year = year + np.where(text_lengths(parts["year"]) > 2, 0, np.where(year < _FIRST_SHORT_YEAR, 2000, 1900))
    month = _month_numbers(parts["month_name"]) if "month_name" in parts else number("month")
    months = ((year - 1970) * 12 + month - 1).astype("M8[M]")
    first, following = (start.astype("M8[D]").view(np.int64) for start in (months, months + np.timedelta64(1, "M")))
    valid = (month >= 1) & (month <= 12) & (day >= 1) & (day <= following - first)

    twelve_hour = written("half")
    if twelve_hour.any():
        valid &= ~twelve_hour | (hour <= 12)
        hour = np.where(twelve_hour, hour % 12 + 12 * matches(parts["half"], "[pP]"), hour)
    zone_hour, zone_minute = number("zone_hour"), number("zone_minute")
    valid &= (hour < 24) & (minute < 60) & (second < 60) & (zone_hour < 24) & (zone_minute < 60)

    fraction = whole_numbers(pc.ascii_rpad(parts.get("fraction", absent), 6, "0"))
    clock = (first + day - 1) * DAY + ((hour * 60 + minute) * 60 + second) * _SECOND + fraction
    offset = (zone_hour * 60 + zone_minute) * 60 * _SECOND * np.where(matches(parts.get("sign", absent), "-"), -1, 1)
    return Readings(np.where(valid, clock, 0), offset, written("zone"), valid)


def _month_numbers(names: pa.Array) -> Integers:
    """Zero for a name that is no month's."""
    places = pc.index_in(pc.ascii_lower(names), value_set=pa.array(MONTHS, TEXT))
    return filled_values(pa.array(MONTHS.values(), pa.int64()).take(places), np.int64)
