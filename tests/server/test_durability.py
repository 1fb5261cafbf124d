"""Acknowledged means durable, whatever becomes of the process, the disk or the memory."""

import itertools
import random
import resource
import signal
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import httpx
import psutil
import pytest

from milepost.repository.interface import FORMAT_VERSION
from tests.server.calls import eventually, post_rows, refused, restart, status, transact
from tests.support.live import Live
from tests.support.server import free_port, succeeded

TOOLBOX = """
objects:
  lines: {key: [request, line], fields: {request: integer, line: integer, note: text}}
  diary: {fields: {request: integer}}
  latest: {key: [writer, line], fields: {writer: integer, line: integer, request: integer}}
  bulk: {key: [id], fields: {id: integer, note: text}}
"""
LINES, WRITERS = 7, 4
OFTEN = {"MILEPOST_CHECKPOINT_LOG_BYTES": "100000"}


class Ledger:
    """Writers that remember what they were told. Odd requests go to one object, and even ones to three."""

    def __init__(self, server):
        self.server, self.numbers = server, itertools.count()
        self.acknowledged, self.in_doubt = {}, {}  # each request's writer
        self.last_commit = 0

    def send(self, server, writer, request):
        lines = [{"request": request, "line": line, "note": "n" * 200} for line in range(LINES)]
        if request % 2:
            reply = post_rows(server, "lines", lines, str(request), op="insert")
        else:
            latest = [{"writer": writer, "line": line, "request": request} for line in range(LINES)]
            parts = ("lines", "insert", lines), ("diary", "insert", {"request": request}), ("latest", "upsert", latest)
            reply = transact(server, *parts, key=str(request))
        self.last_commit = max(succeeded(reply)["commit"], self.last_commit)
        self.acknowledged[request] = writer

    def write_until_it_dies(self, writer):
        for request in self.numbers:
            try:
                self.send(self.server, writer, request)
            except httpx.TransportError:
                self.in_doubt[request] = writer
                return

    def crash(self, moment):
        """Kills the server once `moment` returns, starts it again and checks what it holds."""
        with ThreadPoolExecutor(WRITERS) as pool:
            writers = [pool.submit(self.write_until_it_dies, writer) for writer in range(WRITERS)]
            try:
                moment()
            finally:
                self.server.process.kill()
        for writer in writers:
            writer.result()
        restart(self.server)
        assert status(self.server)["commit"] >= self.last_commit
        self.check()
        while self.in_doubt:
            request, writer = self.in_doubt.popitem()
            self.send(self.server, writer, request)  # under its key, so it counts once
        self.check()

    def check(self):
        stored = dict(self.server.query("SELECT request, count(*) FROM lines GROUP BY request"))
        sent = self.acknowledged | self.in_doubt
        assert set(self.acknowledged) <= set(stored) <= set(sent) and set(stored.values()) == {LINES}
        transactions = sorted(request for request in stored if request % 2 == 0)
        assert self.server.query("FROM diary ORDER BY request") == [[request] for request in transactions]
        last = {sent[request]: request for request in transactions}
        latest = self.server.query("SELECT writer, request, count(*) FROM latest GROUP BY ALL ORDER BY ALL")
        assert latest == [[writer, request, LINES] for writer, request in sorted(last.items())]

    def wait_for_more(self, count):
        goal = len(self.acknowledged) + count
        eventually(lambda: len(self.acknowledged) >= goal)


def started(start_server, **environment):
    server = start_server(**environment)
    server.apply(TOOLBOX)
    return server


def checkpoint_files(server):
    return set((server.data / "checkpoints").iterdir())


def is_unfinished(file):
    """A Parquet file gets its footer last."""
    content = file.read_bytes()
    return len(content) <= 4 or not content.endswith(b"PAR1")


def test_repeated_kills_amid_writers_lose_and_tear_nothing(start_server):
    ledger, chance = Ledger(started(start_server, **OFTEN)), random.Random(1)
    for _ in range(5):
        ledger.crash(lambda: ledger.wait_for_more(chance.randrange(20, 300)))
    assert status(ledger.server)["checkpoint"] > 0


def test_kills_during_a_checkpoint_lose_and_tear_nothing(start_server):
    server = started(start_server, **OFTEN)
    ledger = Ledger(server)

    def freeze_amid_a_checkpoint():
        ledger.wait_for_more(20)
        process, seen, deadline = psutil.Process(server.process.pid), checkpoint_files(server), time.monotonic() + 60
        while time.monotonic() < deadline:
            if checkpoint_files(server) - seen:
                process.suspend()
                eventually(lambda: process.status() == psutil.STATUS_STOPPED)
                if any(map(is_unfinished, checkpoint_files(server) - seen)):
                    return
                seen = checkpoint_files(server)
                process.resume()
        pytest.fail("no checkpoint was caught unfinished")

    for _ in range(3):
        ledger.crash(freeze_amid_a_checkpoint)
    restart(server, cleanly=True)
    ledger.check()
    assert not any(map(is_unfinished, checkpoint_files(server)))


