"""Each operator alone: what a write costs as the object grows, and what opening a view costs. Prints Markdown."""

import statistics
import threading
import time

import duckdb
from interfaces import seconds, show
from subject import Milepost, encode
from workload import FIELDS, JOINED_VIEWS, VIEWS, Orders, customers, recent

SIZES = (1_000_000, 10_000_000)
OPERATORS = {
    "Filter": VIEWS["held_list"],
    "Sum, average": VIEWS["crosstab"],
    "Min, max": VIEWS["extremes"],
    "Distinct count": VIEWS["buyers"],
    "Variance": "SELECT product, stddev(amount) FROM orders GROUP BY product",
    "Percentile": JOINED_VIEWS["p95"],
    "Order, limit": "SELECT order_id, amount FROM orders ORDER BY amount DESC LIMIT 100",
    "Inner join": JOINED_VIEWS["by_tier"],
    "Full self-join": "SELECT b.region, count(*) FROM orders a FULL JOIN orders b USING (order_id) GROUP BY 1",
    "Anti join": "SELECT region, count(*) FROM orders"
    " ANTI JOIN (FROM customers WHERE tier = 'new') USING (customer) GROUP BY 1",
    "Union": "SELECT count(*) FROM (SELECT customer FROM orders UNION SELECT customer FROM customers)",
    "Top 3 a group": JOINED_VIEWS["top_three"],
    "Regroup, of one row a group": "SELECT count(*)"
    " FROM (SELECT order_id, bool_or(amount > 5) AS b FROM orders GROUP BY 1) WHERE b",
    "Sliding window": JOINED_VIEWS["last_hour"],
}
# A count beside the view makes sure that every write gives a frame.
NAMED = {f"view{number}": sql for number, sql in enumerate(OPERATORS.values())} | {
    "count": "SELECT count(*) FROM orders"
}


def post(server: Milepost, body: bytes) -> int:
    return server.request("POST", "/api/objects/orders/rows", body, "arrow")["commit"]


def open_under_writes(server: Milepost, view: str, body: bytes) -> tuple[float, float]:
    """Seconds to open it, and the longest that a one-row write took meanwhile."""
    opening = threading.Thread(target=lambda: setattr(server, "viewer", server.open_viewer([view, "count"])))
    start, longest = time.perf_counter(), 0.0
    opening.start()
    while opening.is_alive():
        longest = max(longest, seconds(lambda: post(server, body)))
        opening.join(0.02)
    return time.perf_counter() - start, longest


def at_size(size: int) -> dict[str, tuple[float, float, float]]:
    orders, figures = Orders(5), {}
    with Milepost(FIELDS, ["order_id"], NAMED) as server:
        for _ in range(size // 100_000):
            post(server, encode(recent(orders.preload(100_000)), "arrow"))
        for name, view in zip(OPERATORS, NAMED, strict=False):
            server.restart()  # so that the last view is gone
            one_row, *bodies = (encode(recent(next(orders.changes(n, 1))), "arrow") for n in (1, *[1000] * 60))
            post(server, one_row)
            server.request("POST", "/api/explain", b'{"view": "count"}')  # the first plan loads DuckDB's catalog
            opened, longest = open_under_writes(server, view, one_row)
            if server.request("POST", "/api/explain", f'{{"view": "{view}"}}'.encode())["mode"] != "incremental":
                raise AssertionError(f"{name} is rerun")
            figures[name] = statistics.median(write_seconds(server, body) for body in bodies), opened, longest
    return figures


def write_seconds(server: Milepost, body: bytes) -> float:
    time.sleep(0.015)  # the views' thread rests after a step
    return seconds(lambda: server.viewer.wait_for(post(server, body)))


def in_duckdb() -> dict[str, float]:
    with duckdb.connect() as database:
        database.from_arrow(recent(Orders(5).preload(SIZES[0]))).create("orders")
        database.from_arrow(customers()).create("customers")
        return {name: seconds(lambda sql=sql: database.sql(sql).fetchall(), 3) for name, sql in OPERATORS.items()}


def main() -> None:
    theirs, (small, large) = in_duckdb(), map(at_size, SIZES)
    cells = {}
    for name in OPERATORS:
        write, opened, longest = small[name]
        writes = [f"{write * 1000:.1f}", f"{large[name][0] * 1000:.1f} ({large[name][0] / write:.1f}x)"]
        cells[name] = [*writes, *(f"{each * 1000:,.0f}" for each in (opened, theirs[name], longest))]
    show(
        ["Milliseconds", "Write, 1M rows", "Write, 10M rows", "Open, 1M rows", "DuckDB", "Longest write meanwhile"],
        cells,
    )


if __name__ == "__main__":
    main()
