"""Runs the orders workload on a peer, and prints its rows a second as JSON.

A batch counts once the peer has taken it and its views are current.
"""

import argparse
import io
import json
import os
import resource
import threading
import time
from contextlib import ExitStack
from typing import Any

import numpy as np
import pyarrow as pa
from servers import free_port, postgres
from workload import WARM_UP_BATCH, Orders, batches_for, customers, recent

COLUMNS = (
    "order_id text PRIMARY KEY, customer text, region text, product text, status text,"
    " quantity int, amount float8, updated_at timestamp"
)


class Deephaven:
    """In process, not durable, all eight views. Needs deephaven-server and JAVA_HOME (Java 17)."""

    def __init__(self, first: pa.Table, joined: bool) -> None:
        from deephaven_server import Server

        flags = ["-Xmx8g", "-Dhttp.host=127.0.0.1", "-DPeriodicUpdateGraph.targetCycleDurationMillis=0"]
        Server(host="127.0.0.1", port=free_port(), jvm_args=flags).start()
        from deephaven.stream.table_publisher import table_publisher
        from deephaven.table_listener import listen

        rows = self.encode(first)
        feed, self.publisher = table_publisher("orders", {c.name: c.data_type for c in rows.columns})
        orders = feed.last_by("order_id")
        self.views = _joined_views(orders) if joined else _views(orders)
        self.graph, self.ticked = orders.update_graph, threading.Event()
        self.listener = listen(feed.count_by("n"), lambda update, replay: self.ticked.set())
        self.push(rows)

    def encode(self, rows: pa.Table) -> Any:
        from deephaven import arrow

        return arrow.to_table(rows.set_column(7, "updated_at", rows["updated_at"].cast(pa.timestamp("ns", "UTC"))))

    def push(self, rows: Any) -> None:
        from deephaven.update_graph import exclusive_lock

        self.ticked.clear()
        self.publisher.add(rows)
        self.graph.j_update_graph.requestRefresh()
        self.ticked.wait()
        with exclusive_lock(self.graph):  # free only once the cycle has ended
            pass


def _views(orders: Any) -> list[Any]:
    from deephaven import agg

    total = agg.sum_("total=amount")
    return [
        orders.agg_by([agg.count_("n"), total], "status"),
        orders.agg_by([total, agg.avg("qty=quantity")], ["region", "product"]),
        orders.view(["minute=lowerBin(updated_at, MINUTE)"]).count_by("n", "minute"),
        orders.agg_by([total], "customer").sort_descending("total").head(10),
        orders.where(["status=`held`", "amount>900"]).view(["order_id", "customer", "amount"]),
        orders.agg_by([agg.min_("low=amount"), agg.max_("high=amount")], "region"),
        orders.agg_by([agg.count_distinct("buyers=customer")], "region"),
        orders.where("status!=`cancelled`").view(["product", "r=amount*quantity"]).sum_by("product"),
    ]


def _joined_views(orders: Any) -> list[Any]:
    """Its amounts stay floats, which is the easier job."""
    from deephaven import agg, arrow
    from deephaven.experimental import time_window

    sums = [agg.count_("n"), agg.sum_("total=amount")]
    return [
        orders.natural_join(arrow.to_table(customers()), "customer").agg_by(sums, "tier"),
        orders.agg_by([agg.pct(0.95, "p95=amount")], "product"),
        time_window(orders, "updated_at", 3600 * 10**9, "recent").where("recent").agg_by(sums, "status"),
        orders.view(["region", "order_id", "amount"]).sort_descending("amount").head_by(3, "region"),
    ]


