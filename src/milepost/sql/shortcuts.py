"""Cheaper spellings of common expressions. DuckDB still evaluates them, to the same values.

Its calendar library takes about 200 ns a row, which would be most of the cost of a view by the minute.
"""

import pyarrow as pa

from milepost.formats.arrow_types import TIMESTAMP
from milepost.sql.syntax import Node, arguments, expression, function_name, rewrite

_MICROS = {"second": 1_000_000, "minute": 60_000_000, "hour": 3_600_000_000, "day": 86_400_000_000}

# Since 1973 every zone has been a whole number of minutes from UTC.
_TRUNCATED = """
CASE WHEN epoch_us($time) >= 94694400000000
THEN make_timestamptz(epoch_us($time) // {micros} * {micros}) ELSE $call END
"""


def with_shortcuts(tree: Node, source: pa.Schema, zone: str) -> Node:
    def shortcut(node: Node) -> Node | None:
        if function_name(node) not in ("date_trunc", "datetrunc") or len(node["arguments"]) != 2:
            return None
        part, time = arguments(node)
        micros = _MICROS.get(part.get("literal", {}).get("text", "").lower())
        name = ".".join(time.get("column_names", ()))
        if not micros or name not in source.names or source.field(name).type != TIMESTAMP:
            return None
        if micros > _MICROS["minute"] and zone != "UTC":
            return None
        return {**expression(_TRUNCATED.format(micros=micros), time=time, call=node), "alias": node["alias"]}

    return rewrite(tree, shortcut)
