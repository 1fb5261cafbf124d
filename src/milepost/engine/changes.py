"""What can be submitted, and the reply."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import pyarrow as pa
from msgspec import Struct

from milepost.columns.versions import TableSnapshot
from milepost.definitions.schema import ObjectSchema
from milepost.formats.arrow_types import arrow_schema
from milepost.formats.parsed import Parsed

Op = Literal["insert", "update", "upsert", "delete"]


@dataclass
class RowChange:
    object: str
    op: Op
    parsed: Parsed
    reject_as: str | None = None
    """With this name of a source, rows that cannot be taken go to the rejects. Without, they refuse the request."""

    @classmethod
    def of(cls, schema: ObjectSchema, op: Op, rows: Sequence[dict[str, Any]]) -> "RowChange":
        """From Python values that are known to be right. Every row names the same fields."""
        fields = [field for field in arrow_schema(schema) if not rows or field.name in rows[0]]
        return cls(schema.name, op, Parsed(pa.RecordBatch.from_pylist(rows, pa.schema(fields))))


@dataclass
class Define:
    """Makes an object, or gives it a new shape. If its fields or key change, `migrate` gives its rows anew."""

    schema: ObjectSchema
    migrate: Callable[[TableSnapshot], Iterable[pa.RecordBatch]] = lambda old: ()


@dataclass
class Drop:
    object: str


@dataclass
class MoveClock:
    to: int


Change = RowChange | Define | Drop | MoveClock


class Expect(NamedTuple):
    """The object must hold these keys, with these values in the other fields named."""

    object: str
    rows: pa.RecordBatch


class IdempotencyKey(NamedTuple):
    key: str
    digest: bytes  # of the request


class Outcome(Struct):
    commit: int
    accepted: int = 0
    rejected: int = 0
