"""A checked statement, to the plan of a live view."""

from collections.abc import Sequence

from milepost.errors import Invalid
from milepost.formats.arrow_types import arrow_schema
from milepost.sql import functions
from milepost.sql.binder import Binder
from milepost.sql.database import as_user_errors, cursor, describe, quoted
from milepost.sql.inlining import with_clock
from milepost.sql.inputs import Inputs
from milepost.sql.logical import NOW
from milepost.sql.lowering import Lowering
from milepost.sql.names import alias_growth, with_own_variables
from milepost.sql.plan import Expression, NotIncremental, Plan, Projection, dense
from milepost.sql.statement import Statement
from milepost.sql.symbols import Symbols
from milepost.sql.syntax import Node, arguments, column, expression_sql, function_name, to_sql, walk
from milepost.sql.types import carrier, is_nested

_MOST_PLANNED_GROWTH, _MOST_BOUND_GROWTH = 5_000, 100_000
_MOST_CONDITIONS, _MOST_PARTS = 100, 150


def refuse_volatile(statement: Statement) -> None:
    for tree in statement.trees:
        for node in walk(tree):
            if (name := function_name(node)) in functions.catalog().volatile:
                raise Invalid(f"A live view cannot use {name}(), which gives another value each time.", "not_live")
            if node.get("sample"):
                raise Invalid("A live view cannot use a sample, which gives other rows each time.", "not_live")


def describe_statement(statement: Statement) -> list[tuple[str, str]]:
    """Binding evaluates constants where they give a size, so one that could be huge must not come this far."""
    if max(map(alias_growth, statement.trees)) > _MOST_BOUND_GROWTH:
        raise Invalid("The aliases in this SQL build on each other too much. Use a subquery for each step.", "not_live")
    for node in (each for tree in statement.trees for each in walk(tree)):
        if node.get("type") in ("TABLE_FUNCTION", "LIMIT_MODIFIER", "PIVOT"):
            try:
                for part in arguments(node["function"]) if "function" in node else [node]:
                    functions.refuse_unbounded(part)
            except NotIncremental as why:
                raise Invalid(f"In FROM or LIMIT, this SQL cannot use {why}.", "not_live") from None
    tables = {name: arrow_schema(schema).empty_table() for name, schema in statement.stored.items()}
    with as_user_errors(), cursor(statement.zone, tables) as session:
        for name, stage in statement.stages.items():
            session.execute(f"CREATE TEMP VIEW {quoted(name)} AS {to_sql(stage)}")
        return describe(session, statement.sql)


def plan_view(statement: Statement, types: Sequence[str]) -> Plan:
    """`types` are those that DuckDB gives the statement's columns. Raises NotIncremental."""
    for tree in statement.trees:
        functions.refuse_unbounded(tree)
        if alias_growth(tree) > _MOST_PLANNED_GROWTH:
            raise NotIncremental("aliases that grow too large when written out")
    _check_size(statement)
    symbols = Symbols(statement.zone)

    def prepared(tree: Node) -> Node:
        return with_own_variables(with_clock(tree, statement.fields, column(NOW)))

    stages = {name: prepared(stage) for name, stage in statement.stages.items()}
    query = Binder(statement, stages, symbols).query(prepared(statement.tree), {})
    if symbols.types_of(query.columns) != list(types):
        raise NotIncremental("a column whose type depends on how it is written")
    lowering = Lowering(symbols)
    outputs, order = lowering.ordered(query.columns, query.order)
    root = dense(lowering.lower(query.relation, outputs))
    return Plan(root, order, query.offset, query.limit, _restoring(types, statement.zone))


def _check_size(statement: Statement) -> None:
    """A long list of conditions or joins is not deep as SQL, but would be as a plan."""
    nodes = [node for tree in statement.trees for node in walk(tree)]
    conditions = sum(len(node["children"]) for node in nodes if node.get("type") == "CONJUNCTION_AND")
    parts = sum(node.get("type") in ("JOIN", "SELECT_NODE") for node in nodes)
    if conditions > _MOST_CONDITIONS or parts > _MOST_PARTS:
        raise NotIncremental(f"over {_MOST_CONDITIONS} conditions, or over {_MOST_PARTS} joins and SELECTs")
    if any(function_name(node) == "alias" for node in nodes):
        raise NotIncremental("alias(), which depends on how the SQL is written")


def _restoring(types: Sequence[str], zone: str) -> Projection | None:
    if not any(map(is_nested, types)):
        return None
    inputs = Inputs.after([carrier(kind) for kind in types], zone)
    outputs = (
        Expression(expression_sql(reference), None, frozenset([position]), None if is_nested(kind) else position)
        for position, (kind, reference) in enumerate(zip(types, inputs.references, strict=True))
    )
    return Projection(inputs.schema, zone, None, tuple(outputs))
