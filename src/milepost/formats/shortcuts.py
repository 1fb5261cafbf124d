"""The quick ways through a body whose every row is good, with what can be decided per object decided once.

Each gives None at the first doubt. The general readers then go over the body again, and name what is wrong.
"""

from collections.abc import Hashable
from functools import lru_cache
from itertools import repeat
from operator import is_, is_not
from typing import Any, NamedTuple

import msgspec
import numpy as np
import pyarrow as pa
from msgspec import UNSET, UnsetType
from msgspec.structs import astuple

from milepost.definitions.schema import FieldType, ObjectSchema
from milepost.formats.arrays import TEXT
from milepost.formats.arrow_types import arrow_type
from milepost.formats.faults import Faults, Mask
from milepost.formats.options import ReadOptions
from milepost.formats.parsed import Parsed
from milepost.formats.records import cells_fit
from milepost.formats.rows import batch_of, key_faults, value_faults
from milepost.formats.times import DateStyle
from milepost.formats.values import convert

_AS_DECODED = {"integer": (int, pa.int64()), "float": (float, pa.float64()), "boolean": (bool, pa.bool_())}
_DOUBTS = (msgspec.DecodeError, UnicodeError, RecursionError, OverflowError, pa.ArrowException)
_FEW_BYTES = 4096
_MOST_LAYOUTS = 64


class _Steps(NamedTuple):
    """From a batch of one layout to the object's rows."""

    order: list[int] | None
    conversions: list[tuple[int, FieldType, pa.Field]]
    keys: list[int]
    has_metadata: bool


class _Plan:
    def __init__(self, schema: ObjectSchema) -> None:
        self.schema, self.names = schema, schema.field_names
        self._steps: dict[Hashable, _Steps | None] = {}
        self.decimals = {field.name for field in schema.fields if field.type.kind == "decimal"}
        decoded = [_AS_DECODED.get(field.type.kind, (str, TEXT)) for field in schema.fields]
        self.arrow_types = [arrow for _, arrow in decoded]
        self.row_type = pa.struct(zip(self.names, self.arrow_types, strict=True))
        # Only a member of no stated type reaches `float_hook`, which keeps a decimal's digits as written.
        members = [
            (f"f{place}", Any if name in self.decimals else python | None | UnsetType, UNSET)
            for place, (name, (python, _)) in enumerate(zip(self.names, decoded, strict=True))
        ]
        rename = {member[0]: name for member, name in zip(members, self.names, strict=True)}
        self.decoder: msgspec.json.Decoder[Any] | None = None
        try:
            row: Any = msgspec.defstruct("Row", members, rename=rename, forbid_unknown_fields=True, gc=False)
        except ValueError:  # msgspec takes no name that JSON must escape
            return
        self.decoder = msgspec.json.Decoder(row | list[row], float_hook=str)
        self.line_decoder = msgspec.json.Decoder(row, float_hook=str)

    def steps(self, layout: Hashable, batch: pa.RecordBatch) -> _Steps | None:
        try:
            return self._steps[layout]
        except KeyError:
            if len(self._steps) >= _MOST_LAYOUTS:
                self._steps.clear()
            return self._steps.setdefault(layout, _steps(batch.schema, self.schema))


def _steps(source: pa.Schema, schema: ObjectSchema) -> _Steps | None:
    places = {name: place for place, name in enumerate(source.names)}
    fields = [field for field in schema.fields if field.name in places]
    if len(fields) < len(source) or not fields or not places.keys() >= set(schema.key):
        return None
    conversions = []
    for place, field in enumerate(fields):
        target = pa.field(field.name, arrow_type(field.type))
        if field.type.kind in ("date", "timestamp") or not source[places[field.name]].equals(
            target, check_metadata=True
        ):
            conversions.append((place, field.type, target))
    names = [field.name for field in fields]
    order = None if names == source.names else [places[name] for name in names]
    return _Steps(order, conversions, [names.index(key) for key in schema.key], bool(source.metadata))


_plan = lru_cache(maxsize=1024)(_Plan)


