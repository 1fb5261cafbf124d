"""Evaluates the projections of many views over one input, in one prepared DuckDB statement."""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa

from milepost.columns.delta import Delta, column_of
from milepost.formats.arrow_types import TIMESTAMP
from milepost.sql.database import cursor
from milepost.sql.plan import Expression, Projection


class Prepared:
    """A SELECT over the table `input`, bound once. A parameter or the optimizer would bind it at every call."""

    def __init__(self, sql: str, schema: pa.Schema, zone: str) -> None:
        self._input, self._zoned = _Current(schema), zone != "UTC"
        self._cursor = cursor(zone, {"input": self._input})
        self._cursor.execute("PRAGMA disable_optimizer")
        self._cursor.execute(f"PREPARE step AS {sql}")
        (self._statement,) = self._cursor.extract_statements("EXECUTE step")

    def run(self, columns: Sequence[pa.Array]) -> list[pa.Array]:
        self._input.batch = pa.RecordBatch.from_arrays(columns, schema=self._input.schema)
        try:
            table: pa.Table = self._cursor.execute(self._statement).to_arrow_table()
        finally:
            self._input.batch = None
        results = [column.chunk(0) if column.num_chunks == 1 else column.combine_chunks() for column in table.columns]
        return [_in_utc(result) for result in results] if self._zoned else results


class _Current:
    def __init__(self, schema: pa.Schema) -> None:
        self.schema, self.batch = schema, None

    def __arrow_c_schema__(self) -> object:
        return self.schema.__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return (self.schema.empty_table() if self.batch is None else self.batch).__arrow_c_stream__(requested_schema)


class Evaluator:
    """The projections share a source and zone. Equal expressions are computed once, and plain columns never."""

    def __init__(self, projections: Sequence[Projection]) -> None:
        conditions: dict[str, str] = {}
        computed: dict[str, int] = {}
        evaluated: set[int] = set()

        def slot(expression: Expression, sql: str) -> int:
            evaluated.update(expression.reads)
            return ~computed.setdefault(sql, len(computed))

        # For each projection, where its condition and outputs come from: an input column, or ~position in the result.
        self._sources: list[tuple[int | None, list[int]]] = []
        for _, _, where, outputs in projections:
            kept = conditions.setdefault(where.sql, f"_milepost_kept_{len(conditions)}") if where else None
            sources = [
                output.column
                if output.column is not None
                else slot(output, f"CASE WHEN {kept} THEN {output.sql} END" if kept else output.sql)
                for output in outputs
            ]
            self._sources.append((slot(where, kept) if where and kept else None, sources))
        self._evaluated = sorted(evaluated)
        self._prepared = self._prepare(projections[0], conditions, list(computed)) if computed else None

    def _prepare(self, like: Projection, conditions: Mapping[str, str], computed: Sequence[str]) -> Prepared:
        fields = [like.source.field(column) for column in self._evaluated] or [pa.field("_milepost_row", pa.int8())]
        kept = "".join(f", {sql} AS {name}" for sql, name in conditions.items())
        listed = ", ".join(f"{sql} AS _milepost_result_{position}" for position, sql in enumerate(computed))
        rows = f"(SELECT *{kept} FROM input)" if kept else "input"
        return Prepared(f"SELECT {listed} FROM {rows}", pa.schema(fields), like.zone)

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
        if self._prepared is None:
            return []
        inputs = [columns[column] for column in self._evaluated] or [column_of(pa.int8(), np.zeros(count, np.int8))]
        return self._prepared.run(inputs)


def without_failing_rows(projection: Projection) -> Projection:
    """Gives the same input, less the rows on which the projection raises an error."""
    source, zone, where, outputs = projection
    computed = [each for each in outputs if each.column is None]
    evaluates = f"hash(0{''.join(f', {each.sql}' for each in computed)}) >= 0"
    sql = f"TRY(CASE WHEN {where.sql} THEN {evaluates} ELSE true END)" if where else f"TRY({evaluates})"
    reads = frozenset[int]().union(*(each.reads for each in (where, *computed) if each))
    plain = (Expression("", field.type, frozenset([position]), position) for position, field in enumerate(source))
    return Projection(source, zone, Expression(sql, pa.bool_(), reads), tuple(plain))


def _in_utc(column: pa.Array) -> pa.Array:
    """DuckDB labels instants with the session's zone."""
    return column.view(TIMESTAMP) if getattr(column.type, "tz", None) else column
