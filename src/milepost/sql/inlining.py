"""Parameters and the clock, written into the tree as constants. A value never passes through SQL text unquoted."""

from collections.abc import Callable, Collection, Mapping
from decimal import Decimal
from typing import Any

from milepost.definitions.model import Parameter
from milepost.errors import Invalid, nearest
from milepost.formats.replies import reply_column
from milepost.formats.values import convert_value
from milepost.sql.syntax import (
    Node,
    arguments,
    expression,
    expression_sql,
    folded,
    function_name,
    map_children,
    text_constant,
    walk,
)
from milepost.sql.types import sql_type

_CLOCK_CALLS = {
    **dict.fromkeys(("now", "transaction_timestamp", "get_current_timestamp"), "$now"),
    **dict.fromkeys(("today", "current_date"), "CAST($now AS DATE)"),
    "current_localtimestamp": "CAST($now AS TIMESTAMP)",
    "current_localtime": "CAST(CAST($now AS TIMESTAMP) AS TIME)",
    "get_current_time": "CAST($now AS TIMETZ)",
}
_CLOCK_CALLS_OF_ONE = {"age": "age(CAST(CAST($now AS DATE) AS TIMESTAMPTZ), $x)", "ago": "$now - CAST($x AS INTERVAL)"}
_CLOCK_WORDS = {
    "current_timestamp": "now",
    "current_date": "today",
    "localtimestamp": "current_localtimestamp",
    "localtime": "current_localtime",
    "current_time": "get_current_time",
}


class MissingAttribute(Exception):
    pass


def parameters_in(tree: Node) -> list[str]:
    return list(dict.fromkeys(node["identifier"] for node in walk(tree) if node.get("class") == "PARAMETER"))


def with_parameters(tree: Node, values: Mapping[str, Any], declared: Mapping[str, Parameter] | None, zone: str) -> Node:
    """Without declarations, as in one-off SQL, a value has the type that its JSON suggests."""
    used = parameters_in(tree)
    known = {folded(name): name for name in (used if declared is None else declared)}
    given = {folded(name): value for name, value in values.items()}
    constants = {}
    for name in map(folded, used):
        if name not in known:
            raise Invalid(f'The SQL uses ${name}. Declare it under "parameters", with a type.', "invalid_parameter")
        parameter = declared[known[name]] if declared else None
        if name not in given and (parameter is None or parameter.required):
            near = nearest(name, (each for each in values if folded(each) not in known))
            hint = f' There is no parameter "{near}". Did you mean "{known[name]}"?' if near else ""
            raise Invalid(f'Give a value for the parameter "{known[name]}".{hint}', "invalid_parameter")
        try:
            constants[name] = (
                _typed(given.get(name, parameter.default), parameter, zone) if parameter else constant(given[name])
            )
        except Invalid as error:
            raise Invalid(f'Parameter "{known[name]}": {error.message}', "invalid_parameter") from None
    if not constants:
        return tree
    return _replace(tree, lambda n: constants[folded(n["identifier"])] if n["class"] == "PARAMETER" else None)


def with_attributes(tree: Node, attributes: Mapping[str, str], required: bool = False) -> Node:
    """Replaces user_attribute(). A missing attribute is null, unless it is `required`."""

    def replacement(node: Node) -> Node | None:
        if function_name(node) != "user_attribute":
            return None
        literals = [each.get("literal") or {} for each in arguments(node)]
        if [literal.get("kind") for literal in literals] != ["STRING"]:
            raise Invalid("user_attribute() takes one name in quotes, as in user_attribute('region').", "invalid_sql")
        if (value := attributes.get(literals[0]["text"])) is None and required:
            raise MissingAttribute
        return expression("CAST($value AS VARCHAR)", value=constant(value))

    return _replace(tree, replacement) if any(function_name(n) == "user_attribute" for n in walk(tree)) else tree


