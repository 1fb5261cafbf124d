"""Splits a grouped SELECT in three: what is computed for each row, the aggregates, and what for each group."""

from collections.abc import Sequence
from typing import cast

import pyarrow as pa

from milepost.sql import functions
from milepost.sql.inlining import as_plain_call
from milepost.sql.inputs import Inputs, Output
from milepost.sql.names import Names, calls, lambda_variables
from milepost.sql.plan import Aggregate, Function, Grouping, not_live
from milepost.sql.statement import folded
from milepost.sql.syntax import (
    Node,
    arguments,
    column,
    expression,
    fingerprint,
    function_name,
    map_children,
    rewrite,
    walk,
)
from milepost.sql.types import TIMESTAMPTZ, Carrier, carrier

_FUNCTIONS = {"count_star": "count", "mean": "avg", **{name: name for name in ("count", "sum", "avg", "min", "max")}}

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


class GroupingPlanner:
    def __init__(self, names: Names, rows: Inputs, keys: Sequence[Node]) -> None:
        self._names, self._rows = names, rows
        distinct_keys = {fingerprint(key): key for key in keys}
        self._keys = list(distinct_keys)
        self.inputs = [comparable(key) for key in rows.typed(list(distinct_keys.values()))]
        self._input_positions: dict[bytes, int] = {}
        self._aggregates: list[Aggregate] = []
        self.carriers: list[Carrier] = [key.carrier for key in self.inputs]

    def step(self) -> Grouping:
        return Grouping(
            tuple(each.carrier.arrow_type for each in self.inputs), len(self._keys), tuple(self._aggregates)
        )

    def lift(self, node: Node, bound: frozenset[str] = frozenset()) -> Node:
        """The expression in terms of the keys and aggregates, which `finish` must then turn into references."""
        if "class" in node and (lifted := self._lift_whole(node, bound)):
            return {**lifted, "alias": node["alias"]}
        if node.get("class") == "LAMBDA":
            bound |= lambda_variables(node)
        node = as_plain_call(node) if function_name(node) else node
        return map_children(node, lambda child: self.lift(child, bound))

    @staticmethod
    def finish(node: Node, groups: Inputs) -> Node:
        return rewrite(node, lambda n: {**groups.references[n["slot"]], "alias": n["alias"]} if "slot" in n else None)

    def _lift_whole(self, node: Node, bound: frozenset[str]) -> Node | None:
        if node["class"] == "COLUMN_REF" and folded(node["column_names"][0]) in bound:
            return node
        if function_name(node) in functions.catalog().aggregates:
            return self._aggregate(node)
        if (resolved := fingerprint(self._names.resolve(node, bound))) in self._keys and node["class"] != "CONSTANT":
            return _slot(self._keys.index(resolved))
        if node["class"] not in ("COLUMN_REF", "POSITIONAL_REFERENCE"):
            return None
        if item := self._names.alias(node):
            return self.lift(item)
        raise not_live("a field that is neither grouped by nor aggregated")

    def _aggregate(self, call: Node) -> Node:
        name = function_name(call) or ""
        call = as_plain_call(call)
        given = [each for each in arguments(call) if each["class"] != "STAR" or name != "count"]
        if name not in _FUNCTIONS or len(given) > 1 or call["export_state"]:
            raise not_live(f"{name}(): its aggregates are count, sum, avg, min and max, of one value")
        function = cast(Function, _FUNCTIONS[name])
        value = self._names.resolve(given[0]) if given else None
        if call["filter"]:  # every aggregate skips nulls
            condition = self._names.resolve(call["filter"])
            value = expression("CASE WHEN $kept THEN $value END", kept=condition, value=value or expression("true"))
        return self._add(function, value, call["distinct"])

    def _add(self, function: Function, value: Node | None, distinct: bool) -> Node:
        if value is None:
            return self._keep(Aggregate("count", None, False, pa.int64()), carrier("BIGINT"))
        (argument,) = self._rows.typed([value])
        kind = argument.carrier.duckdb_type
        if function == "avg" and kind in _AVERAGES and not distinct:
            parts, average = _AVERAGES[kind]
            sums = {
                key: self._add("sum", expression(part, x=value), False) for key, part in zip("abc", parts, strict=False)
            }
            return expression(average, n=self._add("count", value, False), **sums)
        if function == "sum" and kind == "BOOLEAN":
            return self._add(function, expression("CAST($x AS BIGINT)", x=value), distinct)
        if function in ("min", "max"):
            argument, distinct = comparable(argument, normalise=False), False
        elif distinct:
            argument = comparable(argument)
        result = _result(function, argument.carrier)
        position = self._input_positions.setdefault(fingerprint(argument.node), len(self.inputs))
        if position == len(self.inputs):
            self.inputs.append(argument)
        return self._keep(Aggregate(function, position, distinct, result.arrow_type), result)

    def _keep(self, aggregate: Aggregate, result: Carrier) -> Node:
        if aggregate not in self._aggregates:
            self._aggregates.append(aggregate)
            self.carriers.append(result)
        return _slot(len(self._keys) + self._aggregates.index(aggregate))


def group_keys(select: Node, names: Names) -> list[Node] | None:
    """None if the SELECT is not grouped."""
    aggregates = functions.catalog().aggregates
    if select["group_sets"] not in ([], [list(range(len(select["group_expressions"])))]):
        raise not_live("ROLLUP, CUBE or GROUPING SETS")
    if select["aggregate_handling"] == "FORCE_AGGREGATES":  # GROUP BY ALL
        items = [names.resolve(item) for item in names.items]
        return [item for item in items if not calls(item, aggregates) and any("column_names" in n for n in walk(item))]
    if select["group_sets"] or select["having"] or calls(select, aggregates):
        return [names.resolve(names.position(key) or key) for key in select["group_expressions"]]
    return None


def comparable(output: Output, normalise: bool = True) -> Output:
    """Operators compare values by their bytes, so values that SQL calls equal must have the same ones."""
    if output.carrier.duckdb_type == "VARCHAR" and any(each.get("class") == "COLLATE" for each in walk(output.node)):
        raise not_live("COLLATE here: only in a comparison, or at the end of an ORDER BY item")
    if output.carrier.duckdb_type == "INTERVAL" and normalise:
        return Output(expression("normalized_interval($x)", x=output.node), output.carrier)
    return output


def _result(function: Function, argument: Carrier) -> Carrier:
    arrow_type = argument.arrow_type
    if function == "count":
        return carrier("BIGINT")
    if function in ("min", "max") and argument.keeps_order:
        return argument
    is_number = arrow_type in (pa.int64(), pa.float64()) or pa.types.is_decimal(arrow_type)
    if function in ("min", "max") or not is_number:
        raise not_live(f"{function}() of {argument.duckdb_type}")
    if function == "avg" or arrow_type == pa.float64():
        return carrier("DOUBLE")
    return carrier(f"DECIMAL(38,{arrow_type.scale})" if argument.duckdb_type.startswith("DECIMAL") else "HUGEINT")


def _slot(position: int) -> Node:
    return {**column(""), "slot": position}