def test_the_folder_stays_bounded_while_the_same_keys_are_rewritten(start_server):
    server, chance = started(start_server, MILEPOST_CHECKPOINT_LOG_BYTES="1000000"), random.Random(1)
    rows = [{"id": key, "note": chance.randbytes(25_000).hex()} for key in range(10)]
    for _ in range(300):
        commit = server.write("bulk", rows)["commit"]
    assert status(server)["checkpoint"] > commit / 2
    server.kill()
    assert sum(path.stat().st_size for path in server.data.rglob("*")) < 50_000_000  # of 150 MB written
    server.start()
    assert server.query("FROM bulk ORDER BY id") == [list(row.values()) for row in rows]


@pytest.mark.parametrize("sign", [signal.SIGTERM, signal.SIGINT])
def test_a_stop_with_a_viewer_attached_is_clean_and_writes_a_checkpoint(start_server, sign):
    server = started(start_server)
    with Live(server) as live:
        live.open("a", sql="FROM bulk")
        commit = server.write("bulk", {"id": 1})["commit"]
        assert server.query("SELECT id FROM bulk") == [[1]]
        workers = psutil.Process(server.process.pid).children()
        server.process.send_signal(sign)
        assert server.process.wait(60) == 0
    assert workers and not psutil.wait_procs(workers, 60)[1]
    restart(server)
    assert status(server)["checkpoint"] == commit and "Traceback" not in server.log.read_text()


def test_a_folder_in_use_a_busy_port_and_a_newer_format_refuse_the_start(server, tmp_path):
    def refusal(data, port):
        attempt = server.run("serve", "--data", data, "--port", port)
        assert attempt.returncode == 1 and "Traceback" not in attempt.stderr
        return " ".join(attempt.stderr.split())

    assert "Another server is using" in refusal(server.data, free_port())
    assert "--port" in refusal(tmp_path / "other", server.port)
    server.apply(TOOLBOX)
    server.stop()
    with closing(sqlite3.connect(server.data / "milepost.db")) as database:
        database.execute(f"PRAGMA user_version = {FORMAT_VERSION + 1}")
    before = (server.data / "milepost.db").read_bytes()
    assert "Upgrade Milepost" in refusal(server.data, server.port)
    assert (server.data / "milepost.db").read_bytes() == before


def limit_files(server, size):
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))


def test_a_full_disk_gives_507_loses_nothing_and_needs_no_restart(start_server):
    server, chance, kept = started(start_server), random.Random(1), []

    def write(key):
        parts = ("bulk", "insert", {"id": key, "note": chance.randbytes(50_000).hex()}), ("diary", "insert", {})
        return transact(server, *parts)

    def check():
        assert server.query("SELECT id FROM bulk ORDER BY id") == kept
        assert server.query("SELECT count(*) FROM diary") == [[len(kept)]]

    with Live(server) as live:
        live.open("a", sql="SELECT id FROM bulk ORDER BY id")
        limit_files(server, 2_000_000)
        while (reply := write(len(kept))).is_success:
            kept.append([len(kept)])
        refused(reply, 507, "disk", code="disk_full")
        refused(write(len(kept)), 507)
        larger = TOOLBOX.replace("id: integer,", "id: integer, extra: text,")
        refused(server.http.put("/api/toolboxes/test", content=larger), 507)
        assert len(succeeded(server.http.get("/api/objects/bulk"))["fields"]) == 2
        check()
        limit_files(server, resource.RLIM_INFINITY)
        live.reach(succeeded(write(len(kept)))["commit"])
        kept.append([len(kept)])
        assert len(kept) > 2 and live.rows("a") == kept
    limit_files(server, 1)
    refused(write(len(kept)), 507)
    restart(server)
    check()


def test_short_of_memory_writes_give_503_while_deletes_and_reads_go_on(start_server):
    server = started(start_server)
    server.write("bulk", [{"id": 1}, {"id": 2}])
    restart(server, MILEPOST_MIN_FREE_MEMORY_BYTES=str(1 << 60))
    reply = post_rows(server, "bulk", {"id": 3})
    refused(reply, 503, "MILEPOST_MIN_FREE_MEMORY_BYTES", code="out_of_memory")
    assert "Retry-After" in reply.headers
    server.write("bulk", {"id": 1}, op="delete")
    succeeded(server.http.post("/api/links"))
    assert server.query("SELECT id FROM bulk") == [[2]]
