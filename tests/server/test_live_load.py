"""The live protocol while writers are busy, or a client or the views cannot keep up."""

import itertools
import random
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from tests.server.calls import status, transact
from tests.support.live import Live
from tests.support.server import succeeded

ENVIRONMENT = {"MILEPOST_MAX_SOCKET_BACKLOG_BYTES": "1000000"}
TOOLBOX = """
objects:
  debits: {key: [id], fields: {id: integer, amount: integer, note: text}}
  credits: {key: [id], fields: {id: integer, amount: integer, note: text}}
"""
SIDES = ("debits", "credits")


@contextmanager
def balanced_writers(server, keys, rows):
    """Each transaction writes the same to both objects."""
    stop = threading.Event()

    def write(seed):
        chance = random.Random(seed)
        while not stop.is_set():
            batch = [{"id": chance.randrange(keys), "amount": chance.randrange(1000)} for _ in range(rows)]
            op = chance.choice(["upsert", "upsert", "delete"])
            succeeded(transact(server, *((side, op, batch) for side in SIDES)))

    with ThreadPoolExecutor() as pool:
        writers = [pool.submit(write, seed) for seed in range(3)]
        try:
            yield
        finally:
            stop.set()
        for writer in writers:
            writer.result()


def totals(side, modulus=1000):
    return f"SELECT count(*), sum(amount % {modulus}), max(amount) FROM {side}"


def assert_balanced(live):
    current = [live.rows(request) for request, viewset in live.viewsets.items() if viewset not in live.stale]
    assert all(rows == current[0] for rows in current)


def test_no_frame_shows_half_a_transaction(shop):
    with Live(shop) as live, balanced_writers(shop, keys=50, rows=5):
        for side in SIDES:
            live.open(side, sql=totals(side))
        frames = live.frames()
        while len(live.of_type("changes")) < 200:
            next(frames)
            assert_balanced(live)


def test_views_that_open_amid_writes_miss_nothing_and_count_nothing_twice(shop):
    for side in SIDES:
        shop.write(side, [{"id": key, "amount": key % 1000} for key in range(100_000)])
    with Live(shop) as live:
        with balanced_writers(shop, keys=100_000, rows=200):
            for modulus, side in zip(range(1000, 1012), itertools.cycle(SIDES)):
                acknowledged = status(shop)["commit"]
                live.open(modulus, sql=totals(side, modulus))
                assert live.page(modulus).commit >= acknowledged
                assert_balanced(live)
        live.reach(status(shop)["commit"])
        assert [live.rows(request) for request in live.viewsets] == [shop.query(totals("debits"))] * 12


def test_a_slow_client_gets_a_new_snapshot_and_holds_nobody_up(shop):
    narrow = socket.socket()
    narrow.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 14)
    narrow.connect(("127.0.0.1", shop.port))
    with Live(shop, sock=narrow, max_queue=1) as slow, Live(shop) as quick:
        for live in (slow, quick):
            live.open("notes", sql="SELECT note FROM debits")
            live.open("amounts", sql="SELECT sum(amount) FROM debits")
        for n in range(60):
            commit = shop.write("debits", {"id": 1, "amount": n, "note": f"{n:300000}"})["commit"]
            quick.reach(commit)
        assert len(quick.of_type("snapshot")) == 2 and len(quick.of_type("changes")) == 120
        slow.reach(commit)
        assert (slow.rows("notes"), slow.rows("amounts")) == (quick.rows("notes"), [[59]])
        assert len(slow.of_type("snapshot")) >= 4 and len(slow.of_type("changes")) < 80
        slow.reach(shop.write("debits", {"id": 1, "amount": 60})["commit"])
        assert slow.of_type("changes")[-1]["records"][0][2] == [60]


def test_a_snapshot_larger_than_the_backlog_still_arrives(shop):
    shop.write("debits", [{"id": key, "note": "x" * 100_000} for key in range(50)])
    with Live(shop) as live:
        live.open("a", sql="SELECT id, amount, note FROM debits ORDER BY id")
        live.reach(shop.write("debits", {"id": 0, "amount": 1})["commit"])
        assert len(live.rows("a")) == 50 and live.rows("a")[0][:2] == [0, 1]


def test_views_that_writes_outrun_are_marked_stale_and_built_again(start_server):
    server = start_server(MILEPOST_MAX_VIEW_BACKLOG_BYTES="1")
    server.apply(TOOLBOX)
    with Live(server) as live:
        for side in SIDES:
            live.open(side, sql=totals(side))
        with balanced_writers(server, keys=500, rows=20):
            frames = live.frames()
            while len(live.of_type("snapshot")) < 6:
                next(frames)
                assert_balanced(live)
        live.reach(status(server)["commit"])
        assert live.rows("debits") == live.rows("credits") == server.query(totals("debits"))