def instant(micros: int) -> Node:
    return expression("make_timestamptz(CAST($micros AS BIGINT))", micros=text_constant(str(micros)))


def with_clock(tree: Node, fields: Collection[str], moment: Node) -> Node:
    """Gives the same tree if it does not read the clock. A field hides a word such as `current_date`."""

    def replacement(node: Node) -> Node | None:
        if node["class"] == "COLUMN_REF":
            word = folded(".".join(node["column_names"]))
            is_clock = word in _CLOCK_WORDS and word not in fields
            return expression(_CLOCK_CALLS[_CLOCK_WORDS[word]], now=moment) if is_clock else None
        name = function_name(node)
        if name in _CLOCK_CALLS:
            return expression(_CLOCK_CALLS[name], now=moment)
        if name in _CLOCK_CALLS_OF_ONE and len(given := arguments(as_plain_call(node))) == 1:
            return expression(_CLOCK_CALLS_OF_ONE[name], now=moment, x=_replace(given[0], replacement))
        return None

    replaced = _replace(tree, replacement)
    return tree if replaced == tree else replaced


def as_plain_call(call: Node) -> Node:
    """`text.upper()` as `upper(text)`. The parser takes `text` for a schema."""
    *qualifier, name = call["qualified_name"]["path"]
    if not qualifier or qualifier[-1] == "main":
        return call
    subject = {"name": "", "expression": {**expression("subject"), "column_names": qualifier}}
    plain = {"schema": "", "catalog": "", "qualified_name": {"path": [name]}}
    return {**call, **plain, "arguments": [subject, *call["arguments"]]}


def _replace(node: Node, replacement: Callable[[Node], Node | None]) -> Node:
    """Like `rewrite`, but every column keeps the name that it would have had."""
    if "class" in node and (new := replacement(node)):
        return {**new, "alias": node["alias"]}
    return keeping_names(node, map_children(node, lambda child: _replace(child, replacement)))


def keeping_names(node: Node, changed: Node) -> Node:
    """`changed` must be a fresh copy of the node."""
    for index, old in enumerate(node.get("select_list", ())):
        item = changed["select_list"][index]
        if not item["alias"] and item != old and old["class"] != "STAR":
            changed["select_list"][index] = {**item, "alias": expression_sql(old)}
    return changed


def _typed(value: Any, parameter: Parameter, zone: str) -> Node:
    if isinstance(value, list | dict):
        raise Invalid(f"it takes one {parameter.type} value.")
    (value,) = reply_column(convert_value(value, parameter.type, zone))
    if parameter.type.kind == "integer":  # as narrow as it fits, like a number in the SQL, so that `day + $n` binds
        return expression("CAST(NULL AS INTEGER)") if value is None else constant(int(str(value)))
    text = expression("NULL") if value is None else constant(str(value))
    return expression(f"CAST($value AS {sql_type(parameter.type)})", value=text)


def constant(value: Any) -> Node:
    if isinstance(value, str):
        if "\0" in value:
            raise Invalid("text in a parameter cannot hold a NUL character.")
        return text_constant(value)
    if value is None or isinstance(value, bool):
        return expression("NULL" if value is None else str(value))
    if isinstance(value, list):
        return {**expression("list_value()"), "arguments": [{"name": "", "expression": constant(v)} for v in value]}
    if isinstance(value, dict):
        raise Invalid("give text, a number, a boolean, null or a list of those.")
    if isinstance(value, Decimal):  # as if it stood in the SQL.
        literal = {**expression("0.0"), "literal": {"kind": "NUMERIC", "text": str(value)}}
        return literal if "." in str(value) else expression("CAST($value AS DOUBLE)", value=text_constant(str(value)))
    bits = value.bit_length() if isinstance(value, int) else 128
    number_type = "INTEGER" if bits < 32 else "BIGINT" if bits < 64 else "HUGEINT" if bits < 128 else "DOUBLE"
    return expression(f"CAST($value AS {number_type})", value=text_constant(str(value)))
