"""SQL that is run afresh, once or as a view's rerun: a snapshot of the fields that it names goes to a worker."""

import threading
from concurrent.futures import Future, ThreadPoolExecutor

import msgspec
import pyarrow as pa

from milepost.engine.engine import Engine
from milepost.engine.followers import Snapshot
from milepost.errors import Conflict, Invalid, Unavailable
from milepost.limits import Limits
from milepost.reports.selects import Select
from milepost.sql.inlining import instant, with_clock
from milepost.sql.library import Library
from milepost.sql.planner import describe_statement
from milepost.sql.statement import Statement
from milepost.sql.syntax import to_sql
from milepost.sql.worker import Answer, Job
from milepost.sql.workers import Workers

# Apart, so that neither can keep the other waiting. Views whose last rerun was slow have a thread of their own.
_QUERY_THREADS, _RERUN_THREADS, _SLOW_RERUN_THREADS = 4, 2, 2
_MOST_WAITING = 64


class Queries:
    def __init__(self, engine: Engine, limits: Limits) -> None:
        self._engine, self._limits = engine, limits
        self._workers, self._room = Workers(limits), threading.Semaphore(_MOST_WAITING)
        sizes = _QUERY_THREADS, _RERUN_THREADS, _SLOW_RERUN_THREADS
        self._one_off, self._quick, self._slow = (ThreadPoolExecutor(size, "query") for size in sizes)

    def submit(self, select: Select, library: Library) -> Future[bytes]:
        """Gives the reply, in JSON."""
        if not self._room.acquire(blocking=False):
            raise Unavailable(f"{_MOST_WAITING} queries are waiting already. Try again shortly.", "busy")
        future = self._one_off.submit(self._answer, select, library)
        future.add_done_callback(lambda _: self._room.release())
        return future

    def rerun(self, statement: Statement, snapshot: Snapshot, page: tuple[int, int], quick: bool) -> Future[Answer]:
        return (self._quick if quick else self._slow).submit(self._run, statement, snapshot, snapshot.time, page)

    def close(self) -> None:
        for threads in (self._one_off, self._quick, self._slow):
            threads.shutdown(wait=False, cancel_futures=True)
        self._workers.close()

    def _answer(self, select: Select, library: Library) -> bytes:
        statement = select.bind(library, self._limits)
        snapshot = self._engine.snapshot(statement.objects)
        if not snapshot.holds(statement.objects):
            raise Conflict("An object was redefined while this query waited. Send it again.", "redefined")
        try:
            answer = self._run(statement, snapshot, self._engine.now(), None)
        except Invalid as error:
            if (
                "Candidate bindings" in error.message
            ):  # the worker has only the fields that are named, so its hint is poor
                describe_statement(statement)
            raise
        rows = msgspec.Raw(answer.rows)
        return msgspec.json.encode({"commit": snapshot.commit, "columns": answer.columns, "rows": rows})

    def _run(self, statement: Statement, snapshot: Snapshot, now: int, page: tuple[int, int] | None) -> Answer:
        *stages, tree = (with_clock(each, statement.fields, instant(now)) for each in statement.trees)
        tables = {}
        for name, schema in statement.stored.items():
            table, columns = snapshot.tables[schema.name], statement.columns_read(schema.name)
            tables[name] = pa.RecordBatchReader.from_batches(table.schema(columns), table.batches(columns))
        sql = statement.sql if tree is statement.tree else to_sql(tree)
        job = Job(sql, statement.zone, dict(zip(statement.stages, map(to_sql, stages), strict=True)), page)
        return self._workers.run(job, tables)
