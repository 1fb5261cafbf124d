"""Writes each aggregate of a grouping in terms of those that have an accumulator."""

from fractions import Fraction
from typing import cast

import pyarrow as pa

from milepost.sql.plan import Aggregate, Function, NotIncremental
from milepost.sql.symbols import Symbols
from milepost.sql.syntax import Node, arguments, column, expression, fingerprint, function_name, sort_direction, walk
from milepost.sql.types import TIMESTAMPTZ, carrier

_ALIASES = {"count_star": "count", "mean": "avg", "variance": "var_samp", "quantile": "quantile_disc"}
_ALIASES |= {"percentile_cont": "quantile_cont", "percentile_disc": "quantile_disc"}
_DEVIATIONS = {"stddev": "var_samp", "stddev_samp": "var_samp", "stddev_pop": "var_pop"}

# DuckDB's averages of times and intervals, from sums of whole numbers, with its rounding.
_ROUNDED_MICROS = "CAST($a // $n + CAST($a % $n > $n // 2 AS INTEGER) AS BIGINT)"
_AVERAGES = {
    TIMESTAMPTZ: (["epoch_us($x)"], f"make_timestamptz({_ROUNDED_MICROS})"),
    "TIMESTAMP": (["epoch_us($x)"], f"make_timestamp({_ROUNDED_MICROS})"),
    "INTERVAL": (
        ["12 * year($x) + month($x)", "day($x)", "3600000000 * hour($x) + 60000000 * minute($x) + microsecond($x)"],
        "to_months(CAST($a // $n AS INTEGER)) + to_days(CAST($b // $n + $a % $n * 30 // $n AS INTEGER))"
        " + to_microseconds(CAST($c // $n + $c % $n + ($b % $n + $a % $n * 30 % $n) * 86400000000 // $n AS BIGINT))",
    ),
}


class RareAggregate(Exception):
    """It has no accumulator, so each touched group is computed again."""


class Accumulators:
    def __init__(self, symbols: Symbols, keys: int) -> None:
        self._symbols, self._keys = symbols, keys
        self.arguments: dict[bytes, Node] = {}
        self.aggregates: dict[Aggregate, str] = {}  # each with its symbol

    def express(self, call: Node) -> Node:
        name, given = function_name(call) or "", arguments(call)
        name, orders = _ALIASES.get(name, name), call["order_bys"]["orders"]
        if name.startswith("quantile_") and len(given) == len(orders) == 1 and not sort_direction(orders[0])[0]:
            given, orders = [orders[0]["expression"], *given], []  # WITHIN GROUP
        value = given[0] if given else None
        if call["export_state"] or orders:
            raise RareAggregate
        if call["filter"]:  # each of these skips nulls
            value = expression("CASE WHEN $kept THEN $x END", kept=call["filter"], x=value or expression("true"))
        if value and (name == "median" or (name in ("quantile_cont", "quantile_disc") and len(given) == 2)):
            return self._quantile(name, value, Fraction(1, 2) if name == "median" else _fraction(given[1]), call)
        if len(given) > 1:
            raise RareAggregate
        if value and name in (*_DEVIATIONS, "var_pop", "var_samp"):
            value = expression("CAST($x AS DOUBLE)", x=value)
            variance = self._add(cast(Function, _DEVIATIONS.get(name, name)), value, call["distinct"])
            return expression("sqrt($x)", x=variance) if name in _DEVIATIONS else variance
        if name not in ("count", "sum", "avg", "min", "max"):
            raise RareAggregate
        return self._add(cast(Function, name), value, call["distinct"] and name not in ("min", "max"))

    def _quantile(self, name: str, value: Node, fraction: Fraction, call: Node) -> Node:
        (kind,) = self._symbols.types_of([value])
        arrow_type, distinct = carrier(kind).arrow_type, call["distinct"]
        if name == "quantile_disc" or (name == "median" and kind == "VARCHAR"):
            return self._add("ranked", value, distinct, fraction)
        if kind not in ("DOUBLE", "BIGINT", "INTEGER") and not (
            kind.startswith("DECIMAL") and arrow_type.precision <= 18
        ):
            raise RareAggregate
        return self._add("between", value, distinct, fraction)

    def _add(self, function: Function, value: Node | None, distinct: bool, fraction: Fraction | None = None) -> Node:
        if value is None:
            return self._keep("count", None, False, "BIGINT", None)
        (kind,) = self._symbols.types_of([value])
        if function == "avg" and kind in _AVERAGES and not distinct:
            parts, average = _AVERAGES[kind]
            sums = {key: self._add("sum", expression(p, x=value), False) for key, p in zip("abc", parts, strict=False)}
            return expression(average, n=self._add("count", value, False), **sums)
        if function == "sum" and kind == "BOOLEAN":
            return self._add(function, expression("CAST($x AS BIGINT)", x=value), distinct)
        if fraction is not None and distinct:
            raise RareAggregate
        result, value = _result(function, kind), comparable(value, kind, normalise=distinct)
        self.arguments.setdefault(key := fingerprint(value), value)
        return self._keep(function, self._keys + list(self.arguments).index(key), distinct, result, fraction)

    def _keep(
        self, function: Function, position: int | None, distinct: bool, kind: str, fraction: Fraction | None
    ) -> Node:
        aggregate = Aggregate(function, position, distinct, carrier(kind).arrow_type, fraction)
        if aggregate not in self.aggregates:
            self.aggregates[aggregate] = self._symbols.new(kind)
        return column(self.aggregates[aggregate])


def comparable(node: Node, duckdb_type: str, normalise: bool = True) -> Node:
    """Operators compare values by their bytes, so values that SQL calls equal must have the same ones."""
    if duckdb_type == "VARCHAR" and any(each.get("class") == "COLLATE" for each in walk(node)):
        raise NotIncremental("COLLATE other than in a comparison or an ORDER BY")
    return expression("normalized_interval($x)", x=node) if duckdb_type == "INTERVAL" and normalise else node


def _fraction(node: Node) -> Fraction:
    literal = node.get("literal") or {}
    if literal.get("kind") not in ("NUMERIC", "INTEGER") or not 0 <= (fraction := Fraction(literal["text"])) <= 1:
        raise RareAggregate
    if fraction.denominator > 10**9 or "e" in literal["text"].lower():
        raise RareAggregate
    return fraction


def _result(function: Function, kind: str) -> str:
    arrow_type = carrier(kind).arrow_type
    if function == "count":
        return "BIGINT"
    if function == "between":
        return kind if kind.startswith("DECIMAL") else "DOUBLE"
    if function in ("min", "max", "ranked"):
        if not carrier(kind).keeps_order:
            raise RareAggregate
        return kind
    if arrow_type not in (pa.int64(), pa.float64()) and not pa.types.is_decimal(arrow_type):
        raise RareAggregate
    if function != "sum" or arrow_type == pa.float64():
        return "DOUBLE"
    return f"DECIMAL(38,{arrow_type.scale})" if kind.startswith("DECIMAL") else "HUGEINT"
