"""A reader's own sorting and filtering of a result, as a SELECT around it."""

from collections.abc import Sequence
from typing import Any, Literal

from msgspec import Struct

from milepost.errors import Invalid, did_you_mean
from milepost.sql.inlining import constant
from milepost.sql.syntax import Node, column, expression, parse

_TESTS = {
    "contains": "contains(lower(CAST($column AS VARCHAR)), lower(CAST($value AS VARCHAR)))",
    "null": "$column IS NULL",
    "not null": "$column IS NOT NULL",
}
_MOST = 32


class Sort(Struct, frozen=True, forbid_unknown_fields=True):
    column: str
    descending: bool = False


class Filter(Struct, frozen=True, forbid_unknown_fields=True):
    column: str
    op: Literal["=", "<>", "<", "<=", ">", ">=", "contains", "null", "not null"]
    value: Any = None


def refined(tree: Node, names: Sequence[str], order: Sequence[Sort], filters: Sequence[Filter]) -> Node:
    """Columns are taken by position, since a result's names may repeat."""
    if len(order) + len(filters) > _MOST:
        raise Invalid(f"Sort and filter by at most {_MOST} things.", "invalid_parameter")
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
        condition = expression(test, column=reference(each.column), value=constant(each.value))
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
