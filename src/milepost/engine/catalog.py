"""The objects, and the log entries that change them. Recovery and live writes take the same path."""

from collections.abc import Mapping
from typing import NamedTuple

import msgspec
import pyarrow as pa

from milepost.columns.native import Longs
from milepost.columns.table import Table
from milepost.definitions.names import RESERVED_PREFIX
from milepost.definitions.schema import ObjectSchema
from milepost.errors import NotFound, did_you_mean
from milepost.formats.arrow_types import arrow_schema
from milepost.repository.interface import Entry

_ENTRY_BYTES = 64 << 20  # SQLite takes no value over a gigabyte


class Savepoint(NamedTuple):
    schemas: Mapping[str, ObjectSchema]
    tables: Mapping[str, Table]
    entries: int
    edits: dict[Table, int]


class Catalog:
    """`schemas` and `tables` are replaced, never edited, so that a savepoint or another thread can keep them."""

    def __init__(self) -> None:
        self.schemas: Mapping[str, ObjectSchema] = {}
        self.tables: Mapping[str, Table] = {}
        self.entries: list[Entry] = []  # of the commit that is being made
        self.touched: dict[str, Table] = {}
        self._edited: set[Table] = set()  # those too that have since been dropped or replaced

    def table(self, name: str) -> Table:
        """For editing."""
        if name not in self.tables:
            raise no_such_object(name, self.schemas)
        self.touched[name] = self.tables[name]
        self._edited.add(self.tables[name])
        return self.tables[name]

    def put(self, name: str, ids: Longs, rows: pa.RecordBatch) -> None:
        if len(rows) > 1 and pa.ipc.get_record_batch_size(rows) > _ENTRY_BYTES:
            for half in (slice(len(rows) // 2), slice(len(rows) // 2, None)):
                self.put(name, ids[half], rows[half])
            return
        self.table(name).put(ids, rows.columns)
        self.entries.append(Entry("put", name, rows.serialize()))

    def delete(self, name: str, rows: pa.RecordBatch) -> None:
        table = self.table(name)
        table.remove(table.locate(rows, add=False))
        self.entries.append(Entry("delete", name, rows.select(table.key).serialize()))

    def define(self, schema: ObjectSchema) -> bool:
        """True if the object starts empty: it is new, or its fields or key have changed."""
        old = self.schemas.get(schema.name)
        fresh = old is None or (old.fields, old.key) != (schema.fields, schema.key)
        self.schemas = {**self.schemas, schema.name: schema}
        if fresh:
            self.tables = {**self.tables, schema.name: Table(arrow_schema(schema), schema.key)}
        self.entries.append(Entry("define", schema.name, msgspec.json.encode(schema)))
        return fresh

    def drop(self, name: str) -> None:
        self.table(name)
        self.schemas = {other: schema for other, schema in self.schemas.items() if other != name}
        self.tables = {other: table for other, table in self.tables.items() if other != name}
        self.entries.append(Entry("drop", name))

    def restore(self, name: str, rows: pa.RecordBatch) -> None:
        table = self.tables[name]
        table.put(table.locate(rows), rows.columns)
        table.commit()

    def replay(self, entry: Entry) -> None:
        if entry.action == "put":
            self.restore(entry.object, _read(entry, self.tables[entry.object].schema))
        elif entry.action == "delete":
            table = self.tables[entry.object]
            self.delete(entry.object, _read(entry, pa.schema(map(table.schema.field, table.key))))
            table.commit()
        elif entry.action == "define":
            self.define(msgspec.json.decode(entry.body, type=ObjectSchema))
        elif entry.action == "drop":
            self.drop(entry.object)
        self.start_afresh()

    def start_afresh(self) -> None:
        self.entries, self.touched, self._edited = [], {}, set()

    def savepoint(self) -> Savepoint:
        edits = {table: len(table.edits) for table in self._edited}
        return Savepoint(self.schemas, self.tables, len(self.entries), edits)

    def roll_back(self, to: Savepoint) -> None:
        self.schemas, self.tables = to.schemas, to.tables
        del self.entries[to.entries :]
        self.touched = {name: table for name, table in self.tables.items() if table in self._edited}
        for table in self._edited:
            table.roll_back(to.edits.get(table, 0))


def no_such_object(name: str, schemas: Mapping[str, ObjectSchema]) -> NotFound:
    hint = did_you_mean(name, (known for known in schemas if not known.startswith(RESERVED_PREFIX)))
    return NotFound(f'There is no object "{name}".{hint or " Define it in a toolbox, and apply that."}')


def _read(entry: Entry, schema: pa.Schema) -> pa.RecordBatch:
    return pa.ipc.read_record_batch(pa.py_buffer(entry.body), schema)
