"""The SELECT that gives an object's rows with their calculated and lookup fields, under its row filter."""

from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from milepost.definitions.model import Calculation, Lookup, ObjectRules
from milepost.definitions.names import RESERVED_PREFIX
from milepost.definitions.schema import ObjectSchema
from milepost.errors import Invalid
from milepost.limits import Limits
from milepost.sql.confinement import parse_within
from milepost.sql.database import quoted
from milepost.sql.syntax import Node, expression_sql, folded, function_name, parse, to_sql, walk

_OWN_ROWS = f"{RESERVED_PREFIX}own_rows"


class DerivedSelect(NamedTuple):
    tree: Node
    stored: list[str]  # the stored fields that it reads
    lookups: dict[str, list[str]]  # the fields that it needs of each looked-up object, by its alias
    has_sql: bool
    own_rows: str = _OWN_ROWS


def derived_select(
    schema: ObjectSchema, rules: ObjectRules, fields: Sequence[str], condition: str | None, limits: Limits
) -> DerivedSelect:
    """Only what `fields` and the condition need is computed, in as few layers as their dependencies allow."""
    fields, where = fields or schema.field_names[:1], parse_expression(condition, limits) if condition else None
    needs: dict[str, list[str]] = {}
    calculations: dict[str, Node] = {}
    pending = [*fields, *(fields_named(where, rules.columns) if where else ())]
    for name in pending:
        if name not in needs:
            rule = rules.derived.get(name)
            needs[name] = list(rule.match.values()) if isinstance(rule, Lookup) else []
            if isinstance(rule, Calculation):
                calculations[name] = parse_expression(rule.sql, limits)
                needs[name] = fields_named(calculations[name], rules.columns)
            pending += needs[name]

    own, stored = quoted(schema.name), [name for name in schema.field_names if name in needs] or schema.field_names[:1]
    sql, lookups = f"SELECT {', '.join(map(quoted, stored))} FROM {_OWN_ROWS}", dict[str, list[str]]()
    for layer in _layers(needs, schema.name):
        added, joins = "", dict[tuple[object, ...], tuple[str, str]]()
        for name in layer:
            if isinstance(rule := rules.derived.get(name), Lookup):
                alias = f"{RESERVED_PREFIX}lookup_{len(lookups)}"
                equal = " AND ".join(
                    f"{alias}.{quoted(theirs)} = {own}.{quoted(ours)}" for theirs, ours in rule.match.items()
                )
                join = f" LEFT JOIN {quoted(rule.object)} AS {alias} ON {equal}"
                alias, _ = joins.setdefault((rule.object, *rule.match.items()), (alias, join))
                lookups[alias] = list(dict.fromkeys([*lookups.get(alias, rule.match), rule.field]))
                added += f", {alias}.{quoted(rule.field)} AS {quoted(name)}"
        if joins:
            sql = f"SELECT {own}.*{added} FROM ({sql}) AS {own}{''.join(join for _, join in joins.values())}"
        if computed := "".join(
            f", {expression_sql(calculations[n])} AS {quoted(n)}" for n in layer if n in calculations
        ):
            sql = f"SELECT *{computed} FROM ({sql}) AS {own}"
    listed = ", ".join(quoted(name) for name in rules.columns if name in fields)
    tree = {**parse(f"SELECT {listed} FROM ({sql}) AS {own}"), "where_clause": where}
    return DerivedSelect(tree, stored, lookups, bool(calculations or where))


def parse_expression(sql: str, limits: Limits) -> Node:
    select = parse_within(f"SELECT {sql}", limits)
    items = select.get("select_list", ())
    if len(items) != 1 or items[0]["class"] == "STAR" or to_sql(select) != f"SELECT {expression_sql(items[0])}":
        raise Invalid("This must be one expression, without a name, FROM or other clause.", "invalid_sql")
    item: Node = items[0]
    return item


def fields_named(tree: Node, fields: Sequence[str]) -> list[str]:
    """Those of a table's fields that the tree might use."""
    nodes = list(walk(tree))
    rows = {folded(node["alias"] or node["table_name"]) for node in nodes if node.get("type") == "BASE_TABLE"}
    named: set[str] = set()
    for node in nodes:
        path = node["qualified_name"]["path"][:-1] if function_name(node) else node.get("column_names", ())
        by_position = node.get("class") in ("STAR", "POSITIONAL_REFERENCE") or node.get("column_name_alias")
        implied = node.get("type") == "PIVOT" or node.get("ref_type") == "NATURAL"
        if by_position or implied or (path and folded(path[-1]) in rows):
            return list(fields)
        named.update(map(folded, (*path, *node.get("using_columns", ()))))
    return [name for name in fields if folded(name) in named]


def _layers(needs: dict[str, list[str]], name: str) -> list[list[str]]:
    sorter, layers = TopologicalSorter(needs), []
    try:
        sorter.prepare()
    except CycleError as error:
        raise Invalid(
            f'These fields of "{name}" depend on each other: {" -> ".join(error.args[1])}.', "invalid_sql"
        ) from None
    while ready := sorter.get_ready():
        layers.append(sorted(ready))
        sorter.done(*ready)
    return layers
