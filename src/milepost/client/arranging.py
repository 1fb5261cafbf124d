"""Sorting and filtering of a result, which the server does on top of its SELECT."""

from collections.abc import Iterable
from typing import Any, Literal, NamedTuple


class Sort(NamedTuple):
    column: str
    descending: bool = False


class Filter(NamedTuple):
    column: str
    op: Literal["=", "<>", "<", "<=", ">", ">=", "contains", "null", "not null"]
    value: Any = None


Order = str | Sort | Iterable[str | Sort]
Filters = Filter | Iterable[Filter]


def arrangement(order: Order, filters: Filters) -> dict[str, Any]:
    """The `order` and `filter` of a request."""
    sorts = [order] if isinstance(order, str | Sort) else order
    conditions = [filters] if isinstance(filters, Filter) else filters
    return {
        "order": [(Sort(sort) if isinstance(sort, str) else Sort(*sort))._asdict() for sort in sorts],
        "filter": [Filter(*condition)._asdict() for condition in conditions],
    }
