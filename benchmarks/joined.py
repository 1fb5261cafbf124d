"""The second workload, beside Deephaven: a join, a percentile, a sliding window and a top three, on decimals."""

import argparse
import time

import pyarrow as pa
from orders import run_peer
from subject import Milepost
from workload import FIELDS, JOINED_VIEWS, WARM_UP_BATCH, Orders, batches_for, recent

PRELOAD, BATCH, SEED = 1_000_000, 10_000, 1


def shaped(rows: pa.Table) -> pa.Table:
    return recent(rows.set_column(6, "amount", rows["amount"].cast(pa.decimal128(12, 2))))


def check_window(server: Milepost) -> None:
    """Rows keep leaving it, so the viewer's count must lie between those of a moment before and a moment after."""
    count = b'{"sql": "SELECT count(*) FROM orders WHERE updated_at > now() - INTERVAL 1 HOUR"}'
    ((before,),) = server.request("POST", "/api/query", count)["rows"]
    time.sleep(0.5)
    shown = sum(row[1] for row in server.viewer.rows("last_hour"))
    ((after,),) = server.request("POST", "/api/query", count)["rows"]
    if not before >= shown >= after > 0:
        raise AssertionError(f"the window shows {shown} rows, between {before} and {after}")


def run_milepost(form: str) -> float:
    orders = Orders(SEED)
    with Milepost(FIELDS | {"amount": "decimal(12,2)"}, ["order_id"], JOINED_VIEWS, "Europe/Amsterdam") as server:
        server.preload(shaped(orders.preload(PRELOAD)))
        server.rate(map(shaped, orders.changes(WARM_UP_BATCH, batches_for(WARM_UP_BATCH))), form)
        rate = server.rate(map(shaped, orders.changes(BATCH, batches_for(BATCH))), form)
        server.check_views(but="last_hour")
        check_window(server)
    return rate


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--deephaven-python", required=True, help="a Python that has deephaven-server")
    python = parser.parse_args().deephaven_python
    ours = run_milepost("arrow")
    theirs = run_peer(python, "deephaven", PRELOAD, SEED, [BATCH], "--joined")["rates"][str(BATCH)]
    print(f"| Rows a second | Batches of {BATCH:,} |\n|---|---|")
    print(f"| Milepost, Arrow | {ours:,.0f} ({ours / theirs:.1f}x) |\n| Deephaven | {theirs:,.0f} |\n")


if __name__ == "__main__":
    main()
