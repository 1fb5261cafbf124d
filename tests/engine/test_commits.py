"""submit, snapshot, follow and wake_at."""

import subprocess
import sys
import threading

import pytest

from milepost.columns.versions import net_deltas
from milepost.engine.changes import Define, Drop, Expect, IdempotencyKey, MoveClock
from milepost.engine.clock import SystemClock
from milepost.errors import Conflict, DiskFull, Invalid, NotFound, Unavailable
from milepost.formats.arrow_types import arrow_schema
from tests.engine.rig import AUDIT, ORDERS, PATIENCE, Rig, change, schema_of
from tests.server.calls import eventually


def expecting(rows):
    return [Expect("orders", change(rows).parsed.rows)]


def test_requests_that_wait_share_a_commit_and_fail_each_alone(rig):
    with rig.one_turn():
        first = rig.engine.submit([change({1: 1}, "insert")])
        failing = rig.engine.submit([change({1: 9, 2: 9}), change({9: 9}, schema=AUDIT), change({3: 9}, "update")])
        dropping = rig.engine.submit([Drop("orders"), Define(schema_of("new")), Drop("absent")])
        last = rig.engine.submit([change({2: 2}, "insert"), change({1: 3}, "update")])
    assert first.result().commit == last.result().commit == rig.engine.commit
    assert isinstance(failing.exception(), Invalid) and isinstance(dropping.exception(), NotFound)
    for _ in range(2):
        assert (rig.rows(), rig.rows("audit"), "new" in rig.engine.schemas) == ([(1, 3), (2, 2)], [], False)
        rig.restart()


def test_duplicates_within_one_commit_count_once(rig):
    with rig.one_turn():
        keys = [IdempotencyKey("k", digest) for digest in (b"same", b"same", b"other")]
        first, twin, other = (rig.engine.submit([change({1: 1}, schema=AUDIT)], key=key) for key in keys)
    assert first.result() == twin.result() and other.exception().code == "idempotency_key_reused"
    assert rig.rows("audit") == [(1, 1)]


def test_expect_checks_old_values_nulls_too(rig):
    rig.commit(change({1: 1, 2: None}))
    for wrong in ({1: 2}, {1: None}, {2: 0}, {1: 1, 3: None}):
        with pytest.raises(Conflict):
            rig.commit(change({1: 9}), expect=expecting(wrong))
    with rig.one_turn():
        winner, loser = (rig.engine.submit([change({1: n})], expecting({1: 1, 2: None})) for n in (5, 6))
    assert winner.result() and isinstance(loser.exception(), Conflict)
    assert rig.rows() == [(1, 5), (2, None)]


def test_nothing_is_told_or_published_before_the_log_has_it(rig):
    before = rig.engine.commit
    follower = rig.engine.follow(before, lambda: None)
    with rig.held_at("append", lambda: rig.engine.submit([change({1: 1}), Define(schema_of("new"))])) as reply:
        assert not reply.done() and follower.take() == ([], False)
        assert rig.engine.commit == before and "new" not in rig.engine.schemas
    assert reply.result().commit == before + 1 == follower.take()[0][0].number


def test_a_commit_that_the_disk_refuses_leaves_no_trace(rig):
    before, key = rig.commit(change({1: 1, 2: 2})), IdempotencyKey("k", b"")
    changes = [change({1: 9, 3: 9}), change({2: 0}, "delete"), Drop("audit"), MoveClock(50)]
    with rig.full_disk(), pytest.raises(DiskFull):
        rig.commit(*changes, key=key)
    assert (rig.rows(), rig.rows("audit"), rig.engine.now()) == ([(1, 1), (2, 2)], [], 0)
    assert rig.commit(*changes, key=key) == before + 1 and sorted(rig.rows()) == [(1, 9), (3, 9)]


FAILING_SYNC = """
import os, pathlib, sys
from tests.engine.rig import Rig, change
rig = Rig(pathlib.Path(sys.argv[1]))
rig.commit(change({1: 1}))
with rig.hooked("append", lambda: os.fsync(1)):  # standard output is a pipe, which cannot be synced
    rig.commit(change({2: 2}))
"""


def test_after_a_failed_sync_the_process_exits_and_the_next_recovers(tmp_path, pytestconfig):
    command = [sys.executable, "-c", FAILING_SYNC, tmp_path / "data"]
    ended = subprocess.run(command, cwd=pytestconfig.rootpath, capture_output=True, text=True)
    assert ended.returncode == 70 and "start the server again" in ended.stderr
    recovered = Rig(tmp_path / "data")
    rows = recovered.rows()
    recovered.stop()
    assert rows == [(1, 1)]


