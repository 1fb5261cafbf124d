"""Columns to an object's rows: types, keys and limits, with every record either taken or named."""

from collections.abc import Sequence
from functools import reduce

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from milepost.definitions.schema import Field, ObjectSchema
from milepost.errors import Invalid
from milepost.formats.arrays import TEXT, from_mask, present, text_lengths, without_columns
from milepost.formats.arrow_types import arrow_schema
from milepost.formats.faults import Faults, Mask, any_fault, mark, quoted
from milepost.formats.headers import listed
from milepost.formats.number_marks import to_numerals
from milepost.formats.options import ReadOptions
from milepost.formats.parsed import Parsed, Reject
from milepost.formats.records import Broken, Column, Records
from milepost.formats.replies import reply_column
from milepost.formats.survey import NUMBER_KINDS, Customs, without_nulls
from milepost.formats.times import DateStyle
from milepost.formats.values import convert
from milepost.limits import Limits

_FIXED_KEY_BYTES = 8
_NULL_WORDS = {"null", "none", "na", "n/a", "#n/a", "nan", "nil", "-", "?", "\\n", ""}


class Objection(msgspec.Struct):
    """Why some records cannot be taken. With a column, the reason is about its value."""

    rows: Mask
    reason: str
    column: Column | None = None


def to_rows(
    records: Records,
    fields: Sequence[Field | None],
    schema: ObjectSchema,
    options: ReadOptions,
    customs: Customs,
    objections: Sequence[Objection] = (),
) -> Parsed:
    """`fields` has the field that each column fills. A column that fills none is skipped."""
    found = list(objections)
    arrays, given = {}, {}
    for column, field in zip(records.columns, fields, strict=True):
        if field is not None:
            faults: Faults = []
            arrays[field.name] = _typed(column, field, records.handwritten, schema, options, customs, faults)
            found += [Objection(rows, reason, column) for rows, reason in faults]
            if column.given is not None:
                given[field.name] = column.given
    for key in schema.key:
        if key not in arrays:
            arrays[key] = pa.nulls(records.count, arrow_schema(schema).field(key).type)
    keys = [arrays[name] for name in schema.key]
    found += [Objection(rows, reason) for rows, reason in key_faults(keys, schema, options.limits)]

    in_order = {name: arrays[name] for name in schema.field_names if name in arrays}
    parsed = Parsed(batch_of(in_order, records.count), given, [], records.numbers, records.unit)
    if found or records.broken:
        _set_aside(parsed, records, found, options)
    parsed.given = {name: rows for name, rows in parsed.given.items() if not rows.all()}
    return parsed


def batch_of(arrays: dict[str, pa.Array], count: int) -> pa.RecordBatch:
    return pa.RecordBatch.from_arrays(list(arrays.values()), list(arrays)) if arrays else without_columns(count)


def value_faults(values: pa.Array, limits: Limits, faults: Faults) -> None:
    if values.type == TEXT and values.get_total_buffer_size() > limits.max_value_bytes:
        long = text_lengths(values) > limits.max_value_bytes
        mark(faults, long & present(values), f"has more bytes than {limits.describe('max_value_bytes')}")


def key_faults(keys: list[pa.Array], schema: ObjectSchema, limits: Limits) -> Faults:
    faults: Faults = []
    room = 0
    for name, values in zip(schema.key, keys, strict=True):
        room += values.get_total_buffer_size()
        if values.null_count:
            mark(faults, ~present(values), f"field {quoted(name)} is in the key, so it must be given and not null.")
    if room > limits.max_key_bytes:
        lengths = [text_lengths(key) if key.type == TEXT else np.full(len(key), _FIXED_KEY_BYTES) for key in keys]
        reason = f"the key ({listed(schema.key)}) has more bytes than {limits.describe('max_key_bytes')}."
        mark(faults, reduce(np.add, lengths) > limits.max_key_bytes, reason)
    return faults


