"""A user's SQL, checked: one SELECT over known, unqualified tables, that calls nothing it should not."""

from collections.abc import Mapping
from dataclasses import dataclass

from milepost.definitions.names import RESERVED_PREFIX
from milepost.definitions.schema import ObjectSchema
from milepost.errors import Invalid, did_you_mean
from milepost.limits import Limits
from milepost.sql import functions
from milepost.sql.syntax import Node, children, function_name, not_one_select, parse, walk

_QUERY_NODES = ("SELECT_NODE", "SET_OPERATION_NODE", "RECURSIVE_CTE_NODE")
_PLAIN_SOURCES = ("JOIN", "SUBQUERY", "EMPTY", "EXPRESSION_LIST", "PIVOT")
_ASCII_LOWER = str.maketrans("ABCDEFGHIJKLMNOPQRSTUVWXYZ", "abcdefghijklmnopqrstuvwxyz")


def folded(name: str) -> str:
    """DuckDB ignores the case of ASCII letters in names, and of no others."""
    return name.translate(_ASCII_LOWER)


@dataclass(frozen=True)
class Statement:
    sql: str
    tree: Node
    tables: Mapping[str, ObjectSchema]  # those that it reads

    @classmethod
    def check(cls, sql: str, known: Mapping[str, ObjectSchema], limits: Limits) -> "Statement":
        if len(sql.encode()) > limits.max_sql_bytes:
            raise Invalid(f"The SQL has more bytes than {limits.describe('max_sql_bytes')}.", "invalid_sql")
        if "\0" in sql:
            raise Invalid("The SQL holds a NUL character. Write chr(0) instead.", "invalid_sql")
        checker = _Checker(known, limits.max_sql_depth)
        try:
            checker.visit(tree := parse(sql), frozenset(), 0)
        except RecursionError:
            message = f"The SQL is nested deeper than {limits.describe('max_sql_depth')}."
            raise Invalid(message, "invalid_sql") from None
        return cls(sql, tree, checker.tables)

    @property
    def zone(self) -> str:
        """That of the toolboxes that it reads, if they agree."""
        zones = {schema.timezone for name, schema in self.tables.items() if not name.startswith(RESERVED_PREFIX)}
        return zones.pop() if len(zones) == 1 else "UTC"

    @property
    def parameters(self) -> list[str]:
        return list(dict.fromkeys(node["identifier"] for node in walk(self.tree) if node.get("class") == "PARAMETER"))

    def columns_read(self, table: str) -> list[int]:
        """The fields that it might use. At least one, so that rows can be counted."""
        fields = self.tables[table].field_names
        nodes = list(walk(self.tree))
        rows = {folded(node["alias"] or node["table_name"]) for node in nodes if node.get("type") == "BASE_TABLE"}
        named: set[str] = set()
        for node in nodes:
            path = node["qualified_name"]["path"][:-1] if function_name(node) else node.get("column_names", ())
            by_position = node.get("class") in ("STAR", "POSITIONAL_REFERENCE") or node.get("column_name_alias")
            implied = node.get("type") == "PIVOT" or node.get("ref_type") == "NATURAL"
            if by_position or implied or (path and folded(path[-1]) in rows):
                return list(range(len(fields)))
            named.update(map(folded, (*path, *node.get("using_columns", ()))))
        return [index for index, name in enumerate(fields) if folded(name) in named] or [0]


class _Checker:
    def __init__(self, known: Mapping[str, ObjectSchema], max_depth: int) -> None:
        self._known = {folded(name): schema for name, schema in known.items()}
        self._max_depth = max_depth
        self.tables: dict[str, ObjectSchema] = {}

    def visit(self, node: Node, ctes: frozenset[str], depth: int) -> None:
        """`ctes` follows DuckDB's scopes: a name that is no CTE here might reach one of DuckDB's own views."""
        is_source = "sample" in node and "alias" in node
        depth += "class" in node or "cte_map" in node or is_source
        if depth > self._max_depth:
            raise RecursionError
        if "cte_map" in node:
            if node["type"] not in _QUERY_NODES:
                raise not_one_select()
            for cte in node["cte_map"]["map"]:
                self.visit(cte["value"], ctes, depth)
                ctes |= {folded(cte["key"])}
        elif is_source:
            self._check_source(node, ctes)
        elif (name := function_name(node)) and functions.is_refused(name):
            raise Invalid(f"{name}() is not available: SQL may read only the rows of objects.", "invalid_sql")
        for child in children(node):
            if node.get("type") == "RECURSIVE_CTE_NODE" and child is node["right"]:
                self.visit(child, ctes | {folded(node["cte_name"])}, depth)
            elif child is not node.get("cte_map"):
                self.visit(child, ctes, depth)

    def _check_source(self, source: Node, ctes: frozenset[str]) -> None:
        if source["type"] == "BASE_TABLE":
            name = ".".join(source["qualified_name"]["path"])
            qualified = len(source["qualified_name"]["path"]) > 1
            if folded(name) in ctes and not qualified:
                return
            if qualified or folded(name) not in self._known:
                hint = did_you_mean(source["table_name"], (schema.name for schema in self._known.values()))
                raise Invalid(f'There is no table "{name}".{hint or " Define it in a toolbox."}', "unknown_table")
            schema = self._known[folded(name)]
            self.tables[schema.name] = schema
        elif source["type"] == "TABLE_FUNCTION":
            if (name := function_name(source["function"]) or "") not in functions.TABLE_FUNCTIONS:
                message = f"{name}() is not available. The table functions are range, generate_series and unnest."
                raise Invalid(message, "invalid_sql")
        elif source["type"] not in _PLAIN_SOURCES:
            raise not_one_select()