def quick_arrow(
    batch: pa.RecordBatch, layout: bytes | None, size: int, schema: ObjectSchema, options: ReadOptions
) -> Parsed | None:
    """Batches with the same `layout` have the same schema, and this one took `size` bytes as it is now."""
    if layout is None or options.nulls or options.decimal_mark:
        return None
    return _finish(batch, _plan(schema).steps(layout, batch), size, schema, options)


def quick_json(body: bytes, lines: bool, schema: ObjectSchema, options: ReadOptions) -> Parsed | None:
    plan = _plan(schema)
    if plan.decoder is None or options.nulls or options.decimal_mark or not _rows_fit(body, len(plan.names), options):
        return None
    try:
        decoded = plan.line_decoder.decode_lines(body) if lines else plan.decoder.decode(body)
        rows = list(map(astuple, decoded)) if isinstance(decoded, list) else [astuple(decoded)]
        if not rows or (lines and len(rows) != _count_lines(body)):
            return None
        batch = _whole_rows(rows, plan)
        batch, layout, given = _by_column(rows, plan) if batch is None else (batch, None, {})
    except _DOUBTS:
        return None
    parsed = _finish(batch, plan.steps(layout, batch), len(body), schema, options)
    if parsed:
        parsed.given, parsed.unit = given, "line" if lines else "row"
    return parsed


def _rows_fit(body: bytes, fields: int, options: ReadOptions) -> bool:
    """A decoded row has room for every field, however few it names, twice over, and a header."""
    room = 4 * (fields + 8)
    return cells_fit(len(body) // 3, room, options.limits) or cells_fit(body.count(b"{"), room, options.limits)


def _count_lines(body: bytes) -> int:
    ends = body.count(b"\n") if len(body) < _FEW_BYTES else np.count_nonzero(np.frombuffer(body, np.uint8) == 10)
    return int(ends) + (not body.endswith(b"\n"))


def _whole_rows(rows: list[tuple[Any, ...]], plan: _Plan) -> pa.RecordBatch | None:
    if UNSET in rows[0] or UNSET in rows[-1]:
        return None
    try:
        return pa.RecordBatch.from_struct_array(pa.array(rows, plan.row_type))
    except (pa.ArrowInvalid, pa.ArrowTypeError):
        return None


def _by_column(rows: list[tuple[Any, ...]], plan: _Plan) -> tuple[pa.RecordBatch, Hashable, dict[str, Mask]]:
    arrays, given = {}, {}
    for name, decoded_type, values in zip(plan.names, plan.arrow_types, zip(*rows, strict=True), strict=True):
        if values[0] is UNSET and values.count(UNSET) == len(values):
            continue
        try:
            arrays[name] = pa.array(values, decoded_type)
            continue
        except (pa.ArrowInvalid, pa.ArrowTypeError):  # some rows leave it out, or give a decimal as an integer
            named = np.fromiter(map(is_not, values, repeat(UNSET)), bool, len(values))
        if not named.all():
            given[name] = named
        if name in plan.decimals:
            null = np.fromiter(map(is_, values, repeat(None)), bool, len(values))
            arrays[name] = pa.array(list(map(str, values)), TEXT, mask=null | ~named)
        else:
            arrays[name] = pa.array(values, decoded_type, mask=~named)
    return batch_of(arrays, len(rows)), tuple(arrays), given


def _finish(
    batch: pa.RecordBatch, steps: _Steps | None, size: int, schema: ObjectSchema, options: ReadOptions
) -> Parsed | None:
    if steps is None:
        return None
    batch = batch if steps.order is None else batch.select(steps.order)
    faults: Faults = []
    if size > options.limits.max_value_bytes:
        for values in batch.columns:
            value_faults(values, options.limits, faults)
    style = DateStyle(options.timezone or schema.timezone, options.dates)
    for place, field_type, field in steps.conversions:
        batch = batch.set_column(place, field, convert(batch.column(place), field_type, style, faults))
    if faults or key_faults(list(map(batch.column, steps.keys)), schema, options.limits):
        return None
    return Parsed(batch.replace_schema_metadata() if steps.has_metadata else batch)
