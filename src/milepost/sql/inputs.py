"""The columns that one step of a plan reads, and the expressions that it computes over them."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import pyarrow as pa

from milepost.sql.database import SQL_ERRORS, cursor, describe, plain_message, quoted
from milepost.sql.functions import refuse_unbounded
from milepost.sql.plan import Expression, NotIncremental, Projection
from milepost.sql.shortcuts import with_shortcuts
from milepost.sql.syntax import Node, column, expression, expression_sql, fingerprint, walk
from milepost.sql.types import Carrier, carrier

_NESTED_CONDITIONS = 32


class Output(NamedTuple):
    node: Node
    carrier: Carrier


class Inputs:
    def __init__(self, names: Sequence[str], carriers: Sequence[Carrier], zone: str) -> None:
        self.schema = pa.schema(zip(names, (each.arrow_type for each in carriers), strict=True))
        self._zone = zone
        self._positions = {name: position for position, name in enumerate(names)}
        self.references = [
            column(name) if each.back == "{}" else expression(each.back.format("$value"), value=column(name))
            for name, each in zip(names, carriers, strict=True)
        ]
        self._plain = {
            fingerprint(reference): (position, carriers[position])
            for position, reference in enumerate(self.references)
            if reference["class"] != "CONSTANT"
        }

    @classmethod
    def after(cls, carriers: Sequence[Carrier], zone: str) -> "Inputs":
        return cls([f"_milepost_{position}" for position in range(len(carriers))], carriers, zone)

    def typed(self, nodes: Sequence[Node], scalar: bool = True) -> list[Output]:
        plain = [self._plain.get(fingerprint(node)) for node in nodes]
        computed = [expression_sql(node) for node, known in zip(nodes, plain, strict=True) if not known]
        types = iter(self._describe(computed, scalar))
        return [
            Output(node, known[1] if known else carrier(next(types))) for node, known in zip(nodes, plain, strict=True)
        ]

    def project(self, where: Sequence[Node], outputs: Sequence[Output]) -> Projection:
        condition = self._condition(where) if where else None
        return Projection(self.schema, self._zone, condition, tuple(map(self._expression, outputs)))

    def _expression(self, output: Output) -> Expression:
        node, arrow_type = output.node, output.carrier.arrow_type
        if plain := self._plain.get(fingerprint(node)):
            return Expression(quoted(self.schema.names[plain[0]]), arrow_type, frozenset([plain[0]]), plain[0])
        return Expression(output.carrier.there.format(self._sql(node)), arrow_type, self._reads(node))

    def _condition(self, where: Sequence[Node]) -> Expression:
        """Each part is evaluated only on the rows that passed those before it, so it cannot fail on the others."""
        parts = [f"({self._sql(part)})" for part in where]
        parts[_NESTED_CONDITIONS:] = filter(None, [" AND ".join(parts[_NESTED_CONDITIONS:])])
        sql = f"CAST({parts.pop()} AS BOOLEAN)"
        for part in reversed(parts):
            sql = f"CASE WHEN {part} THEN {sql} END"
        self._describe([sql])
        return Expression(sql, pa.bool_(), frozenset().union(*map(self._reads, where)))

    def _sql(self, node: Node) -> str:
        refuse_unbounded(node)  # again, now that subqueries are written into each other
        return expression_sql(with_shortcuts(node, self.schema, self._zone))

    def _reads(self, node: Node) -> frozenset[int]:
        names = (each["column_names"][0] for each in walk(node) if "column_names" in each)
        return frozenset(self._positions[name] for name in names if name in self._positions)

    def _describe(self, expressions: Sequence[str], scalar: bool = True) -> tuple[str, ...]:
        return _describe(self.schema, self._zone, ", ".join(expressions), scalar) if expressions else ()


@lru_cache(maxsize=4096)
def _describe(schema: pa.Schema, zone: str, listed: str, scalar: bool) -> tuple[str, ...]:
    """Scalars are bound in a WHERE too, which refuses what is not one value for each row, such as unnest."""
    table = (schema if len(schema) else pa.schema([("_milepost_row", pa.int8())])).empty_table()
    try:
        with cursor(zone, {"input": table}) as session:
            described = describe(session, f"SELECT {listed} FROM input" + f" WHERE row({listed}) IS NULL" * scalar)
    except SQL_ERRORS as error:
        raise NotIncremental(f"an expression that cannot be evaluated row by row ({plain_message(error)})") from None
    return tuple(duckdb_type for _, duckdb_type in described)