def _typed(
    column: Column,
    field: Field,
    handwritten: bool,
    schema: ObjectSchema,
    options: ReadOptions,
    customs: Customs,
    faults: Faults,
) -> pa.Array:
    values = without_nulls(column.values, options.nulls)
    for rows, reason in column.faults or ():
        mark(faults, rows & present(values), reason)
    value_faults(values, options.limits, faults)
    if field.type.kind in NUMBER_KINDS and (handwritten or options.decimal_mark) and values.type == TEXT:
        decimal_mark = options.decimal_mark or customs.decimal_mark.get(field.name, ".")
        values = to_numerals(values, decimal_mark, column.numerals, faults)
    style = DateStyle(options.timezone or schema.timezone, options.dates, customs.day_first.get(field.name))
    typed = convert(values, field.type, style, faults)
    if values.type != TEXT:
        value_faults(typed, options.limits, faults)
    if column.floats is not None and field.type.kind == "float":
        return pc.if_else(typed.is_valid(), pc.coalesce(column.floats, typed), typed)
    return typed


def _set_aside(parsed: Parsed, records: Records, objections: list[Objection], options: ReadOptions) -> None:
    bad = any_fault([(one.rows, "") for one in objections]) if objections else np.zeros(records.count, bool)
    rows = np.flatnonzero(bad)[: None if options.reject else 1]
    refused = [*records.broken, *_explain(records, rows, objections, options)]
    refused.sort(key=lambda record: record.number)
    if not options.reject:
        first, total = refused[0], int(bad.sum()) + len(records.broken)
        advice = f" To load the good rows and set the bad ones aside, give {options.setting('on_error', 'reject')}."
        wanted = options.flags or total > 1
        raise Invalid(f"{records.unit} {first.number}: {first.reason}{advice if wanted else ''}")
    parsed.rejects = [Reject(f"{records.unit} {one.number}", one.text, one.reason) for one in refused]
    kept = np.flatnonzero(~bad)
    rows_kept = parsed.rows.filter(from_mask(~bad)) if parsed.rows.num_columns else parsed.rows.slice(0, len(kept))
    parsed.rows, parsed.given = rows_kept, {name: mask[kept] for name, mask in parsed.given.items()}
    parsed.numbers = kept + 1 if records.numbers is None else records.numbers[kept]


def _explain(records: Records, rows: np.ndarray, objections: list[Objection], options: ReadOptions) -> list[Broken]:
    reasons = np.empty(len(rows), object)
    unexplained = np.ones(len(rows), bool)
    for objection in objections:
        mine = objection.rows[rows] & unexplained
        unexplained &= ~mine
        if objection.column is None:
            reasons[mine] = objection.reason
        elif mine.any():
            name, values = quoted(objection.column.name), _values_at(objection.column.values, rows[mine])
            shown = [value if isinstance(value, str) else msgspec.json.encode(value).decode() for value in values]
            reasons[mine] = [
                f"field {name}: {quoted(value)} {objection.reason}.{_hint(value, records, options)}" for value in shown
            ]
    numbers = rows + 1 if records.numbers is None else records.numbers[rows]
    return list(map(Broken, numbers.tolist(), _texts_at(records, rows), reasons))


def _hint(value: str, records: Records, options: ReadOptions) -> str:
    if records.handwritten and value.strip().lower() in _NULL_WORDS:
        return f" If it stands for no value, give {options.setting('nulls', value)}."
    return ""


def _values_at(values: pa.Array, rows: np.ndarray) -> list[object]:
    return reply_column(values.take(pa.array(rows, pa.int64())))


def _texts_at(records: Records, rows: np.ndarray) -> list[str]:
    """The records as written, or as JSON where the format is not text."""
    if records.texts is not None:
        return [str(text).rstrip("\r\n") for text in _values_at(records.texts, rows)]
    names = [column.name for column in records.columns]
    values = [_values_at(column.values, rows) for column in records.columns]
    return [
        msgspec.json.encode({name: column[row] for name, column in zip(names, values, strict=True)}).decode()
        for row in range(len(rows))
    ]