def test_rows_that_were_read_before_a_redefinition_are_checked_against_it(rig):
    rig.commit(Define(schema_of("orders", key=("n",))))
    with pytest.raises(Conflict, match="redefined"):
        rig.commit(change({1: None}))
    assert rig.rows() == []


def test_a_snapshot_stays_as_it_was_taken(rig):
    commit = rig.commit(change(dict.fromkeys(range(1000), 0)))
    snapshot = rig.engine.snapshot(["orders", "absent"])
    for n in range(1, 30):
        rig.commit(change(dict.fromkeys(range(1000), n), "delete" if n % 3 == 0 else "upsert"))
    rig.commit(Drop("orders"))
    assert (snapshot.commit, list(snapshot.tables)) == (commit, ["orders"])
    rows = [row for batch in snapshot.tables["orders"].batches() for row in batch.to_pylist()]
    assert rows == [{"id": key, "n": 0} for key in range(1000)]


def test_a_follower_gets_each_commit_with_its_old_and_new_rows(rig):
    woken, since = threading.Event(), rig.commit(change({1: 1}))
    follower = rig.engine.follow(since, woken.set)
    rig.commit(change({1: 2}))
    rig.commit(change({1: 0}, "delete"))
    rig.commit(Drop("audit"))
    commits, missed = follower.take()
    assert woken.is_set() and not missed and [commit.number - since for commit in commits] == [1, 2, 3]
    deltas = [delta for commit in commits[:2] for delta in net_deltas(commit.edits["orders"])]
    assert [(delta.columns[1].to_pylist(), delta.removed) for delta in deltas] == [([1, 2], 1), ([2], 1)]
    assert [commit.reshaped for commit in commits] == [set(), set(), {"audit"}]


def test_a_follower_that_starts_late_or_falls_behind_is_told_and_holds_nothing_up(rig):
    rig.restart(max_view_backlog_bytes=10_000)
    assert rig.engine.follow(rig.engine.commit - 1, lambda: None).take() == ([], True)
    follower = rig.engine.follow(rig.engine.commit, lambda: None)
    last = [rig.commit(change({1: n})) for n in range(100)][-1]
    commits, missed = follower.take()
    assert missed and len(commits) < 20 and commits[-1].number == last
    assert follower.take() == ([], False)


def test_commit_times_never_decrease_whatever_the_hosts_clock_does(rig):
    times = []
    for rig.clock.time in (100, 40, 250, 0):
        rig.commit(change({1: 1}))
        times.append(rig.engine.snapshot([]).time)
        rig.restart()
    assert times == [100, 100, 250, 250] and rig.engine.now() == 250


def test_a_wake_up_is_one_empty_commit_once_its_time_has_come(rig):
    before = rig.engine.commit
    for moment in (100, 100, 90):
        rig.engine.wake_at(moment)
    commits = []
    for rig.clock.time in (89, 100, 500):
        rig.engine.snapshot([])  # a turn of the writer, which sleeps through this clock's moves
        commits.append(rig.engine.snapshot([]).commit - before)
    assert commits == [0, 1, 1] and rig.engine.snapshot([]).time == 100


def test_a_wake_up_is_not_lost_beside_a_request_that_fails(rig):
    rig.engine.wake_at(100)
    with rig.one_turn():
        failing = rig.engine.submit([change({1: 1}, "update")])
        rig.clock.time = 100
    assert isinstance(failing.exception(PATIENCE), Invalid)
    assert rig.engine.snapshot([]).time == 100


def test_the_real_clock_wakes_an_idle_engine(rig):
    rig.clock = SystemClock()
    rig.restart()
    before, moment = rig.engine.commit, rig.engine.now() + 50_000
    rig.engine.wake_at(moment)
    eventually(lambda: rig.engine.commit > before)
    assert rig.engine.snapshot([]).time >= moment


def test_closing_commits_what_waits_and_then_refuses(rig):
    replies = [rig.engine.submit([change({key: key})]) for key in range(50)]
    closed = rig.engine
    rig.restart()
    assert all(reply.result(0) for reply in replies) and len(rig.rows()) == 50
    assert rig.engine.snapshot(["orders"]).tables["orders"].schema() == arrow_schema(ORDERS)
    with pytest.raises(Unavailable):
        closed.submit([])
