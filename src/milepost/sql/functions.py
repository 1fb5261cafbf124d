"""Which of DuckDB's functions users' SQL may call, and where."""

import math
import re
from functools import cache
from typing import NamedTuple

from milepost.sql.database import cursor
from milepost.sql.plan import NotIncremental
from milepost.sql.syntax import Node, arguments, children, function_name, integer_constant

TABLE_FUNCTIONS = frozenset({"range", "generate_series", "unnest"})

# They read or change the engine rather than rows.
_ENGINE = re.compile(
    r"current_(setting|database|catalog|schemas?|query|query_id|connection_id|transaction_id)|txid_current|getvariable"
    r"|in_search_path|(next|curr|set)val|setseed|sleep_ms|write_log|stats|vector_type|index_key"
    r"|json_(de)?serialize_\w+|to_aggregate_state|finalize|combine|pg_(?!typeof)\w+|__\w+"
)

# The size of the result follows the value of the argument at this position, not its length.
_SIZE_ARGUMENT = {
    **dict.fromkeys(("repeat", "lpad", "rpad", "list_resize", "array_resize", "bitstring"), 1),
    "to_base": 2,
    "equi_width_bins": 2,
    "bar": 3,
}
_REPLACERS = ("replace", "regexp_replace")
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


def refuse_unbounded(tree: Node) -> None:
    """A call through which a few bytes could become gigabytes may run only in a worker."""
    _growth(tree)


def _growth(node: Node) -> float:
    """At most how many times larger than its inputs a value can be. Calls within calls multiply."""
    inner = [_growth(child) for child in children(node)]
    if not (name := function_name(node)):
        return max(inner, default=1)
    repeats_inner = name in _REPLACERS or any(each["class"] == "LAMBDA" for each in arguments(node))
    growth = _own_growth(name, node) * (math.prod(inner) if repeats_inner else max(inner, default=1))
    if growth > _LARGEST_SIZE:
        raise NotIncremental(f"{name}() where it might make a value over 1,000 times the size of its input")
    return growth


def _own_growth(name: str, call: Node) -> float:
    given: list[Node] = [{}] * bool(call["schema"] and call["schema"] != "main") + arguments(call)  # text.repeat(3)
    texts = [(each.get("literal") or {}).get("text") for each in given]
    if name in ("range", "generate_series"):
        return max(map(_size, given), default=1)
    if name in ("printf", "format") and texts:
        wide = texts[0] is None or re.search(r"[%{][^%{}a-z]*(\d{4}|[*{])", re.sub("{{|%%", "", texts[0]))
        return math.inf if wide else 1
    if name in _REPLACERS and len(texts) > 2:
        return _LARGEST_SIZE if texts[2] is None else max(len(texts[2]) / max(len(texts[1] or ""), 1), 1)
    if name in ("list_reduce", "array_reduce", "reduce"):  # each round may double what the last one made
        return math.inf
    position = _SIZE_ARGUMENT.get(name, len(given))
    return _size(given[position]) if position < len(given) else 1


def _size(node: Node) -> float:
    value = integer_constant(node["child"] if node.get("class") == "CAST" else node)
    return math.inf if value is None else max(abs(value), 1)
