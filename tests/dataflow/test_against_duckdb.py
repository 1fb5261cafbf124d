"""Seeded random writes, with NULLs and deletes, keep every kind of view equal to DuckDB after each commit."""

import json
import math
import random
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import pytest

from tests.support.views import Bench, cents


def views_in(text):
    return [line for line in text.splitlines() if line and line[0] != "-"]


VIEWS = views_in(Path(__file__).with_name("views.sql").read_text())
JOINED, RERUN = map(views_in, Path(__file__).with_name("views_of_several.sql").read_text().split("\n-- Rerun"))

FIELDS = {
    "g": "text",
    "s": "text",
    "n": "integer",
    "x": "float",
    "d": "decimal(12,2)",
    "big": "decimal(30,4)",
    "b": "boolean",
    "day": "date",
    "at": "timestamp",
}
TEXTS = ["", "7", "12", "ann", "Ann", "é", "a b c", "same long start 1", "same long start 2", "z" * 300, "\x7f", "日本"]
CLOCK_CHANGE = datetime(2026, 3, 29, 1, tzinfo=UTC)


def random_row(rng, keys):
    values = {
        "g": rng.choice(["a", "b", "ab", ""]),
        "s": rng.choice(TEXTS),
        "n": rng.randint(-9, 9),
        "x": rng.choice([rng.randint(-40, 40) / 8] * 30 + [0.0, -0.0, math.inf, -math.inf, math.nan]),
        "d": cents(rng.randint(-300, 3000)),
        "big": Decimal(rng.choice([1, 10**10, 10**22]) * rng.randint(-3, 9)).scaleb(-4),
        "b": rng.random() < 0.5,
        "day": date(2026, 2, 26) + timedelta(rng.randint(0, 5)),
        "at": CLOCK_CHANGE + timedelta(microseconds=rng.randint(-(10**11), 10**11)) * rng.choice([1] * 9 + [20_000]),
    }
    return {"id": rng.randrange(keys), **{name: value for name, value in values.items() if rng.random() > 0.15}}


def random_write(bench, rng, keys, step=True, table="t"):
    size = rng.choice([1, 1, 3, keys // 2])
    deletes = [rng.randrange(keys) for _ in range(rng.choice([0, 1, size]))]
    deletes = list(range(keys)) if rng.random() < 0.04 else deletes
    bench.write([random_row(rng, keys) for _ in range(size)], deletes, step, table)


@pytest.mark.parametrize(("seed", "zone"), [(1, "UTC"), (2, "Europe/Amsterdam"), (3, "Asia/Kathmandu")])
def test_views_equal_duckdb_after_each_commit(tmp_path, seed, zone):
    rng = random.Random(seed)
    with Bench(tmp_path, FIELDS, zone) as bench:
        # Some open on an empty object and some on a full one; which ones, depends on the seed.
        opens_at = {sql: rng.choice([0, 0, 8]) for sql in VIEWS}
        for commit in range(40):
            for sql in (sql for sql in VIEWS if opens_at[sql] == commit):
                bench.open(sql)
            bench.step()
            for screen in bench.screens:
                bench.check(screen, f"seed {seed}, commit {commit}")
                assert screen.viewset.mode == "incremental", screen.viewset.reason
            random_write(bench, rng, keys=40, step=False)


@pytest.mark.parametrize(("seed", "zone"), [(8, "UTC"), (9, "Europe/Amsterdam")])
def test_views_of_several_objects_equal_duckdb_as_they_come_and_go(tmp_path, seed, zone):
    """A view that opens on another page shares the running one's operators, and must outlive it."""
    rng, now = random.Random(seed), int(CLOCK_CHANGE.timestamp() - 100_000) * 10**6
    with Bench(tmp_path, FIELDS, zone, others={"u": FIELDS}) as bench:
        for sql in JOINED + RERUN:
            bench.open(sql)
        for commit in range(40):
            for screen in rng.sample(bench.screens, 4):
                bench.open(screen.sql, limit=90_000 + commit)
                bench.step()
                bench.close_view(screen)
            for table in rng.choices("tu", k=2):
                random_write(bench, rng, keys=24, step=False, table=table)
            bench.move_clock(now := now + rng.randint(1, 10_000) * 10**6)
            for screen in bench.screens:
                bench.check(screen, f"seed {seed}, commit {commit}")
                assert screen.viewset.mode == ("rerun" if screen.sql in RERUN else "incremental"), screen.sql


def test_a_step_over_several_commits_gives_the_same(tmp_path):
    rng = random.Random(4)
    with Bench(tmp_path, FIELDS) as bench:
        screens = [bench.open(sql) for sql in VIEWS]
        for step in range(10):
            for _ in range(rng.randint(2, 9)):
                random_write(bench, rng, keys=300, step=False)
            bench.step()
            for screen in screens:
                bench.check(screen, f"step {step}")


@pytest.mark.parametrize("seed", [5, 6])
def test_pages_at_any_offset_follow_a_large_result(tmp_path, seed):
    """Large enough for a page to drift out of its sorted band, from either side, and for heaps to be deep."""
    rng = random.Random(seed)
    with Bench(tmp_path, {"g": "integer", "s": "text", "x": "float"}) as bench:
        views = [f"SELECT id, x FROM t ORDER BY {order}" for order in ("id", "x DESC, id", "g, s, id")]
        screens = [bench.open(sql, offset, 50) for sql in views for offset in (0, 700, 5000, 8990)]
        screens.append(bench.open("SELECT g, min(id), max(id), min(s), max(x), count(DISTINCT s) FROM t GROUP BY g"))
        newest = 0
        for commit in range(14):
            ids = [*range(newest, newest := newest + rng.choice([10, 3000])), *rng.sample(range(newest), 9)]
            rows = [{"id": i, "g": rng.randrange(3), "s": f"customer {rng.random()}", "x": rng.random()} for i in ids]
            oldest = sorted(bench.twin)[: rng.choice([0, 30, 400, 2500])]
            bench.write(rows, oldest)
            for screen in screens:
                bench.check(screen, f"seed {seed}, commit {commit}")


def test_a_view_that_opens_during_writes_misses_none(tmp_path):
    with Bench(tmp_path, {"n": "integer"}) as bench:
        bench.write([{"id": i, "n": i % 1000} for i in range(200_000)])
        screen = bench.open("SELECT n % 7, count(*), sum(n), max(md5(CAST(id AS TEXT))) FROM t GROUP BY 1")
        rng, commits = random.Random(7), 0
        while bench.viewsets.building:
            bench.viewsets.step()
            if bench.viewsets.building:
                bench.write([{"id": rng.randrange(200_000), "n": 3}], [rng.randrange(200_000)], step=False)
                commits += 1
        screen.apply(json.loads(screen.viewset.message))
        assert commits
        bench.check(screen)
