"""One-off SQL: a snapshot of the fields that it names goes to a worker process."""

from concurrent.futures import Future, ThreadPoolExecutor

import msgspec
import pyarrow as pa

from milepost.engine.engine import Engine
from milepost.limits import Limits
from milepost.reports.selects import Select
from milepost.sql.inlining import with_clock
from milepost.sql.syntax import to_sql
from milepost.sql.workers import WORKERS, Workers


class Queries:
    def __init__(self, engine: Engine, limits: Limits) -> None:
        self._engine, self._limits = engine, limits
        self._workers = Workers(limits)
        self._threads = ThreadPoolExecutor(WORKERS, "query")

    def submit(self, select: Select) -> Future[bytes]:
        """Gives the reply, in JSON."""
        return self._threads.submit(self._run, select)

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        self._workers.close()

    def _run(self, select: Select) -> bytes:
        while True:
            statement, tree, zone = select.bind(self._engine.schemas, self._limits)
            snapshot = self._engine.snapshot(statement.tables)
            if all(snapshot.schemas.get(name) == schema for name, schema in statement.tables.items()):
                break  # else a deploy came between
        tree = with_clock(statement, tree, self._engine.now())
        tables = {}
        for name, table in snapshot.tables.items():
            columns = statement.columns_read(name)
            tables[name] = pa.RecordBatchReader.from_batches(table.schema(columns), table.batches(columns))
        answer = self._workers.run(select.sql if tree is statement.tree else to_sql(tree), zone, tables)
        return msgspec.json.encode(
            {"commit": snapshot.commit, "columns": answer.columns, "rows": msgspec.Raw(answer.rows)}
        )
