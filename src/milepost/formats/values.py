"""Any Arrow array to a field's type. Every format's values pass through `convert`."""

from contextlib import suppress
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from milepost.definitions.schema import FieldType
from milepost.errors import Invalid
from milepost.formats import numbers
from milepost.formats.arrays import TEXT, from_values, in_one_piece, null_where, present, raw_values, to_mask
from milepost.formats.arrow_types import arrow_type
from milepost.formats.faults import Faults, any_fault, mark, quoted
from milepost.formats.replies import decimal_text, reply_column
from milepost.formats.times import DateStyle, to_dates, to_timestamps

_TRUE, _FALSE = ("true", "t", "yes", "y", "1"), ("false", "f", "no", "n", "0")
_NARROW_INTEGERS = {
    pa.from_numpy_dtype(dtype).id: dtype for dtype in (np.int8, np.int16, np.int32, np.uint8, np.uint16, np.uint32)
}
_MOMENTS = {kind.id for kind in (TEXT, pa.date32(), pa.date64(), pa.timestamp("us"))}
_BYTES = {kind.id for kind in (pa.binary(), pa.large_binary(), pa.binary_view(), pa.binary(1))}
_INTEGER = pa.int64()


def convert(column: pa.Array, field_type: FieldType, style: DateStyle, faults: Faults) -> pa.Array:
    """The column in the type's Arrow form. Where `faults` marks a value, what stands in its place is arbitrary."""
    kind, source = field_type.kind, column.type
    if kind in ("timestamp", "date"):
        moments = column if source.id in _MOMENTS else to_text(column, faults)
        return (to_dates if kind == "date" else to_timestamps)(moments, style, faults)
    target = arrow_type(field_type)
    if source == target:
        return column
    if kind == "integer":
        return _to_integers(column, faults)
    if kind == "float":
        return _to_floats(column, faults)
    if kind == "decimal":
        direct = numbers.decimals_from_floats(column, target)
        return numbers.decimals_from_text(to_text(column, faults), target, faults) if direct is None else direct
    text = to_text(column, faults)
    return text if kind == "text" else _to_booleans(text, faults)


def convert_value(value: str | int | float | bool | Decimal | None, type: FieldType, timezone: str) -> pa.Array:
    """One value, by the rules for JSON, as an array of length 1."""
    text = None if value is None else str(value).lower() if isinstance(value, bool) else str(value)
    try:
        column = pa.array([text], TEXT)
    except UnicodeEncodeError:
        raise Invalid(f"{quoted(str(text))} is not valid Unicode") from None
    faults: Faults = []
    converted = convert(column, type, DateStyle(timezone), faults)
    if faults:
        raise Invalid(f"{quoted(str(text))} {faults[0][1]}")
    return converted


def convert_column(column: pa.Array, type: FieldType, timezone: str) -> pa.Array:
    """A stored column in another type, with null for each value that the type cannot hold exactly."""
    column = in_one_piece(column)
    if column.type == pa.bool_() and type.kind in ("integer", "float", "decimal"):
        column = column.cast(pa.int8())
    faults: Faults = []
    converted = convert(column, type, DateStyle(timezone), faults)
    if type.kind == "float" and column.type == TEXT:
        mark(faults, numbers.rounded_in_floats(column, converted), "has more digits than a float holds")
    return null_where(converted, any_fault(faults)) if faults else converted


def to_text(column: pa.Array, faults: Faults) -> pa.Array:
    """Each value as a reply would spell it."""
    source = column.type
    if source == TEXT:
        return column
    if source.id in _BYTES:
        return _decode(column, faults)
    if pa.types.is_decimal(source):
        return decimal_text(column)
    if pa.types.is_floating(source):
        return pc.replace_substring(pc.replace_substring(column.cast(TEXT), "nan", "NaN"), "inf", "Infinity")
    if pa.types.is_temporal(source) or source == pa.uuid():
        return pa.array(reply_column(column), TEXT)
    if pa.types.is_nested(source):
        mark(faults, present(column), "holds several values, and a field holds one")
        return pa.nulls(len(column), TEXT)
    return column.cast(TEXT)


def _to_integers(column: pa.Array, faults: Faults) -> pa.Array:
    if dtype := _NARROW_INTEGERS.get(column.type.id):
        return from_values(raw_values(column, dtype).astype(np.int64), _INTEGER, column)
    if pa.types.is_floating(column.type):
        return numbers.integers_from_floats(column, faults)
    return numbers.integers_from_text(to_text(column, faults), faults)


def _to_floats(column: pa.Array, faults: Faults) -> pa.Array:
    if pa.types.is_floating(column.type) or column.type.id in _NARROW_INTEGERS:
        return column.cast(pa.float64())
    if pa.types.is_integer(column.type):
        return numbers.floats_from_integers(column, faults)
    text = to_text(column, faults)
    floats = numbers.floats_from_text(text, faults)
    if pa.types.is_decimal(column.type) and column.type.precision > 15:
        mark(faults, numbers.rounded_in_floats(text, floats), "has more digits than a float holds")
    return floats


def _to_booleans(text: pa.Array, faults: Faults) -> pa.Array:
    with suppress(pa.ArrowInvalid):
        return text.cast(pa.bool_())
    words = pc.ascii_lower(pc.utf8_trim_whitespace(text))
    true, false = (pc.is_in(words, value_set=pa.array(side, TEXT)) for side in (_TRUE, _FALSE))
    unknown = ~to_mask(true) & ~to_mask(false)
    mark(faults, unknown & present(text), "is not true, false, yes, no, 1 or 0")
    return null_where(true, unknown)


def _decode(column: pa.Array, faults: Faults) -> pa.Array:
    column = column.cast(pa.binary())
    with suppress(pa.ArrowInvalid):
        return column.cast(TEXT)
    bad = np.array([bool(value) and value.decode(errors="ignore").encode() != value for value in column.to_pylist()])
    mark(faults, bad, "is not UTF-8 text")
    return null_where(column, bad).cast(TEXT)
