"""The one Arrow type of each field type."""

from functools import lru_cache

import pyarrow as pa

from milepost.definitions.schema import FieldType, ObjectSchema

TIMESTAMP = pa.timestamp("us", "UTC")

_PLAIN = {
    "text": pa.string(),
    "integer": pa.int64(),
    "float": pa.float64(),
    "boolean": pa.bool_(),
    "date": pa.date32(),
    "timestamp": TIMESTAMP,
}


def arrow_type(field_type: FieldType) -> pa.DataType:
    if field_type.kind == "decimal":
        return pa.decimal128(field_type.precision, field_type.scale)
    return _PLAIN[field_type.kind]


@lru_cache(maxsize=1024)
def arrow_schema(schema: ObjectSchema) -> pa.Schema:
    return pa.schema([(field.name, arrow_type(field.type)) for field in schema.fields])
