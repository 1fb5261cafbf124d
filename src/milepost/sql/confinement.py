"""Users' SQL is one SELECT over known, unqualified tables, and calls nothing that it should not."""

from collections.abc import Callable
from dataclasses import replace

from milepost.definitions.names import RESERVED_PREFIX
from milepost.errors import Invalid
from milepost.limits import Limits
from milepost.sql import functions
from milepost.sql.inlining import keeping_names
from milepost.sql.syntax import Node, folded, function_name, map_children, not_one_select, parse, to_sql, walk

_QUERY_NODES = ("SELECT_NODE", "SET_OPERATION_NODE", "RECURSIVE_CTE_NODE")
_PLAIN_SOURCES = ("JOIN", "SUBQUERY", "EMPTY", "EXPRESSION_LIST", "PIVOT")


def parse_within(sql: str, limits: Limits) -> Node:
    """Checks all but which tables it names, so the tree is safe to walk and rewrite."""
    if len(sql.encode()) > limits.max_sql_bytes:
        raise Invalid(f"The SQL has more bytes than {limits.describe('max_sql_bytes')}.", "invalid_sql")
    if "\0" in sql:
        raise Invalid("The SQL holds a NUL character. Write chr(0) instead.", "invalid_sql")
    try:
        tree = parse(sql)
    except RecursionError:
        raise _too_deep(limits) from None
    confined(tree, lambda source, depth: source, limits)
    return tree


def confined(tree: Node, table: Callable[[Node, int], Node], limits: Limits, depth: int = 0) -> Node:
    """Checks the tree, and replaces each reference to a table by what `table` gives for it and its depth."""

    def visit(node: Node, ctes: frozenset[str], depth: int) -> Node:
        """`ctes` follows DuckDB's scopes: a name that is no CTE here might reach one of DuckDB's own views."""
        is_source = "sample" in node and "alias" in node
        depth += "class" in node or "cte_map" in node or is_source
        if depth > limits.max_sql_depth:
            raise _too_deep(limits)
        own_ctes = []
        if "cte_map" in node:
            if node["type"] not in _QUERY_NODES:
                raise not_one_select()
            for cte in node["cte_map"]["map"]:
                _check_name(cte["key"])
                own_ctes.append({**cte, "value": visit(cte["value"], ctes, depth)})
                ctes |= {folded(cte["key"])}
        elif is_source and node["type"] == "BASE_TABLE":
            path = node["qualified_name"]["path"]
            if node["at_clause"]:
                raise Invalid("AT is not available: SQL reads the present rows.", "invalid_sql")
            return node if len(path) == 1 and folded(path[0]) in ctes else table(node, depth)
        elif is_source:
            _check_source(node)
        elif "function_name" in node:
            _check_call(node)
        elif any(folded(part).startswith(f"_{RESERVED_PREFIX}") for part in node.get("column_names", ())):
            raise Invalid(f"Names that start with _{RESERVED_PREFIX} are reserved. Choose another.", "invalid_sql")

        def visit_child(child: Node) -> Node:
            if child is node.get("cte_map"):
                return {"map": own_ctes}
            recurs = node.get("type") == "RECURSIVE_CTE_NODE" and child is node["right"]
            return visit(child, ctes | {folded(node["cte_name"])} if recurs else ctes, depth)

        return keeping_names(node, map_children(node, visit_child))

    return visit(tree, frozenset(), depth)


def check_spelling(tree: Node, limits: Limits) -> None:
    """A tree goes back to text before it runs. A name that DuckDB fails to quote then must not become SQL."""
    allowed = {folded(node["table_name"]) for node in walk(tree) if node.get("type") == "BASE_TABLE"}

    def table(source: Node, depth: int) -> Node:
        if folded(".".join(source["qualified_name"]["path"])) not in allowed:
            raise Invalid("This SQL has a name that cannot be used. Choose another.", "invalid_sql")
        return source

    confined(parse(to_sql(tree)), table, replace(limits, max_sql_depth=4 * limits.max_sql_depth))


def _check_call(call: Node) -> None:
    name = call["function_name"].lower()
    if call["class"] == "WINDOW" and not all(part.isidentifier() for part in call["qualified_name"]["path"]):
        raise Invalid(f'There is no window function "{name}".', "invalid_sql")
    if functions.is_refused(name):
        raise Invalid(f"{name}() is not available: SQL may read only the rows of objects.", "invalid_sql")


def _check_name(cte: str) -> None:
    """A CTE with such a name could stand in for a table that a row filter reads."""
    if folded(cte).startswith(RESERVED_PREFIX):
        raise Invalid(
            f'A CTE cannot be named "{cte}": names that start with {RESERVED_PREFIX} are reserved.', "invalid_sql"
        )


def _check_source(source: Node) -> None:
    if source["type"] == "TABLE_FUNCTION":
        if (name := function_name(source["function"]) or "") not in functions.TABLE_FUNCTIONS:
            message = f"{name}() is not available. The table functions are range, generate_series and unnest."
            raise Invalid(message, "invalid_sql")
    elif source["type"] not in _PLAIN_SOURCES:
        raise not_one_select()


def _too_deep(limits: Limits) -> Invalid:
    return Invalid(f"The SQL is nested deeper than {limits.describe('max_sql_depth')}.", "invalid_sql")
