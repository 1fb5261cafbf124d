"""Which of DuckDB's functions users' SQL may call, and where."""

import re
from functools import cache
from typing import NamedTuple

from milepost.sql.database import cursor
from milepost.sql.syntax import Node, arguments, function_name, integer_constant

TABLE_FUNCTIONS = frozenset({"range", "generate_series", "unnest"})

# They read or change the engine rather than rows.
_ENGINE = re.compile(
    r"current_(setting|database|catalog|schemas?|query|query_id|connection_id|transaction_id)|txid_current|getvariable"
    r"|in_search_path|(next|curr|set)val|setseed|sleep_ms|write_log|stats|vector_type|index_key"
    r"|json_(de)?serialize_\w+|to_aggregate_state|finalize|combine|pg_(?!typeof)\w+|__\w+"
)

# The size of the result follows the value of the argument at this position, not its length.
_SIZE_ARGUMENT = {"repeat": 1, "lpad": 1, "rpad": 1, "list_resize": 1, "array_resize": 1, "bitstring": 1}
_OPTIONAL_SIZE_ARGUMENT = {"to_base": 2, "equi_width_bins": 2, "bar": 3}
_LARGEST_SIZE = 1000


class Catalog(NamedTuple):
    aggregates: frozenset[str]
    volatile: frozenset[str]
    reading_catalogs: frozenset[str]


@cache
def catalog() -> Catalog:
    select = "SELECT lower(function_name), function_type, stability, macro_definition FROM duckdb_functions()"
    rows = cursor().execute(select).fetchall()
    return Catalog(
        frozenset(name for name, kind, _, _ in rows if kind == "aggregate"),
        frozenset(name for name, _, stability, _ in rows if stability == "VOLATILE") - {"error"},
        frozenset(name for name, kind, _, body in rows if kind == "macro" and re.search("SELECT|current_(?!t)", body)),
    )


def is_refused(name: str) -> bool:
    return bool(_ENGINE.fullmatch(name)) or name in catalog().reading_catalogs


def is_unbounded(call: Node) -> bool:
    """True if a few bytes of input could give gigabytes. Such a call may run only in a worker, under its cap."""
    name = function_name(call) or ""
    given: list[Node] = [{}] * bool(call["schema"] and call["schema"] != "main") + arguments(
        call
    )  # as in text.repeat(3)
    if name in ("range", "generate_series"):
        return not all(map(_is_small, given))
    if name in ("printf", "format"):
        template = given[0].get("literal") if given else None
        return not template or bool(re.search(r"[%{][^%{}a-z]*(\d{4}|[*{])", re.sub("{{|%%", "", template["text"])))
    position = _SIZE_ARGUMENT.get(name) or _OPTIONAL_SIZE_ARGUMENT.get(name)
    return position is not None and position < len(given) and not _is_small(given[position])


def _is_small(node: Node) -> bool:
    value = integer_constant(node["child"] if node.get("class") == "CAST" else node)
    return value is not None and abs(value) <= _LARGEST_SIZE
