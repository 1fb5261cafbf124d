"""The system object that keeps records which could not be taken."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from milepost.definitions.schema import Field, FieldType, ObjectSchema
from milepost.engine.catalog import Catalog
from milepost.errors import Unavailable
from milepost.formats.arrow_types import TIMESTAMP, arrow_schema
from milepost.formats.parsed import Reject
from milepost.limits import Limits

_TEXT = FieldType("text")

REJECTS = ObjectSchema(
    "milepost_rejects",
    (
        *(Field(name, _TEXT) for name in ("id", "target", "source", "place", "reason", "record")),
        Field("rejected_at", FieldType("timestamp")),
    ),
    key=("id",),
)


def keep_rejects(
    catalog: Catalog, rejects: Sequence[Reject], target: str, source: str, commit: int, now: int, limits: Limits
) -> None:
    table, count = catalog.table(REJECTS.name), len(rejects)
    if table.rows + count > limits.max_rejects:
        raise Unavailable(
            f"{count:,} more rejects would pass {limits.describe('max_rejects')}, so nothing was written."
            f" Delete rows from {REJECTS.name}.",
            "too_many_rejects",
        )
    prefix = f"{commit}-{len(catalog.entries)}"
    columns = [
        [f"{prefix}-{number}" for number in range(count)],
        [target] * count,
        [source] * count,
        [reject.place for reject in rejects],
        [reject.reason for reject in rejects],
        [reject.record for reject in rejects],
        pa.array(np.full(count, now), TIMESTAMP),
    ]
    rows = pa.record_batch(columns, schema=arrow_schema(REJECTS))
    catalog.put(REJECTS.name, table.locate(rows), rows)
