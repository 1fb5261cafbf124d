"""Arrow arrays to the values of a JSON reply. What JavaScript's numbers would change goes as a string."""

from collections.abc import Callable
from datetime import datetime, timedelta
from itertools import pairwise
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from milepost.formats.arrays import (
    TEXT,
    filled_values,
    from_mask,
    in_one_piece,
    joined,
    literal,
    matches,
    present,
    raw_values,
)
from milepost.formats.faults import Mask
from milepost.formats.times import FIRST_DAY, LAST_DAY
from milepost.formats.zones import DAY

_SAFE_INTEGER = 2**53
_NOT_FINITE = {"nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}
_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_CALENDAR_CYCLE_DAYS = 146_097  # 400 years
_EPOCH = datetime.fromisoformat("1970-01-01")


def reply_column(column: pa.Array | pa.ChunkedArray) -> list[object]:
    if isinstance(column, pa.ChunkedArray):
        if column.num_chunks != 1:
            return [value for chunk in column.chunks for value in reply_column(chunk)]
        column = column.chunk(0)
    return _BY_TYPE.get(column.type.id, _as_they_are)(column) if len(column) else []


def reply_integers(column: pa.Array | pa.ChunkedArray) -> list[object]:
    """For a decimal(38,0) column that stands for 128-bit integers."""
    column = in_one_piece(column)
    low, high = raw_values(column, np.dtype((np.int64, 2))).T
    large = (high != low >> 63) | (low > _SAFE_INTEGER) | (low < -_SAFE_INTEGER)
    return _patched(_with_nulls(low, column), column, large)


def decimal_text(column: pa.Array) -> pa.Array:
    """With all of the scale's digits, and never an exponent, which Arrow would write for small values."""
    scale = column.type.scale
    if scale <= 6:
        return column.cast(TEXT)
    whole_type = {4: pa.decimal32, 8: pa.decimal64, 16: pa.decimal128, 32: pa.decimal256}[column.type.byte_width]
    unscaled = column.view(whole_type(column.type.precision, 0)).cast(TEXT)
    digits = pc.ascii_lpad(pc.ascii_ltrim(unscaled, "-"), scale + 1, "0")
    sign = pc.if_else(from_mask(matches(unscaled, "^-")), literal("-"), literal(""))
    return joined(sign, pc.binary_replace_slice(digits, -scale, -scale, "."))


def _as_they_are(column: pa.Array) -> list[Any]:
    values: list[Any] = column.to_pylist()
    return values


def _with_nulls(values: Any, column: pa.Array) -> list[Any]:
    listed: list[Any] = (np.where(present(column), values, np.array(None)) if column.null_count else values).tolist()
    return listed


def _patched(values: list[Any], column: pa.Array, as_text: Mask) -> list[Any]:
    if not as_text.any():
        return values
    patched = np.array(values, object)
    patched[as_text] = column.filter(from_mask(as_text)).cast(TEXT).to_pylist()
    return list(patched)


def _integers(column: pa.Array) -> list[Any]:
    values = raw_values(column, np.int64 if pa.types.is_signed_integer(column.type) else np.uint64)
    if values[values.argmax()] <= _SAFE_INTEGER and values[values.argmin()] >= -_SAFE_INTEGER:
        return _as_they_are(column)
    return _patched(_as_they_are(column), column, (values > _SAFE_INTEGER) | (values < -_SAFE_INTEGER))


def _floats(column: pa.Array) -> list[Any]:
    values = _as_they_are(column)
    finite = np.isfinite(raw_values(column, np.float64))
    if finite.all():
        return values
    values = _patched(values, column, ~finite)
    return list(map(_NOT_FINITE.get, values, values))


def _narrow_floats(column: pa.Array) -> list[Any]:
    """By way of text, so that 1.1 does not show as 1.100000023841858."""
    return _floats(column.cast(TEXT).cast(pa.float64()))


def _dates(column: pa.Array) -> list[Any]:
    column = column if column.type == pa.date32() else column.cast(pa.date32(), safe=False)
    days = filled_values(column, np.int32)
    if days[days.argmin()] >= FIRST_DAY and days[days.argmax()] <= LAST_DAY:
        return _as_they_are(column.cast(TEXT))
    return _with_nulls(np.array([_far_moment(day, 2**31, day * DAY).split("T")[0] for day in days.tolist()]), column)


def _timestamps(column: pa.Array) -> list[Any]:
    counts, per_second = filled_values(column, np.int64), _PER_SECOND[column.type.unit]
    low, high = int(counts[counts.argmin()]), int(counts[counts.argmax()])
    per_day = 86_400 * per_second
    if low // per_day < FIRST_DAY or high // per_day > LAST_DAY or max(high, -low) >= 2**63 - 1:
        moments = [_far_moment(count, 2**63, count * 10**6 // per_second) for count in counts.tolist()]
        return _with_nulls(np.array(moments), column)
    clocks = _with_nulls(counts.view(f"M8[{column.type.unit}]").astype("M8[us]", copy=False), column)
    # msgspec spells a list of datetimes in one call, several times faster than Arrow or NumPy.
    spelled = msgspec.json.encode(clocks).replace(b'",', b'Z",').replace(b'"]', b'Z"]')
    values: list[Any] = msgspec.json.decode(spelled)
    return values


def _far_moment(count: int, bound: int, microseconds: int) -> str:
    """DuckDB's infinities are the ends of the type's range. Other years go in ISO 8601's expanded form."""
    if abs(count) >= bound - 1:
        return "Infinity" if count > 0 else "-Infinity"
    cycles, rest = divmod(microseconds, _CALENDAR_CYCLE_DAYS * DAY)
    moment = _EPOCH + timedelta(microseconds=rest)
    year = moment.year + 400 * cycles
    return (f"{year:04}" if 0 <= year <= 9999 else f"{year:+07}") + moment.isoformat()[4:] + "Z"


def _times(column: pa.Array) -> list[Any]:
    def spell(count: int) -> str:
        seconds, fraction = divmod(count * 10**6 // _PER_SECOND[column.type.unit], 10**6)
        return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}" + (
            f".{fraction:06}" if fraction else ""
        )

    counts = filled_values(column, np.int64 if column.type.bit_width == 64 else np.int32)
    return _with_nulls(np.array(list(map(spell, counts.tolist()))), column)


def _intervals(column: pa.Array) -> list[Any]:
    parts = raw_values(column, np.dtype("i4,i4,i8")).tolist()
    return _with_nulls(np.array([_duration(*interval) for interval in parts]), column)


def _durations(column: pa.Array) -> list[Any]:
    factor = 10**9 // _PER_SECOND[column.type.unit]
    return _with_nulls(np.array([_duration(0, 0, n * factor) for n in raw_values(column, np.int64).tolist()]), column)


def _duration(months: int, days: int, nanoseconds: int) -> str:
    """ISO 8601. Months, days and time are independent in SQL, so each part carries its own sign."""

    def spell(sign: int, *parts: tuple[object, str]) -> str:
        return "".join(f"{'-' if sign < 0 else ''}{amount}{unit}" for amount, unit in parts if str(amount) != "0")

    minutes, rest = divmod(abs(nanoseconds), 60 * 10**9)
    seconds = f"{rest // 10**9}.{rest % 10**9:09}".rstrip("0").rstrip(".")
    date = spell(months, (abs(months) // 12, "Y"), (abs(months) % 12, "M")) + spell(days, (abs(days), "D"))
    time = spell(nanoseconds, (minutes // 60, "H"), (minutes % 60, "M"), (seconds, "S"))
    return f"P{date}T{time}" if time else f"P{date or 'T0S'}"


_BLOB_ESCAPES = {byte: f"\\x{byte:02X}" for byte in range(256) if not 32 <= byte < 127 or chr(byte) in "\\'\""}


def _blobs(column: pa.Array) -> list[Any]:
    """As SQL casts them to text."""
    return [None if blob is None else blob.decode("latin-1").translate(_BLOB_ESCAPES) for blob in column.to_pylist()]


def _only_present(values: list[Any], column: pa.Array) -> list[Any]:
    return [value if keep else None for value, keep in zip(values, present(column).tolist(), strict=True)]


def _lists(column: pa.Array) -> list[Any]:
    items = reply_column(column.flatten())
    ends = np.cumsum(filled_values(pc.list_value_length(column).cast(pa.int64()), np.int64)).tolist()
    return _only_present([items[start:end] for start, end in pairwise([0, *ends])], column)


def _structs(column: pa.Array) -> list[Any]:
    names, members = column.type.names, [reply_column(member) for member in column.flatten()]
    rows = zip(*members, strict=True) if members else [()] * len(column)
    named = all(names) and len(set(names)) == len(names)
    return _only_present([dict(zip(names, row, strict=True)) if named else list(row) for row in rows], column)


def _maps(column: pa.Array) -> list[Any]:
    def as_object(entries: list[dict[str, Any]]) -> dict[str, Any]:
        pairs = (entry.values() for entry in entries)
        return {key if isinstance(key, str) else msgspec.json.encode(key).decode(): value for key, value in pairs}

    entries = column.view(pa.list_(pa.struct([column.type.key_field, column.type.item_field])))
    return [None if row is None else as_object(row) for row in _lists(entries)]


def _unions(column: pa.Array) -> list[Any]:
    return [reply_column(pa.repeat(value.value, 1))[0] if value.is_valid else None for value in column]


def _extensions(column: pa.Array) -> list[Any]:
    if column.type == pa.uuid():
        return [value and str(value) for value in column.to_pylist()]
    return reply_column(column.storage)


_BY_TYPE: dict[int, Callable[[pa.Array], list[Any]]] = {
    example.id: reply
    for reply, examples in [
        (_integers, [pa.int64(), pa.uint64()]),
        (_floats, [pa.float64()]),
        (_narrow_floats, [pa.float32(), pa.float16()]),
        (
            lambda column: _as_they_are(decimal_text(column)),
            [pa.decimal32(1), pa.decimal64(1), pa.decimal128(1), pa.decimal256(1)],
        ),
        (_dates, [pa.date32(), pa.date64()]),
        (_timestamps, [pa.timestamp("us")]),
        (_times, [pa.time32("s"), pa.time64("us")]),
        (_intervals, [pa.month_day_nano_interval()]),
        (_durations, [pa.duration("us")]),
        (_blobs, [pa.binary(), pa.large_binary(), pa.binary_view(), pa.binary(1)]),
        (
            _lists,
            [pa.list_(TEXT), pa.large_list(TEXT), pa.list_(TEXT, 1), pa.list_view(TEXT), pa.large_list_view(TEXT)],
        ),
        (_structs, [pa.struct([])]),
        (_maps, [pa.map_(TEXT, TEXT)]),
        (_unions, [pa.sparse_union([]), pa.dense_union([])]),
        (_extensions, [pa.uuid()]),
        (lambda column: reply_column(column.dictionary_decode()), [pa.dictionary(pa.int8(), TEXT)]),
    ]
    for example in examples
}
