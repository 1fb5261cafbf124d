"""An object's rows in its new shape."""

from collections.abc import Iterator

import pyarrow as pa

from milepost.columns.versions import TableSnapshot
from milepost.definitions.schema import ObjectSchema
from milepost.formats.arrow_types import arrow_schema
from milepost.formats.values import convert_column


def migrated(schema: ObjectSchema, old: TableSnapshot) -> Iterator[pa.RecordBatch]:
    """A new field is null, and so is a value that its new type cannot hold. A row without its new key is left out."""
    target = arrow_schema(schema)
    for batch in old.batches():
        columns = []
        for field, arrow_field in zip(schema.fields, target, strict=True):
            kept = (
                batch.column(field.name) if field.name in batch.schema.names else pa.nulls(len(batch), arrow_field.type)
            )
            columns.append(kept if kept.type == arrow_field.type else convert_column(kept, field.type, schema.timezone))
        rows = pa.RecordBatch.from_arrays(columns, schema=target)
        for name in schema.key:
            rows = rows.filter(rows.column(name).is_valid())
        yield rows
