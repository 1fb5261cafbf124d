"""A reader's own sorting and filtering of a result, as a SELECT around it."""

import re
from collections.abc import Sequence
from decimal import Decimal
from typing import Any, Literal

from msgspec import Struct

from milepost.errors import Invalid, did_you_mean
from milepost.sql.inlining import constant
from milepost.sql.syntax import Node, column, expression, parse
from milepost.sql.types import Column

_TESTS = {
    "contains": "contains(lower(CAST($column AS VARCHAR)), lower(CAST($value AS VARCHAR)))",
    "null": "$column IS NULL",
    "not null": "$column IS NOT NULL",
}
_MOST = 32
_NUMBER = re.compile(r"-?[0-9]{1,38}(\.[0-9]{1,38})?")


class Sort(Struct, frozen=True, forbid_unknown_fields=True):
    column: str
    descending: bool = False


class Filter(Struct, frozen=True, forbid_unknown_fields=True):
    column: str
    op: Literal["=", "<>", "<", "<=", ">", ">=", "contains", "null", "not null"]
    value: Any = None


def refined(tree: Node, columns: Sequence[Column], order: Sequence[Sort], filters: Sequence[Filter]) -> Node:
    """Columns are taken by position, since a result's names may repeat. Without `order`, its own order stays."""
    if len(order) + len(filters) > _MOST:
        raise Invalid(f"Sort and filter by at most {_MOST} things.", "invalid_parameter")
    names = [each.name for each in columns]
    plain = [f"c{position}" for position in range(len(names))]

    def reference(name: str) -> Node:
        if name not in names:
            hint = did_you_mean(name, names) or f" It has: {', '.join(names)}."
            raise Invalid(f'The result has no column "{name}".{hint}', "invalid_parameter")
        return {**column(""), "column_names": ["result", plain[names.index(name)]]}

    select = parse(f"SELECT 1 FROM (SELECT 1) AS result({', '.join(plain)}) ORDER BY 1")
    (modifier,), where = select["modifiers"], None
    for each in filters:
        test = _TESTS.get(each.op, f"$column {each.op} $value")
        subject, value = reference(each.column), each.value
        is_number = columns[names.index(each.column)].type.startswith(("integer", "decimal"))
        if is_number and each.op != "contains" and isinstance(value, str) and _NUMBER.fullmatch(value):
            value = Decimal(value) if "." in value else int(value)  # as text, it would be rounded to the column's type
        condition = expression(test, column=subject, value=constant(value))
        where = expression("$a AND $b", a=where, b=condition) if where else condition
    orders = [
        {
            **modifier["orders"][0],
            "type": "DESCENDING" if each.descending else "ASCENDING",
            "expression": reference(each.column),
        }
        for each in order
    ]
    return {
        **select,
        "select_list": [
            {**column(own), "column_names": ["result", own], "alias": name}
            for own, name in zip(plain, names, strict=True)
        ],
        "from_table": {**select["from_table"], "subquery": {"node": tree, "named_param_map": []}},
        "where_clause": where,
        "modifiers": [{**modifier, "orders": orders}] if orders else [],
    }
