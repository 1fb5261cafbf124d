"""DuckDB's types: their names in replies, and how their values travel between operators."""

import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from msgspec import Struct

from milepost.definitions.schema import FieldType
from milepost.formats.arrow_types import TIMESTAMP
from milepost.formats.replies import reply_column, reply_integers
from milepost.formats.zones import to_instants

TIMESTAMPTZ = "TIMESTAMP WITH TIME ZONE"

_OF_FIELDS = {
    "text": "VARCHAR",
    "integer": "BIGINT",
    "float": "DOUBLE",
    "boolean": "BOOLEAN",
    "date": "DATE",
    "timestamp": TIMESTAMPTZ,
}
_ARROW = {
    "VARCHAR": pa.string(),
    "BLOB": pa.binary(),
    "BIGINT": pa.int64(),
    "HUGEINT": pa.decimal128(38, 0),
    "DOUBLE": pa.float64(),
    "BOOLEAN": pa.bool_(),
    "DATE": pa.date32(),
    "TIME": pa.time64("us"),
    "TIMESTAMP": pa.timestamp("us"),
    TIMESTAMPTZ: TIMESTAMP,
    "INTERVAL": pa.month_day_nano_interval(),
}
_WIDER = {
    **dict.fromkeys(("TINYINT", "SMALLINT", "INTEGER", "UTINYINT", "USMALLINT", "UINTEGER", '"NULL"'), "BIGINT"),
    **dict.fromkeys(("UBIGINT", "UHUGEINT"), "HUGEINT"),
    **dict.fromkeys(("TIMESTAMP_S", "TIMESTAMP_MS", "TIMESTAMP_NS"), "TIMESTAMP"),
    "FLOAT": "DOUBLE",
}
_REPLY_NAMES = {sql: name for name, sql in _OF_FIELDS.items()} | {
    "HUGEINT": "integer",
    "TIMESTAMP": "timestamp",
    "TIME": "time",
    "INTERVAL": "interval",
}
_DECIMAL = re.compile(r"DECIMAL\((\d+), ?(\d+)\)")


class Column(Struct, frozen=True):
    """Of a result, as a reply describes it."""

    name: str
    type: str

    @classmethod
    def of(cls, name: str, duckdb_type: str) -> "Column":
        if is_nested(duckdb_type):
            return cls(name, "json")
        if decimal := _DECIMAL.fullmatch(duckdb_type):
            return cls(name, f"decimal({decimal[1]},{decimal[2]})")
        return cls(name, _REPLY_NAMES.get(_WIDER.get(duckdb_type, duckdb_type), "text"))

    def values(self, column: pa.Array, zone: str) -> list[object]:
        if zone != "UTC" and self.type == "timestamp" and column.type.tz is None:
            column = _as_instants(column, zone)
        column = column.cast(pa.float64()) if self.type == "float" and column.type != pa.float64() else column
        if self.type == "interval":
            _check_intervals(column)
        is_hugeint = self.type == "integer" and pa.types.is_decimal(column.type)
        return reply_integers(column) if is_hugeint else reply_column(column)


def _check_intervals(column: pa.Array) -> None:
    """DuckDB turns microseconds into Arrow's nanoseconds unchecked. One that wrapped is seldom whole microseconds."""
    known = column.drop_null()
    if (
        len(known)
        and (np.frombuffer(known.buffers()[1], np.int64, 2 * len(known), 16 * known.offset)[1::2] % 1000).any()
    ):
        raise pa.ArrowInvalid("An interval has over 292 years in its hours, minutes and seconds. Give it in days.")


def _as_instants(clock_times: pa.Array, zone: str) -> pa.Array:
    """SQL gives times without a zone for such things as date_trunc of a date. Read as UTC, they would shift."""
    micros = clock_times.cast(pa.timestamp("us"), safe=False).view(pa.int64()).fill_null(0).to_numpy().copy()
    finite = abs(micros) < 1 << 62
    micros[finite] = to_instants(micros[finite], zone)
    return pa.array(micros, TIMESTAMP, mask=clock_times.is_null().to_numpy(zero_copy_only=False))


class Carrier(NamedTuple):
    """Records hold few types. A value of another type travels as a wider one, or as text, and is cast back."""

    duckdb_type: str
    arrow_type: pa.DataType
    there: str  # SQL around `{}`
    back: str
    keeps_order: bool


def carrier(duckdb_type: str) -> Carrier:
    if decimal := _DECIMAL.fullmatch(duckdb_type):
        return Carrier(duckdb_type, pa.decimal128(int(decimal[1]), int(decimal[2])), "{}", "{}", True)
    cast_back = "CAST({} AS " + duckdb_type.replace("{", "{{").replace("}", "}}") + ")"
    if duckdb_type in _ARROW:
        return Carrier(duckdb_type, _ARROW[duckdb_type], "{}", cast_back if duckdb_type == "HUGEINT" else "{}", True)
    if wider := _WIDER.get(duckdb_type):
        back = "NULL" if duckdb_type == '"NULL"' else cast_back
        return Carrier(duckdb_type, _ARROW[wider], f"CAST({{}} AS {wider})", back, True)
    if is_nested(duckdb_type):
        back = cast_back.replace("{}", "CAST({} AS JSON)", 1)
        return Carrier(duckdb_type, pa.string(), "CAST(to_json({}) AS VARCHAR)", back, False)
    return Carrier(duckdb_type, pa.string(), "CAST({} AS VARCHAR)", cast_back, duckdb_type == "JSON")


def is_nested(duckdb_type: str) -> bool:
    return duckdb_type.endswith("]") or duckdb_type.startswith(("STRUCT", "MAP", "TUPLE", "UNION"))


def sql_type(field_type: FieldType) -> str:
    return _OF_FIELDS.get(field_type.kind) or str(field_type).upper()
