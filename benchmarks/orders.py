"""The orders workload on Milepost, Deephaven and PostgreSQL, one after another. Prints tables in Markdown."""

import argparse
import json
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from subject import Milepost
from workload import FIELDS, VIEWS, WARM_UP_BATCH, Orders, batches_for

BATCHES = (1, 100, 10_000)
REWRITE_ROUNDS = 10


def run_milepost(form: str, preload: int, seed: int) -> dict:
    orders = Orders(seed)
    with Milepost(FIELDS, ["order_id"], VIEWS) as server:
        server.preload(orders.preload(preload))
        server.rate(orders.changes(WARM_UP_BATCH, batches_for(WARM_UP_BATCH)), form)
        server.request("POST", "/api/query", b'{"sql": "SELECT count(*) FROM orders"}')  # so that a worker counts too
        warm_mb = server.memory_mb()
        rates = {str(batch): server.rate(orders.changes(batch, batches_for(batch)), form) for batch in BATCHES}
        rewritten_mb = []
        for _ in range(REWRITE_ROUNDS if form == "arrow" else 0):
            server.rate(orders.rewrites(10_000, 100), form)
            rewritten_mb.append(server.memory_mb())
        server.check_views()
    return {"rates": rates, "warm_mb": warm_mb, "rewritten_mb": rewritten_mb}


def run_peer(python: str, peer: str, preload: int, seed: int, batches: Sequence[int] = BATCHES, *more: str) -> dict:
    options = ["--preload", str(preload), "--seed", str(seed), *more, "--batches", *map(str, batches)]
    done = subprocess.run(
        [python, Path(__file__).with_name("peers.py"), peer, *options], capture_output=True, text=True
    )
    if done.returncode:
        sys.exit(f"{peer} failed:\n{done.stderr[-2000:]}")
    return json.loads(done.stdout.splitlines()[-1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--deephaven-python", required=True, help="a Python that has deephaven-server")
    parser.add_argument("--preload", type=int, default=1_000_000)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    size = options.preload, options.seed
    ours = {"Milepost, Arrow": run_milepost("arrow", *size), "Milepost, NDJSON": run_milepost("ndjson", *size)}
    peers = {
        "Deephaven": run_peer(options.deephaven_python, "deephaven", *size),
        "PostgreSQL with triggers": run_peer(sys.executable, "postgres", *size),
    }

    best = {batch: max(peer["rates"][batch] for peer in peers.values()) for batch in map(str, BATCHES)}
    print("| Rows a second | " + " | ".join(f"Batches of {batch:,}" for batch in BATCHES) + " |\n|---|---|---|---|")
    for name, result in (ours | peers).items():
        ratios = {
            batch: f" ({rate / best[batch]:.1f}x)" if name in ours else "" for batch, rate in result["rates"].items()
        }
        print(
            f"| {name} | " + " | ".join(f"{rate:,.0f}{ratios[batch]}" for batch, rate in result["rates"].items()) + " |"
        )
    print("\n| Memory, MB | After the warm-up | After each further million rewrites |\n|---|---|---|")
    for name, result in ours.items():
        print(f"| {name} | {result['warm_mb']} | {', '.join(map(str, result['rewritten_mb']))} |")
    print(f"\nDeephaven's peak: {peers['Deephaven']['peak_mb']:,} MB")


if __name__ == "__main__":
    main()
