"""An engine in this process, on a real repository, with a clock and a disk that a test controls."""

import threading
from collections import defaultdict
from contextlib import contextmanager

from milepost.definitions.schema import Field, FieldType, ObjectSchema
from milepost.engine.changes import RowChange
from milepost.engine.clock import ManualClock
from milepost.engine.engine import Engine
from milepost.errors import DiskFull
from milepost.limits import Limits
from milepost.repository.sqlite import SqliteRepository

PATIENCE = 60


def schema_of(name, key=("id",)):
    return ObjectSchema(name, (Field("id", FieldType("integer")), Field("n", FieldType("integer"))), key)


ORDERS, AUDIT = schema_of("orders"), schema_of("audit", key=())


def change(rows, op="upsert", schema=ORDERS):
    return RowChange.of(schema, op, [{"id": key, "n": n} for key, n in rows.items()])


class HostClock(ManualClock):
    """A host's clock, which may be set either way."""

    time = 0

    def now(self):
        return self.time


class Disk(SqliteRepository):
    """Calls a test's hook before an append, or before it writes a checkpoint's file."""

    def __init__(self, folder):
        super().__init__(folder)
        self.hooks = defaultdict(lambda: lambda: None)

    def append(self, *arguments):
        self.hooks["append"]()
        super().append(*arguments)

    def write_rows(self, *arguments):
        self.hooks["write_rows"]()
        return super().write_rows(*arguments)


class Rig:
    def __init__(self, folder):
        self.folder, self.clock = folder, HostClock()
        self._start()
        for schema in (ORDERS, AUDIT):
            self.engine.ensure(schema)

    def _start(self, **limits):
        self.disk = Disk(self.folder)
        self.engine = Engine(self.disk, self.clock, Limits(**limits))

    def stop(self):
        self.engine.close()
        self.disk.close()

    def restart(self, **limits):
        self.stop()
        self._start(**limits)

    def commit(self, *changes, **options):
        return self.engine.submit(changes, **options).result(PATIENCE).commit

    def rows(self, table="orders"):
        return [tuple(row.values()) for row in self.engine.rows(table)]

    @contextmanager
    def hooked(self, call, hook):
        hooks = self.disk.hooks
        hooks[call] = hook
        try:
            yield
        finally:
            hooks.pop(call)

    def full_disk(self, call="append"):
        def refuse():
            raise DiskFull("No room.")

        return self.hooked(call, refuse)

    @contextmanager
    def held_at(self, call, start):
        """Holds the first such call after `start`, until the block ends."""
        reached, release = threading.Event(), threading.Event()
        with self.hooked(call, lambda: (reached.set(), release.wait(PATIENCE))):
            try:
                started = start()
                assert reached.wait(PATIENCE)
                yield started
            finally:
                release.set()

    def one_turn(self):
        """The writer takes all that is submitted in this block at once."""
        return self.held_at("append", lambda: self.engine.submit([]))
