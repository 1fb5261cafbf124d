"""Live views in process, on a real engine and log, beside DuckDB as their oracle."""

import json
import math
import time
from contextlib import ExitStack, closing
from decimal import Decimal

import duckdb
import pyarrow as pa

from milepost.definitions.schema import Field, ObjectSchema, parse_field_type
from milepost.engine.changes import Define, MoveClock, RowChange
from milepost.engine.clock import ManualClock
from milepost.engine.engine import Engine
from milepost.formats.arrow_types import arrow_schema
from milepost.limits import Limits
from milepost.reports.queries import Queries
from milepost.reports.selects import LiveSelect, Select
from milepost.reports.viewset import Wanted
from milepost.reports.viewsets import Viewsets
from milepost.repository.sqlite import SqliteRepository
from milepost.sql.library import Library
from milepost.sql.types import Column


class Screen:
    """What a viewer holds: it knows only the messages."""

    def __init__(self, sql, viewset):
        self.sql, self.viewset = sql, viewset
        self.held, self.total, self.index = [], None, None

    @property
    def rows(self):
        return [values for _, values in self.held]

    def apply(self, message):
        if message["type"] == "snapshot":
            self.held = message["rows"]
        else:
            assert message["since"] == self.index
            known = {row_id for row_id, _ in self.held}
            assert all((kind == "insert") == (row_id not in known) for kind, row_id, *_ in message["records"])
            named = {record[1] for record in message["records"]}
            self.held = [row for row in self.held if row[0] not in named]
            for kind, row_id, *rest in message["records"]:
                if kind != "delete":
                    self.held.insert(rest[1] if len(rest) > 1 else len(self.held), [row_id, rest[0]])
        self.total, self.index = message["total"], message["index"]


class Bench(ExitStack):
    """An object named `t`, and perhaps others, each with the key `id`. Their twins are dicts."""

    def __init__(self, folder, fields, zone="UTC", others=None, limits=None):
        super().__init__()
        self.schemas, self.limits = {}, limits or Limits()
        for name, own in {"t": fields, **(others or {})}.items():
            typed = tuple(Field(field, parse_field_type(kind)) for field, kind in {"id": "integer", **own}.items())
            self.schemas[name] = ObjectSchema(name, typed, ("id",), zone)
        self.twins, self.screens = {name: {} for name in self.schemas}, []
        self.schema, self.twin, self.library = self.schemas["t"], self.twins["t"], Library(self.schemas)
        repository = self.enter_context(closing(SqliteRepository(folder)))
        self.engine = self.enter_context(closing(Engine(repository, ManualClock(), self.limits)))
        self.engine.submit([Define(schema) for schema in self.schemas.values()]).result()
        queries = self.enter_context(closing(Queries(self.engine, self.limits)))
        self.viewsets = Viewsets(self.engine, queries, self.limits, lambda: None)
        self.oracle = self.enter_context(duckdb.connect(config={"threads": 1}))
        self.oracle.execute(f"SET timezone = '{zone}'")
        self._unloaded = set(self.schemas)

    def open(self, sql, offset=0, limit=100_000, **parameters):
        return self.open_select(Select(sql, parameters), offset, limit)

    def open_select(self, select, offset=0, limit=100_000):
        viewset = self.viewsets.acquire(Wanted(LiveSelect.of(select, self.library, self.limits), offset, limit))
        self.screens.append(screen := Screen(select.sql, viewset))
        if viewset.result:
            screen.apply(json.loads(viewset.snapshot(self.viewsets.commit)))
        return screen

    def close_view(self, screen):
        self.screens.remove(screen)
        self.viewsets.release(screen.viewset)
        if not screen.viewset.viewers and screen.viewset.result:
            self.viewsets.close(screen.viewset)

    def write(self, upserts=(), deletes=(), step=True, table="t"):
        schema, twin = self.schemas[table], self.twins[table]
        upserts = [dict.fromkeys(schema.field_names) | row for row in upserts]
        changes = [
            RowChange.of(schema, "upsert", upserts),
            RowChange.of(schema, "delete", [{"id": k} for k in deletes]),
        ]
        self.engine.submit(changes).result()
        twin.update((row["id"], row) for row in upserts)
        for key in deletes:
            twin.pop(key, None)
        self._unloaded.add(table)
        if step:
            self.step()

    def move_clock(self, micros, step=True):
        """To that time. A rerun follows the clock only once it has moved a second."""
        self.engine.submit([MoveClock(micros)]).result()
        if step:
            self.step()

    def step(self):
        while True:
            self.viewsets.step()
            for screen in self.screens:
                if screen.viewset.message:
                    screen.apply(json.loads(screen.viewset.message))
            if self.viewsets.reruns.unfinished:
                time.sleep(0.002)
            elif not self.viewsets.building and self.viewsets.commit == self.engine.commit:
                return

    def afresh(self, sql):
        for name in self._unloaded:
            rows = pa.Table.from_pylist(list(self.twins[name].values()), arrow_schema(self.schemas[name]))
            self.oracle.register("twin", rows)
            self.oracle.execute(f"CREATE OR REPLACE TABLE {name} AS FROM twin")
        self._unloaded.clear()
        result = self.oracle.sql(sql.replace("now()", f"make_timestamptz({self.engine.now()}::BIGINT)"))
        columns = [Column.of(name, str(kind)) for name, kind in zip(result.columns, result.types, strict=True)]
        arrays = zip(columns, result.to_arrow_table().columns, strict=True)
        values = [column.values(array.combine_chunks(), self.schema.timezone) for column, array in arrays]
        return columns, json.loads(json.dumps(list(zip(*values, strict=True))))

    def check(self, screen, note=""):
        """Where a view has an ORDER BY, it must leave no ties."""
        wanted, context = screen.viewset.wanted, f"{screen.sql} {note}"
        assert screen.viewset.failure is None, context
        columns, expected = self.afresh(screen.sql)
        assert [c.type for c in wanted.select.columns] == [c.type for c in columns], context
        assert "now()" in screen.sql or list(wanted.select.columns) == columns, context
        assert screen.total == len(expected), context
        actual, expected = screen.rows, expected[wanted.offset : wanted.offset + wanted.limit]
        if not any(each["type"] == "ORDER_MODIFIER" for each in wanted.select.statement.tree["modifiers"]):
            actual, expected = sorted(actual, key=_sort_key), sorted(expected, key=_sort_key)
        assert len(actual) == len(expected), context
        for got, right in zip(actual, expected, strict=True):
            assert all(map(_close, got, right)), f"{context}: {got} should be {right}"


def _sort_key(row):
    return [f"{value + 0.0:.6e}" if isinstance(value, float) else repr(value) for value in row]


def _close(got, right):
    if isinstance(got, float) and isinstance(right, float):
        return math.isclose(got, right, rel_tol=1e-9, abs_tol=1e-9)
    return type(got) is type(right) and got == right


def cents(number):
    return Decimal(number).scaleb(-2)
