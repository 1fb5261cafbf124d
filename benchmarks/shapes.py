"""Rows of other shapes than the orders', each with two views: a grouping and a top ten."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from workload import FIELDS

VIEWS = {
    "totals": "SELECT region, count(*) AS n, sum(amount) AS total, max(amount) AS most FROM orders GROUP BY region",
    "largest": "SELECT order_id, amount FROM orders ORDER BY amount DESC, order_id LIMIT 10",
}


class Shape(NamedTuple):
    change: Callable[[pa.Table], pa.Table]
    fields: dict[str, str] = FIELDS
    key: tuple[str, ...] = ("order_id",)
    zone: str = "UTC"


def _with(rows: pa.Table, **columns: pa.Array) -> pa.Table:
    return pa.table({name: rows[name] for name in rows.column_names} | columns)


def _half_null(rows: pa.Table) -> pa.Table:
    rng = np.random.default_rng(len(rows))
    return _with(rows, **{name: pc.if_else(rng.random(len(rows)) < 0.5, rows[name], None) for name in list(FIELDS)[1:]})


_MORE = {f"field_{n}": list(FIELDS)[1 + n % 6] for n in range(92)}

SHAPES = {
    "Orders": Shape(lambda rows: rows),
    "Decimals, in Europe/Amsterdam": Shape(
        lambda rows: _with(rows, amount=rows["amount"].cast(pa.decimal128(12, 2))),
        FIELDS | {"amount": "decimal(12,2)"},
        zone="Europe/Amsterdam",
    ),
    "A key of three fields": Shape(lambda rows: rows, key=("order_id", "region", "quantity")),
    "One hot key": Shape(lambda rows: _with(rows, order_id=pa.repeat("PO-1", len(rows)))),
    "Half the values NULL": Shape(_half_null),
    "Long, non-ASCII text": Shape(
        lambda rows: _with(rows, customer=pc.binary_join_element_wise(rows["customer"], "größte 注文 " * 60, " "))
    ),
    "100 fields": Shape(
        lambda rows: _with(rows, **{name: rows[like] for name, like in _MORE.items()}),
        FIELDS | {name: FIELDS[like] for name, like in _MORE.items()},
    ),
}