class Postgres:
    """Durable; triggers keep sums and counts, as in BizTalk's real-time aggregations.

    That covers five of the eight views.
    """

    SUMS = (  # group, value, filter
        ("status", "amount", "true"),
        ("region || product", "amount", "true"),
        ("date_trunc('minute', updated_at)::text", "0", "true"),
        ("customer", "amount", "true"),
        ("product", "amount * quantity", "status <> 'cancelled'"),
    )

    def __init__(self, first: pa.Table, dsn: str) -> None:
        import psycopg

        self.db = psycopg.connect(dsn, autocommit=True)
        self.db.execute(f"CREATE TABLE orders ({COLUMNS})")
        self.db.execute("CREATE TEMP TABLE batch (LIKE orders, position bigint) ON COMMIT DELETE ROWS")
        for i in range(len(self.SUMS)):
            self.db.execute(f"CREATE TABLE sum{i} (g text PRIMARY KEY, n bigint, total float8)")
        self._trigger("insert", "NEW TABLE AS n", "SELECT *, 1 AS w FROM n")
        self._trigger(
            "update", "NEW TABLE AS n OLD TABLE AS o", "SELECT *, 1 AS w FROM n UNION ALL SELECT *, -1 FROM o"
        )
        self.names = ", ".join(first.column_names)
        self.upsert = "ON CONFLICT (order_id) DO UPDATE SET " + ", ".join(
            f"{name} = excluded.{name}" for name in first.column_names[1:]
        )
        self.push(self.encode(first))
        self.db.execute("VACUUM ANALYZE")
        self.db.execute("CHECKPOINT")

    def _trigger(self, event: str, tables: str, delta: str) -> None:
        body = "".join(
            f"INSERT INTO sum{i} SELECT {group}, sum(w), sum(w * {value}) FROM ({delta}) d WHERE {keep} GROUP BY 1"
            f" ON CONFLICT (g) DO UPDATE SET n = sum{i}.n + excluded.n, total = sum{i}.total + excluded.total;"
            for i, (group, value, keep) in enumerate(self.SUMS)
        )
        self.db.execute(
            f"CREATE FUNCTION on_{event}() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN {body} RETURN NULL; END$$;"
            f"CREATE TRIGGER on_{event} AFTER {event} ON orders REFERENCING {tables}"
            f" FOR EACH STATEMENT EXECUTE FUNCTION on_{event}()"
        )

    def encode(self, rows: pa.Table) -> bytes | tuple[Any, ...]:
        from pyarrow import csv

        if len(rows) == 1:
            return tuple(rows.to_pylist()[0].values())
        sink = io.BytesIO()
        csv.write_csv(
            rows.append_column("position", pa.array(np.arange(len(rows)))), sink, csv.WriteOptions(include_header=False)
        )
        return sink.getvalue()

    def push(self, rows: bytes | tuple[Any, ...]) -> None:
        if isinstance(rows, tuple):
            self.db.execute(f"INSERT INTO orders VALUES ({', '.join(['%s'] * 8)}) {self.upsert}", rows, prepare=True)
            return
        with self.db.transaction():
            with self.db.cursor().copy("COPY batch FROM STDIN CSV") as copy:
                copy.write(rows)
            self.db.execute(
                f"INSERT INTO orders SELECT DISTINCT ON (order_id) {self.names} FROM batch"
                f" ORDER BY order_id, position DESC {self.upsert}"
            )


def rate(engine: Any, orders: Orders, batch: int, joined: bool) -> float:
    rows, spent = 0, 0.0
    for change in orders.changes(batch, batches_for(batch)):
        encoded = engine.encode(recent(change) if joined else change)
        start = time.perf_counter()
        engine.push(encoded)
        spent += time.perf_counter() - start
        rows += batch
    return rows / spent


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=["deephaven", "postgres"])
    parser.add_argument("--preload", type=int, required=True)
    parser.add_argument("--batches", type=int, nargs="+", required=True)
    parser.add_argument("--seed", type=int, required=True)
    parser.add_argument("--joined", action="store_true", help="the second workload, for deephaven")
    options = parser.parse_args()
    with ExitStack() as running:
        orders = Orders(options.seed)
        first = orders.preload(options.preload)
        if options.peer == "deephaven":
            engine = Deephaven(recent(first) if options.joined else first, options.joined)
        else:
            engine = Postgres(first, running.enter_context(postgres()))
        rate(engine, orders, WARM_UP_BATCH, options.joined)
        rates = {batch: rate(engine, orders, batch, options.joined) for batch in options.batches}
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024 if options.peer == "deephaven" else None
    os.write(1, f"\n{json.dumps({'rates': rates, 'peak_mb': peak_mb})}\n".encode())
    os._exit(0)  # a JVM's threads would keep the process alive


if __name__ == "__main__":
    main()
