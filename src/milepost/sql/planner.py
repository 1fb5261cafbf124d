"""A SELECT over one object, to a plan."""

from collections.abc import Sequence
from typing import NamedTuple

from milepost.columns.ordering import SortColumn
from milepost.errors import Invalid
from milepost.formats.arrow_types import arrow_schema
from milepost.sql import functions
from milepost.sql.database import as_user_errors, cursor, describe
from milepost.sql.grouping import GroupingPlanner, comparable, group_keys
from milepost.sql.inlining import with_clock
from milepost.sql.inputs import Inputs, Output
from milepost.sql.names import Names
from milepost.sql.plan import Expression, Grouping, Plan, Projection, not_live
from milepost.sql.statement import Statement
from milepost.sql.syntax import (
    Node,
    expression,
    expression_sql,
    fingerprint,
    function_name,
    text_constant,
    to_sql,
    walk,
)
from milepost.sql.types import Column, carrier, is_nested, sql_type

_COLLATIONS = {
    "nocase": "lower($x)",
    "noaccent": "strip_accents($x)",
    "nfc": "nfc_normalize($x)",
    "binary": "$x",
    "c": "$x",
}


class _Sort(NamedTuple):
    node: Node
    descending: bool
    nulls_first: bool


def plan_view(statement: Statement, select: Node, zone: str) -> Plan:
    """`select` is the statement's tree, with its parameters written in."""
    _check_shape(statement, select)
    (schema,) = statement.tables.values()
    with as_user_errors(), cursor(zone, {schema.name: arrow_schema(schema).empty_table()}) as session:
        described = describe(session, to_sql(select))
    modifiers = {modifier["type"]: modifier for modifier in select["modifiers"]}
    names = Names(select, schema.field_names)
    inputs = Inputs(schema.field_names, [carrier(sql_type(field.type)) for field in schema.fields], zone)
    sorts = _sorts(modifiers.get("ORDER_MODIFIER"), names)
    nodes = [*names.items, *(sort.node for sort in sorts)]
    where = names.resolve(select["where_clause"]) if select["where_clause"] else None

    steps: list[Projection | Grouping] = []
    if (keys := group_keys(select, names)) is None:
        nodes = [names.resolve(node) for node in nodes]
    else:
        grouping = GroupingPlanner(names, inputs, keys)
        nodes = [grouping.lift(node) for node in nodes]
        having = grouping.lift(select["having"]) if select["having"] else None
        steps += inputs.project(where, grouping.inputs), grouping.step()
        inputs = Inputs.after(grouping.carriers, zone)
        nodes = [grouping.finish(node, inputs) for node in nodes]
        where = grouping.finish(having, inputs) if having else None

    typed = inputs.typed(nodes)
    outputs, sorted_by = typed[: len(names.items)], typed[len(names.items) :]
    if [output.carrier.duckdb_type for output in outputs] != [duckdb_type for _, duckdb_type in described]:
        raise not_live("this select list")
    order = [_sort_column(outputs, output, sort) for output, sort in zip(sorted_by, sorts, strict=True)]
    distinct = modifiers.get("DISTINCT_MODIFIER")
    if distinct and (distinct["distinct_on_targets"] or not _all_among(sorted_by, typed[: len(names.items)])):
        raise not_live("DISTINCT ON, or DISTINCT with an order by something that it does not select")
    steps.append(inputs.project(where, [comparable(output) for output in outputs] if distinct else outputs))
    types = tuple(output.carrier.arrow_type for output in outputs)
    if distinct:
        steps.append(Grouping(types, len(types)))

    scan, *later = steps
    assert isinstance(scan, Projection)
    columns = tuple(Column.of(*column) for column in described)
    offset, limit = _range(modifiers.get("LIMIT_MODIFIER"))
    restore = _restoring(outputs[: len(columns)], zone)
    return Plan(schema.name, zone, scan, tuple(later), types, tuple(order), offset, limit, columns, restore)


