"""What has gone wrong in the live views of similar products. The view is open first, and each step is a commit."""

import math
import statistics
from datetime import datetime

import pytest

from milepost.engine.changes import RowChange
from tests.support.views import Bench


@pytest.fixture
def bench(tmp_path):
    with Bench(tmp_path, {"k": "text", "n": "integer", "x": "float"}) as opened:
        yield opened


def insert(bench, field, values):
    for row_id, value in enumerate(values):
        bench.write([{"id": row_id, field: value}])


def rows_after_deleting(bench, screen, *ids):
    seen = [screen.rows]
    for row_id in ids:
        bench.write(deletes=[row_id])
        seen.append(screen.rows)
    return seen


def test_max_falls_to_the_next_value(bench):
    screen = bench.open("SELECT max(x) FROM t")
    insert(bench, "x", [4, 4, -2.5, -7])
    assert rows_after_deleting(bench, screen, 0, 1) == [[[4]], [[4]], [[-2.5]]]


def test_an_emptied_group_goes_but_a_total_stays(bench):
    grouped, total = bench.open("SELECT k, count(*) FROM t GROUP BY k"), bench.open("SELECT count(*) FROM t")
    bench.step()
    assert (grouped.rows, total.rows) == ([], [[0]])
    insert(bench, "k", ["a"])
    assert (grouped.rows, total.rows) == ([["a", 1]], [[1]])
    bench.write(deletes=[0])
    assert (grouped.rows, total.rows) == ([], [[0]])


def test_null_is_a_group_apart_from_empty_text(bench):
    screen = bench.open("SELECT k, sum(n) FROM t GROUP BY k ORDER BY k")
    for row_id, (key, number) in enumerate([(None, 2), (None, 3), ("", 4)]):
        bench.write([{"id": row_id, "k": key, "n": number}])
    assert screen.rows == [["", 4], [None, 5]]


@pytest.mark.parametrize("large", [[1e17], [1e300, -1e150, 1e17, 5e-324], [1.7e308, 1.7e308]])
def test_a_float_sum_does_not_drift(bench, large):
    screen = bench.open("SELECT sum(x), avg(x) FROM t")
    insert(bench, "x", [*large, 3.0])
    assert rows_after_deleting(bench, screen, *range(len(large)))[-1] == [[3.0, 3.0]]


def test_nan_and_infinity_leave_a_sum(bench):
    screen = bench.open("SELECT sum(x) FROM t")
    insert(bench, "x", [2.0, math.inf, math.nan])
    assert rows_after_deleting(bench, screen, 2, 1) == [[["NaN"]], [["Infinity"]], [[2.0]]]


def test_a_row_outside_the_filter_is_not_subtracted(bench):
    screen = bench.open("SELECT count(*) FROM t WHERE k = 'open'")
    insert(bench, "k", ["open", "closed"])
    for number in (1, 2):
        bench.write([{"id": 1, "k": "closed", "n": number}])
        assert screen.rows == [[1]]


def test_a_top_two_is_refilled(bench):
    screen = bench.open("SELECT n FROM t ORDER BY n DESC LIMIT 2")
    insert(bench, "n", [9, 8, 8, 5])
    assert rows_after_deleting(bench, screen, 0, 1) == [[[9], [8]], [[8], [8]], [[8], [5]]]


def test_keys_that_move_in_one_commit_lose_no_row(bench):
    screen = bench.open("SELECT id, k FROM t ORDER BY id")
    bench.write([{"id": 1, "k": "a"}, {"id": 2, "k": "b"}])
    moves = [
        ("delete", {"id": 2}),
        ("insert", {"id": 3, "k": "b"}),
        ("delete", {"id": 1}),
        ("insert", {"id": 2, "k": "a"}),
    ]
    bench.engine.submit([RowChange.of(bench.schema, op, [row]) for op, row in moves]).result()
    bench.step()
    assert screen.rows == [[2, "a"], [3, "b"]]


def test_an_integer_sum_passes_64_bits(bench):
    screen = bench.open("SELECT sum(n) FROM t")
    insert(bench, "n", [2**63 - 1, 2**63 - 1, -5])
    assert rows_after_deleting(bench, screen, 0, 1) == [[[str(2**64 - 7)]], [[str(2**63 - 6)]], [[-5]]]


