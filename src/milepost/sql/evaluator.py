"""Evaluates the projections of many views over one input, in one prepared DuckDB statement."""

from collections.abc import Mapping, Sequence

import duckdb
import numpy as np
import pyarrow as pa

from milepost.columns.delta import Delta, column_of
from milepost.formats.arrow_types import TIMESTAMP
from milepost.sql.database import cursor
from milepost.sql.plan import Expression, Projection


class _Current:
    """Registered once. A parameter, the optimizer or another `register` would each make DuckDB bind at every call."""

    def __init__(self, schema: pa.Schema) -> None:
        self.schema, self.batch = schema, None

    def __arrow_c_schema__(self) -> object:
        return self.schema.__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return (self.schema.empty_table() if self.batch is None else self.batch).__arrow_c_stream__(requested_schema)


class Evaluator:
    """The projections have the same source. Equal expressions are computed once, and plain columns not at all."""

    def __init__(self, projections: Sequence[Projection], zone: str) -> None:
        conditions: dict[str, str] = {}
        computed: dict[str, int] = {}
        evaluated: set[int] = set()

        def slot(expression: Expression, sql: str) -> int:
            evaluated.update(expression.reads)
            return ~computed.setdefault(sql, len(computed))

        # For each projection, where its condition and outputs come from: an input column, or ~position in the result.
        self._sources: list[tuple[int | None, list[int]]] = []
        for _, where, outputs in projections:
            kept = conditions.setdefault(where.sql, f"_milepost_kept_{len(conditions)}") if where else None
            sources = [
                output.column
                if output.column is not None
                else slot(output, f"CASE WHEN {kept} THEN {output.sql} END" if kept else output.sql)
                for output in outputs
            ]
            self._sources.append((slot(where, kept) if where and kept else None, sources))
        self.reads = evaluated | {source for _, sources in self._sources for source in sources if source >= 0}
        self._evaluated = sorted(evaluated)
        self._statement: duckdb.Statement | None = None
        self._zoned = zone != "UTC"
        if computed:
            self._prepare(projections[0].source, zone, conditions, list(computed))

    def _prepare(self, source: pa.Schema, zone: str, conditions: Mapping[str, str], computed: Sequence[str]) -> None:
        fields = [source.field(column) for column in self._evaluated] or [pa.field("_milepost_row", pa.int8())]
        self._current = _Current(pa.schema(fields))
        self._cursor = cursor(zone, {"delta": self._current})
        self._cursor.execute("PRAGMA disable_optimizer")
        rows = "".join(f", {sql} AS {name}" for sql, name in conditions.items())
        listed = ", ".join(f"{sql} AS _milepost_result_{position}" for position, sql in enumerate(computed))
        self._cursor.execute(
            f"PREPARE step AS SELECT {listed} FROM {f'(SELECT *{rows} FROM delta)' if rows else 'delta'}"
        )
        (self._statement,) = self._cursor.extract_statements("EXECUTE step")

    def run(self, columns: Mapping[int, pa.Array], delta: Delta) -> list[Delta]:
        """A delta for each projection. `columns` are the delta's, by their position in the source."""
        results = self._evaluate(columns, len(delta.ids))
        deltas = []
        for kept, sources in self._sources:
            chosen = [columns[source] if source >= 0 else results[~source] for source in sources]
            projected = Delta(chosen, delta.ids, delta.removed, delta.dropped)
            deltas.append(projected if kept is None else projected.where(results[~kept]))
        return deltas

    def _evaluate(self, columns: Mapping[int, pa.Array], count: int) -> list[pa.Array]:
        if self._statement is None:
            return []
        inputs = [columns[column] for column in self._evaluated] or [column_of(pa.int8(), np.zeros(count, np.int8))]
        self._current.batch = pa.RecordBatch.from_arrays(inputs, schema=self._current.schema)
        try:
            table: pa.Table = self._cursor.execute(self._statement).to_arrow_table()
        finally:
            self._current.batch = None
        results = [column.chunk(0) if column.num_chunks == 1 else column.combine_chunks() for column in table.columns]
        return [_in_utc(result) for result in results] if self._zoned else results


def _in_utc(column: pa.Array) -> pa.Array:
    """DuckDB labels instants with the session's zone."""
    return column.view(TIMESTAMP) if getattr(column.type, "tz", None) else column