def _check_shape(statement: Statement, select: Node) -> None:
    if select["type"] != "SELECT_NODE" or select["cte_map"]["map"]:
        raise not_live("WITH, UNION, INTERSECT or EXCEPT")
    source = select["from_table"]
    if source["type"] != "BASE_TABLE" or source["column_name_alias"] or source["at_clause"]:
        raise not_live("anything in FROM but the name of one object")
    if select["sample"] or source["sample"]:
        raise not_live("a sample")
    for node in walk(select):
        name = function_name(node)
        if node.get("class") in ("WINDOW", "SUBQUERY"):
            raise not_live("a window function" if node["class"] == "WINDOW" else "a subquery")
        if name in functions.catalog().volatile:
            raise not_live(f"{name}(), which gives another value each time")
    if name := functions.unbounded_call(select):
        raise not_live(f"{name}() where it might make a value over 1,000 times the size of its input")
    if with_clock(statement, select, 0) is not select:
        raise not_live("now() or the present date")


def _sorts(modifier: Node | None, names: Names) -> list[_Sort]:
    sorts = []
    for order in modifier["orders"] if modifier else ():
        written = order["expression"]
        direction = order["type"] == "DESCENDING", order["null_order"].replace("_", " ") == "NULLS FIRST"
        if written["class"] == "STAR" and written["columns"] and not written["expr"]:  # ORDER BY ALL
            sorts += [_Sort(item, *direction) for item in names.items]
        elif written["class"] == "COLLATE" and (
            item := names.position(written["child"]) or names.alias(written["child"])
        ):
            sorts.append(_Sort({**written, "child": item}, *direction))
        else:
            sorts.append(_Sort(names.position(written) or names.alias(written) or written, *direction))
    return sorts


def _sort_column(outputs: list[Output], by: Output, sort: _Sort) -> SortColumn:
    """Adds a hidden column to the outputs where none will do."""
    if by.node["class"] == "COLLATE":
        key = by.node["child"]
        for name in by.node["collation"].lower().split("."):
            key = expression(_COLLATIONS.get(name, "icu_sort_key($x, $name)"), x=key, name=text_constant(name))
        by = Output(key, by.carrier)
    elif not comparable(by).carrier.keeps_order:
        key = expression("CASE WHEN $x IS NOT NULL THEN create_sort_key($x, 'ASC NULLS LAST') END", x=by.node)
        by = Output(key, carrier("BLOB"))
    if not _all_among([by], outputs):
        outputs.append(by)
    position = [fingerprint(output.node) for output in outputs].index(fingerprint(by.node))
    return SortColumn(position, sort.descending, sort.nulls_first)


def _all_among(some: Sequence[Output], others: Sequence[Output]) -> bool:
    return {fingerprint(output.node) for output in some} <= {fingerprint(output.node) for output in others}


def _range(modifier: Node | None) -> tuple[int, int | None]:
    if modifier is None:
        return 0, None
    if modifier["limit_type"] != "ROW_COUNT":
        raise not_live("a LIMIT in percent")
    parts = (
        f"CAST({expression_sql(modifier[key]) if modifier[key] else 'NULL'} AS BIGINT)" for key in ("offset", "limit")
    )
    with as_user_errors(), cursor() as session:
        ((offset, limit),) = session.execute(f"SELECT {', '.join(parts)}").fetchall()
    if min(offset or 0, limit or 0) < 0:
        raise Invalid("LIMIT and OFFSET cannot be negative.", "invalid_sql")
    return offset or 0, limit


def _restoring(outputs: Sequence[Output], zone: str) -> Projection | None:
    if not any(is_nested(output.carrier.duckdb_type) for output in outputs):
        return None
    inputs = Inputs.after([output.carrier for output in outputs], zone)
    return Projection(
        inputs.schema,
        None,
        tuple(
            Expression(expression_sql(reference), None, frozenset([position]))
            if is_nested(output.carrier.duckdb_type)
            else Expression("", output.carrier.arrow_type, frozenset([position]), position)
            for position, (output, reference) in enumerate(zip(outputs, inputs.references, strict=True))
        ),
    )
