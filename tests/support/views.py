"""Live views in process, on a real engine and log, beside DuckDB as their oracle."""

import json
import math
from contextlib import ExitStack, closing
from decimal import Decimal

import duckdb
import pyarrow as pa

from milepost.definitions.schema import Field, ObjectSchema, parse_field_type
from milepost.engine.changes import Define, RowChange
from milepost.engine.clock import ManualClock
from milepost.engine.engine import Engine
from milepost.formats.arrow_types import arrow_schema
from milepost.limits import Limits
from milepost.reports.selects import LiveSelect, Select
from milepost.reports.viewset import Wanted
from milepost.reports.viewsets import Viewsets
from milepost.repository.sqlite import SqliteRepository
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
    """One object named `t`, with the key `id`. Its twin is a dict."""

    def __init__(self, folder, fields, zone="UTC"):
        super().__init__()
        typed = tuple(Field(name, parse_field_type(kind)) for name, kind in {"id": "integer", **fields}.items())
        self.schema, self.twin, self.screens = ObjectSchema("t", typed, ("id",), zone), {}, []
        repository = self.enter_context(closing(SqliteRepository(folder)))
        self.engine = self.enter_context(closing(Engine(repository, ManualClock(), Limits())))
        commit = self.engine.submit([Define(self.schema)]).result().commit
        self.viewsets = Viewsets(self.engine, self.engine.follow(commit, lambda: None), commit, Limits())
        self.oracle = self.enter_context(duckdb.connect(config={"threads": 1}))
        self.oracle.execute(f"SET timezone = '{zone}'")
        self._loaded = False

    def open(self, sql, offset=0, limit=100_000, **parameters):
        select = LiveSelect.of(Select(sql, parameters), self.engine.schemas, Limits())
        viewset = self.viewsets.acquire(Wanted(select, offset, limit))
        self.screens.append(screen := Screen(sql, viewset))
        if viewset.chain:
            screen.apply(json.loads(viewset.snapshot(self.viewsets.commit)))
        return screen

    def write(self, upserts=(), deletes=(), step=True):
        upserts = [dict.fromkeys(self.schema.field_names) | row for row in upserts]
        changes = [
            RowChange.of(self.schema, "upsert", upserts),
            RowChange.of(self.schema, "delete", [{"id": key} for key in deletes]),
        ]
        self.engine.submit(changes).result()
        self.twin.update((row["id"], row) for row in upserts)
        for key in deletes:
            self.twin.pop(key, None)
        self._loaded = False
        if step:
            self.step()

    def step(self):
        while True:
            self.viewsets.step()
            for screen in self.screens:
                if screen.viewset.message:
                    screen.apply(json.loads(screen.viewset.message))
            if not self.viewsets.building:
                return

    def afresh(self, sql):
        if not self._loaded:
            self.oracle.register("twin", pa.Table.from_pylist(list(self.twin.values()), arrow_schema(self.schema)))
            self.oracle.execute("CREATE OR REPLACE TABLE t AS FROM twin")
            self._loaded = True
        result = self.oracle.sql(sql)
        columns = [Column.of(name, str(kind)) for name, kind in zip(result.columns, result.types, strict=True)]
        arrays = zip(columns, result.to_arrow_table().columns, strict=True)
        values = [column.values(array.combine_chunks(), self.schema.timezone) for column, array in arrays]
        return columns, json.loads(json.dumps(list(zip(*values, strict=True))))

    def check(self, screen, note=""):
        """Where a view has an ORDER BY, it must leave no ties."""
        wanted, context = screen.viewset.wanted, f"{screen.sql} {note}"
        assert screen.viewset.failure is None, context
        columns, expected = self.afresh(screen.sql)
        assert list(wanted.select.plan.columns) == columns, context
        assert screen.total == len(expected), context
        actual, expected = screen.rows, expected[wanted.offset : wanted.offset + wanted.limit]
        if not wanted.select.plan.order:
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
