"""Times each way in and out, at three sizes and on other shapes of rows. Prints tables in Markdown."""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable

import duckdb
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
import shapes
from subject import MEDIA_TYPES, TOKEN, Milepost, encode
from workload import FIELDS, VIEWS, Orders

from milepost.client import Client

SIZES = (1_000, 1_000_000, 10_000_000)
KEY = ["order_id"]


def seconds(work: Callable[[], object], times: int = 1) -> float:
    """The median."""
    spent = []
    for _ in range(times):
        start = time.perf_counter()
        work()
        spent.append(time.perf_counter() - start)
    return statistics.median(spent)


def show(header: Iterable[str], rows: dict[str, list[str]]) -> None:
    header = list(header)
    lines = [header, ["---"] * len(header), *([name, *cells] for name, cells in rows.items())]
    print("".join(f"| {' | '.join(line)} |\n" for line in lines), flush=True)


def command(server: Milepost, *arguments: str) -> None:
    subprocess.run(
        [sys.executable, "-m", "milepost", *arguments], env=server.environment, check=True, capture_output=True
    )


def ways_in() -> None:
    orders, rates = Orders(2), {}
    with Milepost(FIELDS, KEY, VIEWS) as server, Client(server.url, TOKEN) as client:
        server.preload(orders.preload(1_000_000))
        plans = (1, 1000), (100, 1000), (10_000, 30)
        for form in MEDIA_TYPES:
            rates[f"HTTP, {form}"] = [server.rate(orders.changes(*plan), form) for plan in plans]
        server.check_views()
        for name, convert in (("SDK, Arrow", lambda rows: rows), ("SDK, dicts", pa.Table.to_pylist)):
            for batch, count in plans:
                batches = [convert(rows) for rows in orders.changes(batch, count)]
                start = time.perf_counter()
                server.viewer.wait_for([client.write("orders", rows) for rows in batches][-1].commit)
                rates.setdefault(name, []).append(batch * count / (time.perf_counter() - start))
    cells = {name: [f"{rate:,.0f}" for rate in own] for name, own in rates.items()}
    show(["Rows a second", "Batches of 1", "Batches of 100", "Batches of 10,000"], cells)


def at_size(size: int) -> dict[str, str]:
    orders, sql = Orders(3), VIEWS["crosstab"]
    rows = pa.concat_tables(orders.preload(min(size, 1_000_000)) for _ in range(max(size // 1_000_000, 1)))
    figures = {}
    for form, write in (("csv", pyarrow.csv.write_csv), ("parquet", pyarrow.parquet.write_table)):
        with Milepost(FIELDS, KEY, VIEWS) as server:
            write(rows, file := f"{server.folder}/orders.{form}")
            figures[f"`milepost load`, {form}"] = f"{seconds(lambda: command(server, 'load', 'orders', file)):.1f} s"
    with duckdb.connect() as database:
        database.from_arrow(rows).create("orders")
        in_duckdb = seconds(lambda: database.sql(sql).fetchall(), 5)
    with Milepost(FIELDS, KEY, VIEWS) as server:
        server.rate([rows.slice(first, 100_000) for first in range(0, size, 100_000)], "arrow")
        query = json.dumps({"sql": sql}).encode()
        figures["The crosstab as a one-off query"] = _ms(
            seconds(lambda: server.request("POST", "/api/query", query), 5)
        )
        figures["The same in DuckDB, on its own table"] = _ms(in_duckdb)
        figures["Opening it as a live view"] = _ms(seconds(lambda: server.open_viewer(["crosstab"])))
        server.viewer = server.open_viewer(VIEWS)
        figures["Writing 1,000 rows, with eight views"] = _ms(1000 / server.rate(orders.changes(1000, 500), "arrow"))
        bodies = (encode(rows, "json") for rows in orders.changes(1, 200))
        figures["From one row's POST to its frame"] = _ms(statistics.median(_latency(server, body) for body in bodies))
        figures["Memory"] = f"{server.memory_mb():,} MB"
        server.kill()
        figures["Start after `kill -9`"] = f"{server.start():.1f} s"
    return figures


def _latency(server: Milepost, body: bytes) -> float:
    time.sleep(0.06)
    return seconds(lambda: server.viewer.wait_for(server.request("POST", "/api/objects/orders/rows", body)["commit"]))


def _ms(spent: float) -> str:
    return f"{spent * 1000:,.1f} ms" if spent < 0.1 else f"{spent * 1000:,.0f} ms"


def other_shapes() -> None:
    cells = {}
    for name, shape in shapes.SHAPES.items():
        orders = Orders(4)
        with Milepost(shape.fields, list(shape.key), shapes.VIEWS, shape.zone) as server:
            server.preload(shape.change(orders.preload(200_000)))
            for form in ("arrow", "ndjson"):
                batches = [shape.change(rows) for rows in orders.changes(10_000, 20)]
                rate, row_bytes = server.rate(batches, form), len(encode(batches[0], form)) / 10_000
                cells.setdefault(name, []).extend([f"{rate:,.0f}", f"{rate * row_bytes / 1e6:,.0f}"])
            server.check_views()
    show(["Shape", "Arrow, rows a second", "MB a second", "NDJSON, rows a second", "MB a second"], cells)


def starts() -> None:
    with tempfile.TemporaryDirectory() as cache, Milepost(FIELDS, KEY, VIEWS, NUMBA_CACHE_DIR=cache) as server:
        server.kill()
        spent = {
            "`milepost --help`": seconds(lambda: command(server, "--help"), 9),
            "The first start, which compiles": server.start_seconds,
            "A later start": server.start(),
        }
    show(["", "Seconds"], {name: [f"{value:.2f}"] for name, value in spent.items()})


def main() -> None:
    starts()
    ways_in()
    other_shapes()
    by_size = [at_size(size) for size in SIZES]
    show(["", *(f"{size:,} rows" for size in SIZES)], {name: [each[name] for each in by_size] for name in by_size[0]})


if __name__ == "__main__":
    main()
