"""DuckDB's syntax tree, as the JSON that it serialises to. No tree is ever edited in place."""

import string
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import Any

import msgspec

from milepost.errors import Invalid
from milepost.sql.database import as_user_errors, cursor

Node = dict[str, Any]

_local = threading.local()
_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)

# Each level of SQL takes about a dozen frames in `rewrite`.
sys.setrecursionlimit(max(sys.getrecursionlimit(), 5000))


def folded(name: str) -> str:
    """DuckDB ignores the case of ASCII letters in names, and of no others."""
    return name.translate(_ASCII_LOWER)


def parse(sql: str) -> Node:
    """The query node of one SELECT. Raises RecursionError if it is nested far too deep."""
    reply = msgspec.json.decode(_call("json_serialize_sql", sql))
    if reply["error"] and "expression depth" in reply["error_message"]:
        raise RecursionError
    if reply["error"] and reply["error_type"] == "parser":
        raise Invalid(f"{_position(sql, reply.get('position'))}{reply['error_message']}", "invalid_sql")
    if reply["error"] and "Only SELECT" not in reply["error_message"]:
        raise Invalid(reply["error_message"], "invalid_sql")
    if reply["error"] or len(reply["statements"]) != 1:
        raise not_one_select()
    node: Node = reply["statements"][0]["node"]
    return node


def not_one_select() -> Invalid:
    return Invalid("SQL must be exactly one SELECT. To change rows, write them to their object.", "invalid_sql")


def to_sql(query: Node) -> str:
    return _call("json_deserialize_sql", msgspec.json.encode({"statements": [{"node": query}]}).decode())


def expression_sql(expression: Node) -> str:
    return _spelled(fingerprint(expression))


@lru_cache(maxsize=4096)
def _spelled(expression_json: bytes) -> str:
    return to_sql({**_template("1"), "select_list": [msgspec.json.decode(expression_json)]}).removeprefix("SELECT ")


def expression(template: str, **parts: Node) -> Node:
    """Builds an expression from trusted text, with a subtree for each `$name`."""

    def fill(node: Node) -> Node | None:
        return {**parts[node["identifier"]], "alias": node["alias"]} if node["class"] == "PARAMETER" else None

    return rewrite(_template(template)["select_list"][0], fill)


def text_constant(text: str) -> Node:
    return {**expression("''"), "literal": {"kind": "STRING", "text": text}}


def column(name: str) -> Node:
    return {"class": "COLUMN_REF", "type": "COLUMN_REF", "alias": "", "column_names": [name]}


def arguments(call: Node) -> list[Node]:
    return [argument["expression"] for argument in call["arguments"]]


def function_name(node: Node) -> str | None:
    return str(node["function_name"]).lower() if node.get("class") == "FUNCTION" else None


def integer_constant(node: Node) -> int | None:
    literal = node.get("literal") or {}
    return int(literal["text"]) if literal.get("kind") == "INTEGER" else None


def sort_direction(order: Node) -> tuple[bool, bool]:
    """Whether it is descending, and whether nulls come first."""
    return order["type"] == "DESCENDING", order["null_order"].replace("_", " ") == "NULLS FIRST"


def children(node: Node) -> Iterator[Node]:
    pending: list[Any] = list(node.values())
    for value in pending:
        if isinstance(value, dict):
            yield value
        elif isinstance(value, list):
            pending.extend(value)


def walk(node: Node) -> Iterator[Node]:
    pending = [node]
    for each in pending:
        yield each
        pending.extend(children(each))


def rewrite(tree: Node, replace: Callable[[Node], Node | None]) -> Node:
    """Offers each expression to `replace`, outermost first. A replacement is not entered."""
    if "class" in tree and (replacement := replace(tree)) is not None:
        return replacement
    return map_children(tree, lambda child: rewrite(child, replace))


def map_children(node: Node, change: Callable[[Node], Node]) -> Node:
    def mapped(value: Any) -> Any:
        if isinstance(value, dict):
            return change(value)
        return [mapped(item) for item in value] if isinstance(value, list) else value

    return {key: mapped(value) for key, value in node.items()}


def fingerprint(node: Node) -> bytes:
    """Equal for expressions that differ only in their alias and in where they stand."""

    def bare(each: Node) -> Node:
        return map_children({key: value for key, value in each.items() if not key.startswith("query_location")}, bare)

    return msgspec.json.encode(bare({**node, "alias": ""}), order="sorted")


def conjuncts(condition: Node) -> Sequence[Node]:
    if condition["type"] != "CONJUNCTION_AND":
        return [condition]
    return [part for child in condition["children"] for part in conjuncts(child)]


@lru_cache(maxsize=256)
def _template(expression_text: str) -> Node:
    return parse(f"SELECT {expression_text}")


def _call(function: str, argument: str) -> str:
    if not hasattr(_local, "cursor"):
        _local.cursor = cursor()
    with as_user_errors():
        result: str = _local.cursor.execute(f"SELECT {function}($1::VARCHAR)", [argument]).fetchall()[0][0]
    return result


def _position(sql: str, offset: str | None) -> str:
    if offset is None:
        return ""
    lines = sql.encode()[: int(offset)].decode(errors="ignore").split("\n")
    return f"SQL line {len(lines)}, column {len(lines[-1]) + 1}: "