def test_a_write_that_changes_nothing_shown_sends_nothing(bench):
    screen = bench.open("SELECT id, k FROM t")
    insert(bench, "k", ["a"])
    index = screen.index
    bench.write([{"id": 0, "k": "a", "n": 1}])
    assert screen.index == index


def test_a_failing_expression_stops_only_its_own_view(bench):
    failing, sound = bench.open("SELECT CAST(k AS INTEGER) FROM t"), bench.open("SELECT upper(k) FROM t")
    insert(bench, "k", ["1", "one"])
    assert "Could not convert string 'one'" in failing.viewset.failure
    assert sound.rows == [["1"], ["ONE"]]


def test_a_left_join_keeps_its_row_through_the_other_side_s_changes(tmp_path):
    with Bench(tmp_path, {"customer": "integer"}, others={"u": {"name": "text"}}) as bench:
        screen = bench.open("SELECT t.id, u.name FROM t LEFT JOIN u ON u.id = t.customer ORDER BY t.id")
        bench.write([{"id": 1, "customer": 7}, {"id": 2, "customer": None}])
        seen = [screen.rows]
        for change in ([{"id": 7, "name": "old"}], []), ([{"id": 7, "name": "new"}], []), ([], [7]):
            bench.write(*change, table="u")
            seen.append(screen.rows)
        assert seen == [[[1, name], [2, None]] for name in (None, "old", "new", None)]


def test_a_variance_stays_accurate_for_large_values_and_after_an_outlier(bench):
    screen, values = bench.open("SELECT var_samp(x), stddev_pop(x) FROM t"), [1e9 + 0.1, 1e9 + 0.2, 1e9 + 0.7]
    insert(bench, "x", [1e30, *values, 1e9 + 0.7])
    bench.write(deletes=[0, 4])
    assert screen.rows == [pytest.approx([statistics.variance(values), statistics.pstdev(values)], rel=1e-11)]
    bench.write([{"id": row_id, "x": 1e9 + 0.1} for row_id in range(7)])
    assert screen.rows == [[0, 0]]


@pytest.mark.parametrize(
    ("zone", "part", "moment", "start"),
    [
        ("America/New_York", "day", "2026-05-05T02:00:00Z", "2026-05-04T04:00:00Z"),
        ("Asia/Kolkata", "hour", "2026-05-05T10:10:00Z", "2026-05-05T09:30:00Z"),
    ],
)
def test_buckets_are_cut_in_the_zone(tmp_path, zone, part, moment, start):
    with Bench(tmp_path, {"seen": "timestamp"}, zone) as bench:
        screen = bench.open(f"SELECT date_trunc('{part}', seen), count(*) FROM t GROUP BY 1")
        insert(bench, "seen", [datetime.fromisoformat(moment)])
        assert screen.rows == [[start, 1]]


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT CAST(round(100.0 * count(x) / count(*)) AS INTEGER) FROM t",
        "SELECT k, CAST(count(*) / count(x) AS INTEGER) FROM t GROUP BY k HAVING CAST(1 / count(x) AS INTEGER) = 0",
        "SELECT count(CAST(a.k AS INTEGER)) FROM t a ANTI JOIN t b ON b.id = a.n",
    ],
)
def test_an_error_in_a_state_that_no_commit_had_does_not_count(bench, sql):
    """The empty group, and the first chunk of rows, divide by zero or leave rows unmatched. The whole does not."""
    bench.write([{"id": i, "k": "a", "n": 39_999, "x": 1.0 if i > 39_000 else None} for i in range(40_000)])
    screen = bench.open(sql)
    bench.write(deletes=[5])
    bench.check(screen)


def test_an_error_in_a_group_that_stays_fails_the_view(bench):
    screen = bench.open("SELECT k, CAST(1 / count(x) AS INTEGER) FROM t GROUP BY k")
    bench.write([{"id": 1, "k": "a", "x": 1.0}, {"id": 2, "k": "b"}])
    assert "can't be cast" in screen.viewset.failure


def test_small_updates_of_a_large_row_are_logged_once(bench, tmp_path):
    bench.write([{"id": 1, "k": "x" * 1_000_000}])
    bench.engine.submit([RowChange.of(bench.schema, "upsert", [{"id": 1, "n": n} for n in range(1100)])]).result()
    assert [(len(row["k"]), row["n"]) for row in bench.engine.rows("t")] == [(1_000_000, 1099)]
    assert sum(file.stat().st_size for file in tmp_path.glob("milepost.db*")) < 10_000_000
