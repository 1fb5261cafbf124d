"""The quick ways through a body whose every row is good, with what can be decided per object decided once.

Each gives None at the first doubt. The general readers then go over the body again, and name what is wrong.
"""

from functools import lru_cache
from itertools import repeat
from operator import is_, is_not
from typing import Any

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


class _Plan:
    def __init__(self, schema: ObjectSchema) -> None:
        self.names = schema.field_names
        self.types = {field.name: (field.type, _ready_type(field.type)) for field in schema.fields}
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


_plan = lru_cache(maxsize=1024)(_Plan)


def _ready_type(field_type: FieldType) -> pa.DataType | None:
    """The Arrow type in which a field's values need no look at all."""
    return None if field_type.kind in ("date", "timestamp") else arrow_type(field_type)


def quick_arrow(batch: pa.RecordBatch, schema: ObjectSchema, options: ReadOptions) -> Parsed | None:
    plan, names = _plan(schema), batch.schema.names
    arrays = dict(zip(names, batch.columns, strict=True))
    if len(arrays) < len(names) or not arrays.keys() <= plan.types.keys():
        return None
    return _finish(arrays, batch.num_rows, batch.get_total_buffer_size(), plan, schema, options)


def quick_json(body: bytes, lines: bool, schema: ObjectSchema, options: ReadOptions) -> Parsed | None:
    plan = _plan(schema)
    if plan.decoder is None or not _rows_fit(body, len(plan.names), options):
        return None
    try:
        decoded = plan.line_decoder.decode_lines(body) if lines else plan.decoder.decode(body)
        rows = list(map(astuple, decoded)) if isinstance(decoded, list) else [astuple(decoded)]
        if not rows or (lines and len(rows) != _count_lines(body)):
            return None
        arrays, given = _whole_rows(rows, plan) or _by_column(rows, plan)
    except _DOUBTS:
        return None
    parsed = _finish(arrays, len(rows), len(body), plan, schema, options)
    if parsed:
        parsed.given, parsed.unit = given, "line" if lines else "row"
    return parsed


def _rows_fit(body: bytes, fields: int, options: ReadOptions) -> bool:
    """A decoded row has room for every field, however few it names."""
    room = 4 * fields
    return cells_fit(len(body) // 3, room, options.limits) or cells_fit(body.count(b"{"), room, options.limits)


def _count_lines(body: bytes) -> int:
    ends = body.count(b"\n") if len(body) < _FEW_BYTES else np.count_nonzero(np.frombuffer(body, np.uint8) == 10)
    return int(ends) + (not body.endswith(b"\n"))


def _whole_rows(rows: list[tuple[Any, ...]], plan: _Plan) -> tuple[dict[str, pa.Array], dict[str, Mask]] | None:
    if UNSET in rows[0] or UNSET in rows[-1]:
        return None
    try:
        return dict(zip(plan.names, pa.array(rows, plan.row_type).flatten(), strict=True)), {}
    except (pa.ArrowInvalid, pa.ArrowTypeError):
        return None


def _by_column(rows: list[tuple[Any, ...]], plan: _Plan) -> tuple[dict[str, pa.Array], dict[str, Mask]]:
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
    return arrays, given


def _finish(
    arrays: dict[str, pa.Array], count: int, size: int, plan: _Plan, schema: ObjectSchema, options: ReadOptions
) -> Parsed | None:
    if options.nulls or options.decimal_mark or not all(map(arrays.__contains__, schema.key)):
        return None
    style = DateStyle(options.timezone or schema.timezone, options.dates)
    faults: Faults = []
    for name, values in arrays.items():
        field_type, ready = plan.types[name]
        if ready is None or not ready.equals(values.type):
            arrays[name] = convert(values, field_type, style, faults)
        if size > options.limits.max_value_bytes:
            value_faults(values if values.type == TEXT else arrays[name], options.limits, faults)
    if faults or key_faults(arrays, schema, options.limits):
        return None
    return Parsed(batch_of(arrays, schema, count))
