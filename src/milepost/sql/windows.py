"""What window functions have in common, and when only the first few rows of each partition matter."""

from collections.abc import Mapping, Sequence

from milepost.sql.logical import Sort, symbol_of
from milepost.sql.syntax import Node, fingerprint, sort_direction

# How many rows pass, beyond the number that the row number is compared with.
_AT_MOST = {"COMPARE_LESSTHANOREQUALTO": 0, "COMPARE_EQUAL": 0, "COMPARE_LESSTHAN": -1}
_MIRRORED = {"COMPARE_GREATERTHANOREQUALTO": 0, "COMPARE_EQUAL": 0, "COMPARE_GREATERTHAN": -1}


def shared_partition(windows: Sequence[Node]) -> list[Node]:
    others = [{fingerprint(node) for node in window["partitions"]} for window in windows]
    return [node for node in windows[0]["partitions"] if all(fingerprint(node) in other for other in others)]


def top_rows(windows: Mapping[str, Node], where: Sequence[Node]) -> tuple[list[Sort], int] | None:
    """The order and count, if the one window is a row number that the conditions keep small."""
    (symbol, window), *others = windows.items()
    if others or window["function_name"].lower() != "row_number" or not window["orders"] or window["arg_orders"]:
        return None
    for condition in where:
        for number, bound, extras in (("left", "right", _AT_MOST), ("right", "left", _MIRRORED)):
            if condition["type"] in extras and symbol_of(condition[number]) == symbol:
                constant = condition[bound]["child"] if condition[bound]["class"] == "CAST" else condition[bound]
                text = (constant.get("literal") or {}).get("text", "")
                if text.isdecimal() and int(text) < 1 << 31:
                    order = [Sort(each["expression"], *sort_direction(each)) for each in window["orders"]]
                    return order, max(int(text) + extras[condition["type"]], 0)
    return None
